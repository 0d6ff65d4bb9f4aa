"""Run from `bench/`, with BELAY_BIN set: python3 -m server.large TREE [--only NAME ...]

TREE is a real source tree of 50,000 files or more. It is only read. Times are in milliseconds, and
include this client's own parsing. "Held up" is the longest that a second client had to wait.
"""

from __future__ import annotations

import argparse
import functools
import os
from collections.abc import Callable
from pathlib import Path

from rig import Trial, load

from ..client import serve
from . import inputs, sessions
from .rest import rest
from .stopwatch import Results

COLUMNS = ("stdio", "WebSocket", "Held up")
# The long session is compacted many times, and the long prompt must fit.
CONTEXT_WINDOWS = {"long": 16_000, "prompt": 10_000_000}


def scenarios(tree: Path) -> dict[str, tuple[str, Callable[[Trial, Results], None]]]:
    return {
        "many": (f"{sessions.SESSIONS:,} sessions", sessions.many),
        "long": (f"{sessions.TURNS * sessions.STEPS_PER_TURN:,} steps", sessions.long),
        "tree": ("TREE", functools.partial(inputs.tree, root=tree.resolve())),
        "gigabyte": ("A 1 GB file", inputs.gigabyte),
        "output": ("Command output", inputs.output),
        "diff": (f"{inputs.CHANGED_FILES:,} files", inputs.diff),
        "prompt": ("A 10 MB prompt", inputs.prompt),
        "page": ("A 5 MB page", inputs.page),
        "mcp": (f"{inputs.MCP_TOOLS} MCP tools", inputs.mcp),
        "rest": ("Small", rest),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m server.large", description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--only", nargs="+", choices=scenarios(Path()))
    arguments = parser.parse_args()

    timed: set[str] = set()
    print(f"| Input | Request | {' | '.join(COLUMNS)} |\n| --- | --- | ---: | ---: | ---: |")
    for name, (title, scenario) in scenarios(arguments.tree).items():
        if arguments.only and name not in arguments.only:
            continue
        results, window = Results(), CONTEXT_WINDOWS.get(name, 200_000)
        with Trial(load("belay:chat"), warm=False, context_window=window) as trial:
            scenario(trial, results)
            with serve(trial) as client:
                methods = set(client.call("server.info")["methods"])
        for row in results.rows:
            cells = " | ".join(results.cell(row, column) for column in COLUMNS)
            print(f"| {title} | {row} | {cells} |", flush=True)
        timed |= results.methods
    print(f"\nLoad average {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")
    if not arguments.only and (untimed := methods - timed):
        raise SystemExit(f"not timed: {', '.join(sorted(untimed))}")


if __name__ == "__main__":
    main()
