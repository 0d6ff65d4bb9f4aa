"""Time `edit`, `write` and `search` on large and awkward inputs, with ripgrep beside `search`.

    BELAY_BIN=target/release/belay python3 bench/file_tools.py TREE

TREE is a real source tree of 50,000 files or more. It is only read. Snapshots are off, so that
the figures are the tools' own. Each is the median of three, from the model's call to the request
that carries its result.
"""

from __future__ import annotations

import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

from rig import Call, RunError, Trial, load

RUNS = 3
LINES = 1_000_000

# A name, then seconds of wall time and of CPU.
Row = tuple[str, float, float]


def timed(
    trial: Trial, name: str, calls: list[Call], expected: str, content: bytes | None = None
) -> Row:
    """Times the last of `calls`. Each run starts with `content` in big.rs."""
    runs = []
    for _ in range(RUNS):
        if content is not None:
            (trial.workspace / "big.rs").write_bytes(content)
        run = trial.run(calls, timeout=120).expect(requests=len(calls) + 1)
        if expected not in (result := run.requests[-1].results()[-1]):
            raise RunError(f"{name}: {result[:300]}")
        runs.append(run)
    return name, median(run.gaps()[-1] for run in runs), median(run.cpu for run in runs)


def edit(old: str, new: str, replace_all: bool = False) -> list[Call]:
    arguments = {"path": "big.rs", "old_text": old, "new_text": new, "replace_all": replace_all}
    return [Call("edit", arguments)]


def line(number: int) -> str:
    function = "compute" if number % 10 else "measure"
    return f"    let value_{number} = {function}({number}, &mut state)?; // why\n"


def changes(trial: Trial) -> Iterator[Row]:
    big = "".join(map(line, range(LINES))).encode()
    size, late = f"{len(big) / 1e6:.0f} MB", line(LINES - 9)
    one = edit(late, "    done();\n")
    yield timed(trial, f"`edit` one line of {size}", one, "Edited", big)
    yield timed(trial, "The same, with CRLF", one, "Edited", big.replace(b"\n", b"\r\n"))
    loose = edit("\t" + late.lstrip(), "\tdone();\n")
    yield timed(trial, "The same, indented otherwise", loose, "indentation differed", big)
    near = edit(late.replace("state", "status"), "")
    yield timed(trial, "A near miss in it, with its hint", near, "nearest lines", big)
    every = edit("measure", "estimate", replace_all=True)
    yield timed(trial, f"`replace_all` of {LINES // 10:,} in it", every, "places", big)
    write = [Call("read", {"path": "big.rs"}), Call("write", {"path": "big.rs", "content": "x\n"})]
    yield timed(trial, "`write` over it", write, "Replaced", big)
    yield timed(trial, "`edit` of twice that, which is refused", one, "over the", big * 2)


def ripgrep(tree: Path, arguments: list[str]) -> Row:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    argv = ["rg", "--hidden", "--glob=!.git", "--no-require-git", *arguments, str(tree)]
    walls, cpus = [], []
    for _ in range(RUNS):
        began, before = perf_counter(), cpu()
        # Into /dev/null, ripgrep would stop at the first match.
        subprocess.run(argv, stdout=subprocess.PIPE, check=False)
        walls.append(perf_counter() - began)
        cpus.append(cpu() - before)
    return f"ripgrep `{' '.join(arguments)}`", median(walls), median(cpus)


def searches(trial: Trial, tree: Path) -> Iterator[Row]:
    cases = (
        ("no hits", {"pattern": "q7zzx9"}, "No matches", ["-n", "q7zzx9"]),
        ("a million hits or more", {"pattern": "e "}, "matching lines", ["--count", "e "]),
        ("by glob only", {"glob": "*.md"}, "Showing", ["--files", "--glob=*.md"]),
    )
    for name, arguments, expected, peer in cases:
        call = Call("search", arguments | {"path": str(tree)})
        yield timed(trial, f"`search`, {name}", [call], expected)
        if shutil.which("rg"):
            yield ripgrep(tree, peer)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    tree = Path(sys.argv[1]).resolve()
    print("| | Wall, ms | CPU, ms |\n| --- | ---: | ---: |")
    with Trial(load("belay")) as trial:
        config = trial.home / "belay.toml"
        allowed = f'[permissions]\nallow = ["read({tree}/**)"]'
        settings = config.read_text().replace("[permissions]", allowed)
        config.write_text(f"{settings}[snapshots]\nenabled = false\n")
        for rows in (changes(trial), searches(trial, tree)):
            for name, wall, cpu in rows:
                print(f"| {name} | {wall * 1e3:,.0f} | {cpu * 1e3:,.0f} |", flush=True)
    print(f"\nLoad average {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
