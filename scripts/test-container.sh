#!/usr/bin/env bash
# Runs the container backend's tests on real Podman, in an image made from this machine's programs.
# Arguments go to the test binary. CARGO names the cargo to use.
set -euo pipefail
cd "$(dirname "$0")/.."

image=localhost/belay-test:1

if ! command -v podman >/dev/null || ! command -v busybox >/dev/null; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq podman runc busybox-static uidmap
fi

# Copies a program to the same place in the image, with the libraries it loads.
add_program() {
  local file
  for file in "$1" $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*'); do
    install -D "$file" "$root$file"
  done
}

if ! podman image exists "$image"; then
  root=$(mktemp -d)
  trap 'rm -rf "$root"' EXIT
  chmod 755 "$root"
  install -D "$(command -v busybox)" "$root/bin/busybox"
  for applet in $(busybox --list); do
    [ -e "$root/bin/$applet" ] || ln -s busybox "$root/bin/$applet"
  done
  for program in bash git; do
    add_program "$(command -v "$program")"
  done
  # The test binary also runs in the container.
  add_program "$(find /usr/lib -name libgcc_s.so.1 -print -quit)"
  add_program "$(find /usr/lib -name libm.so.6 -print -quit)"
  mkdir -p "$root/usr/share/git-core/templates/hooks"
  tar -C "$root" -c . | podman import --quiet - "$image"
fi

BELAY_TEST_IMAGE=$image "${CARGO:-cargo}" test --workspace --locked --test exec -- --ignored container:: "$@"
