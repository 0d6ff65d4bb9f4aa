#!/usr/bin/env bash
# Bundles the desktop app with belay inside: a .deb on Linux, an .app and a .dmg on macOS. Takes --debug.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/workbench-env.sh

need_desktop_build_tools
if [ -z "${BELAY_BIN:-}" ]; then
  BELAY_WORKBENCH_DIR="$PWD/workbench/dist" cargo build --release -p belay
  BELAY_BIN="${CARGO_TARGET_DIR:-target}/release/belay"
fi
mkdir -p desktop/binaries
cp "$BELAY_BIN" "desktop/binaries/belay-$(rustc --print host-tuple)"

cd desktop
../workbench/node_modules/.bin/tauri build --config sidecar.conf.json "$@"
