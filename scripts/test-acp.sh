#!/bin/sh
# Runs `belay acp` against the acpx client and the official schema, installing both into
# target/peers first, and runs the example client. Needs Node 22.13 or newer, and Python 3.
set -eu
cd "$(dirname "$0")/.."
peers=target/peers/acp

if ! node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)'; then
  echo "test-acp.sh: acpx needs Node 22.13 or newer; put one on the PATH" >&2
  exit 2
fi
npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$peers" \
  acpx@0.19.1 @agentclientprotocol/sdk@2.14.0 ajv@8.21.0

BELAY_ACP_PEERS="$PWD/$peers/node_modules" \
  "${CARGO:-cargo}" test --workspace --locked --test protocol -- \
  --include-ignored acp:: example:: "$@"
