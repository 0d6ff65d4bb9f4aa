# shellcheck shell=bash
# Sourced by the workbench's scripts, from the repository's root.

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

need_packages() {
  if ! dpkg -s "$@" >/dev/null 2>&1; then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
  fi
}

need_node_modules() {
  if [ ! workbench/node_modules/.package-lock.json -nt workbench/package-lock.json ]; then
    npm --prefix workbench ci --loglevel error
  fi
}

# Makes BELAY_BIN absolute, or builds the debug binary when it is unset.
need_belay() {
  if [ -z "${BELAY_BIN:-}" ]; then
    cargo build -p belay
    BELAY_BIN="${CARGO_TARGET_DIR:-target}/debug/belay"
  fi
  BELAY_BIN="$(realpath "$BELAY_BIN")"
  export BELAY_BIN
}

# The desktop app embeds the built front end.
need_desktop_build_tools() {
  [ "$(uname)" != Linux ] || need_packages libwebkit2gtk-4.1-dev pkg-config
  need_node_modules
  npm --prefix workbench run --silent build -- --logLevel warn
}
