#!/usr/bin/env bash
# Serves the workbench with hot reload, in front of a real belay. Arguments go to Vite.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/workbench-env.sh

need_node_modules
need_belay

# belay serves only its API here, so its own page is blank.
blank="$(mktemp -d)"
touch "$blank/index.html"
exec 3< <(exec "$BELAY_BIN" web --no-open --port 0 --assets "$blank")
engine=$!
trap 'rm -r "$blank"; kill "$engine" 2>/dev/null' EXIT
read -r url <&3

BELAY_WEB_URL="$url" npm --prefix workbench run --silent dev -- "$@"
