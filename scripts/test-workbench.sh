#!/usr/bin/env bash
# Checks the front end, and tests it in Chromium against the real binary. Arguments go to Playwright.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/workbench-env.sh

[ -n "${CHROMIUM:-}" ] || command -v chromium chromium-browser >/dev/null || need_packages chromium
need_node_modules
need_belay

cd workbench
npm run --silent check
npm run --silent test
npm run --silent build -- --logLevel warn
npm run --silent e2e -- "$@"
