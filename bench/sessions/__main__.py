"""Run from `bench/`, with BELAY_BIN set: python3 -m sessions [--only NAME ...]"""

from __future__ import annotations

import argparse
import os

from .scenarios import SCENARIOS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m sessions", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    print("| Figure | Value |\n| --- | ---: |")
    for scenario in parser.parse_args().only:
        for figure, value in SCENARIOS[scenario]():
            print(f"| {figure} | {value} |", flush=True)
    print(f"\nLoad average {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
