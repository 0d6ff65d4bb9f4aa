#!/bin/sh
# Runs `belay acp` against the acpx client and the official schema, installing both into
# target/peers first, and runs the example client. Needs Python 3, and Node 22.13 or newer or
# else micromamba to install it.
set -eu
cd "$(dirname "$0")/.."
peers=target/peers/acp

if ! node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)'; then
  if ! command -v micromamba >/dev/null; then
    echo "test-acp.sh: acpx needs Node 22.13 or newer; put one, or micromamba, on the PATH" >&2
    exit 2
  fi
  node=$PWD/target/peers/node22
  [ -x "$node/bin/node" ] ||
    micromamba create --yes --quiet --prefix "$node" --channel conda-forge 'nodejs>=22.13,<23'
  PATH=$node/bin:$PATH
fi
npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$peers" \
  acpx@0.19.1 @agentclientprotocol/sdk@2.14.0 ajv@8.21.0

BELAY_ACP_PEERS="$PWD/$peers/node_modules" \
  "${CARGO:-cargo}" test --workspace --locked --test protocol -- \
  --include-ignored acp:: example:: "$@"
