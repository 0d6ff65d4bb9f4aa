#!/bin/sh
# Builds belay, installs the pinned peers, and measures them side by side. See README.md.
#
# usage: run.sh [bench|faults [OPTION]...]
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
out=$root/target/bench
export RIG_PEERS="${RIG_PEERS:-$out/peers}" RIG_NODE="${RIG_NODE:-node}" PYTHONPATH="$root/bench"

# Going on without pi would flatter belay, since pi is the best peer on several measures.
recent='const [major, minor] = process.versions.node.split(".").map(Number);
        process.exit(major > 22 || (major === 22 && minor >= 19) ? 0 : 1)'
if ! "$RIG_NODE" -e "$recent" 2>/dev/null; then
    cat >&2 <<'END'
run.sh: pi needs Node 22.19 or later. Put one on the PATH or name it in RIG_NODE, for example:
    micromamba create -y -p ~/node22 -c conda-forge nodejs=22
    RIG_NODE=~/node22/bin/node bench/run.sh
END
    exit 2
fi

mkdir -p "$out"
if [ -z "${BELAY_BIN:-}" ]; then
    make -C "$root" install PREFIX="$out"
    export BELAY_BIN="$out/bin/belay"
fi
python3 -m rig install-peers >&2

if [ $# -gt 0 ]; then
    exec python3 -m rig "$@"
fi
status=0
for part in bench faults; do
    python3 -m rig "$part" --json "$out/$part.json" || status=1
done
exit "$status"
