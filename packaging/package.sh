#!/usr/bin/env bash
# Builds belay for this machine's system and processor, and packs it as belay-VERSION-SYSTEM-CPU.tar.gz
# in OUT (target/dist by default). On Linux the binary is static, so it needs no libraries.
#
# usage: package.sh [OUT]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$root/target/dist}"
out=$(cd "${1:-$root/target/dist}" && pwd)
cd "$root"
target=${CARGO_TARGET_DIR:-$root/target}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

if [ "$(uname)" = Linux ]; then
  system=linux
  cc -O2 -fPIC -c packaging/builtin-nss.c -o "$stage/builtin-nss.o"
  linking=(-C target-feature=+crt-static -C "link-arg=$stage/builtin-nss.o")
  ownership=(--owner=0 --group=0)
else
  system=macos
  linking=()
  ownership=(--uid 0 --gid 0 --no-mac-metadata)
fi

make workbench
BELAY_WORKBENCH_DIR=$root/workbench/dist \
  cargo rustc --release --locked -p belay --bin belay -- ${linking[@]+"${linking[@]}"}

binary=$target/release/belay
name=belay-$("$binary" --version | cut -d' ' -f2)-$system-$(uname -m)
packaging/install-tree.sh "$binary" "$stage/$name"
install -d "$stage/$name/share/doc/belay"
install -m 644 LICENSE "$stage/$name/share/doc/belay"

tar -C "$stage" "${ownership[@]}" -czf "$out/$name.tar.gz" "$name"
echo "$out/$name.tar.gz"
