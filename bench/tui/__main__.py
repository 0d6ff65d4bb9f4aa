"""Run from `bench/`, with the rig's variables set: python3 -m tui [--only NAME ...]"""

from __future__ import annotations

import argparse
import os
import sys

from rig import load

from .scenarios import SCENARIOS, Figures
from .stage import stage


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tui", description=__doc__)
    parser.add_argument("--harness", nargs="+", default=["belay", "codex", "pi"])
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    arguments = parser.parse_args()

    results: dict[str, Figures] = {name: {} for name in arguments.harness}
    failed = False
    for scenario in arguments.only:
        for name, figures in results.items():
            try:
                with stage(load(name)) as ready:
                    figures |= SCENARIOS[scenario](ready)
            except (TimeoutError, EOFError) as error:
                failed = True
                print(f"{name}, {scenario}: not measured: {error}", file=sys.stderr)

    print("| |", " | ".join(results), "|")
    print("| --- |" + " ---: |" * len(results))
    for figure in dict.fromkeys(figure for figures in results.values() for figure in figures):
        cells = (f"{one[figure]:.2f}" if figure in one else "-" for one in results.values())
        print(f"| {figure} |", " | ".join(cells), "|")
    print(f"\nLoad average {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
