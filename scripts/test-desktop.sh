#!/usr/bin/env bash
# Builds the desktop app, and drives its window through a turn under Xvfb. Linux only.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/workbench-env.sh

need_belay
need_desktop_build_tools
need_packages webkit2gtk-driver xvfb xauth dbus-x11 fonts-dejavu-core openbox wmctrl

export CARGO_TARGET_DIR="$PWD/desktop/target"
export PATH="$PATH:$CARGO_TARGET_DIR/tools/bin"
command -v tauri-driver >/dev/null ||
  cargo install tauri-driver --version '^2' --locked --debug --quiet --root "$CARGO_TARGET_DIR/tools"
(cd desktop && cargo fmt --check && cargo build --locked --quiet)

xvfb-run -a -s '-screen 0 1280x800x24' dbus-run-session -- npm --prefix workbench run --silent e2e:desktop
