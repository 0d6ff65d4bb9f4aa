#!/bin/sh
# Runs real cargo, npm and pytest in the native sandbox, by itself and through belay's defaults.
# Needs Node and Python 3, and installs pytest into target/peers if Python lacks it.
set -eu
cd "$(dirname "$0")/.."
venv=$PWD/target/peers/pytest

# The tests have a home folder of their own, so a copy in the user's does not count.
if ! python3 -s -c 'import pytest' 2>/dev/null || ! command -v pytest >/dev/null; then
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check pytest==8.3.5
  PATH=$venv/bin:$PATH
fi

"${CARGO:-cargo}" test --workspace --locked --test exec -- --ignored installed_ "$@"
"${CARGO:-cargo}" test --workspace --locked --test engine -- --ignored sandbox:: "$@"
