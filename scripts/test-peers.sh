#!/bin/sh
# Runs the MCP client against servers that others wrote, installing them into target/peers first.
# Needs npm and Python 3.10 or newer. Arguments go to the test binary.
set -eu
cd "$(dirname "$0")/.."
peers=target/peers

npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$peers/node" \
  @modelcontextprotocol/server-everything@2026.8.31
[ -x "$peers/python/bin/pip" ] || python3 -m venv "$peers/python"
"$peers/python/bin/pip" install --quiet --disable-pip-version-check mcp==2.4.1

"${CARGO:-cargo}" test --workspace --locked --test mcp -- --ignored "$@"
