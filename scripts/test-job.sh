#!/usr/bin/env bash
# Stops and restarts the entry script of the Kubernetes Job. Arguments go to the test binary.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/workbench-env.sh

command -v jq >/dev/null || need_packages jq
"${CARGO:-cargo}" test --workspace --locked --test evals -- --ignored job:: "$@"
