"""Run from `bench/`, with BELAY_BIN set: python3 -m server [--only NAME ...]"""

from __future__ import annotations

import argparse
import os
import sys

from . import crowd, latency


def main() -> int:
    names = ["latency", *crowd.WORKLOADS]
    parser = argparse.ArgumentParser(prog="python3 -m server", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--sessions", type=int, default=200)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--sandbox", action="store_true")
    arguments = parser.parse_args()

    lost = False
    print("| Scenario | Figure | Value |\n| --- | --- | ---: |")
    for name in arguments.only:
        if name == "latency":
            figures = latency.measure(deltas=500)
        else:
            figures = crowd.measure(name, arguments.sessions, arguments.steps, arguments.sandbox)
            lost |= figures["sessions that lost something"] > 0
        for figure, value in figures.items():
            print(f"| {name} | {figure} | {round(value, 2):g} |", flush=True)
    print(f"\nLoad average {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")
    return int(lost)


if __name__ == "__main__":
    sys.exit(main())
