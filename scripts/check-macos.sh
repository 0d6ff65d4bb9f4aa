#!/usr/bin/env bash
# Type-checks and lints belay-exec, which holds the macOS-specific code, from any machine.
# It runs none of that code: on a Mac, `cargo test -p belay-exec` does.
set -euo pipefail
cd "$(dirname "$0")/.."

target=aarch64-apple-darwin
work=${BELAY_MACOS_DIR:-target/macos}

if [ ! -d "$work/toolchain" ] && ! rustup target add "$target"; then
  micromamba create --yes --quiet --prefix "$(realpath -m "$work/toolchain")" --channel conda-forge \
    rust=1.96.0 "rust-std-$target=1.96.0"
fi
if [ -d "$work/toolchain" ]; then
  PATH=$(realpath "$work/toolchain/bin"):$PATH
fi

cargo clippy -p belay-exec --all-targets --target "$target" --target-dir "$work/build" -- -D warnings
