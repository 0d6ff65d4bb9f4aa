#!/usr/bin/env bash
# Type-checks and lints the workspace for macOS, from any machine.
# It runs none of that code: on a Mac, `cargo test` does.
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

# Nothing is linked, so the C in our dependencies needs no real compiler, nor Apple's headers.
mkdir -p "$work"
cat > "$work/no-cc" <<'END'
#!/bin/sh
for word; do
  case $word in *.o) : > "${word#-Fo}" ;; esac
done
END
chmod +x "$work/no-cc"

CC_aarch64_apple_darwin=$(realpath "$work/no-cc") cargo clippy --workspace --all-targets --keep-going \
  --target "$target" --target-dir "$work/build" -- -D warnings
