"""Time belay's features on large inputs, through `belay run` and its sibling commands.

    BELAY_BIN=target/release/belay python3 bench/features.py TREE    # scans, search, a long turn
    BELAY_BIN=target/release/belay python3 bench/features.py         # diff, rewind, fork and kin

TREE is a real source tree of 50,000 files or more. It is copied, and never changed.
"""

from __future__ import annotations

import argparse
import itertools
import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

from rig import Call, Parallel, Request, Stall, Text, Trial, load
from rig.model import Step

Row = tuple[str, float]
MS = 1000
RUNS = 5


def command_ms(trial: Trial, *argv: str, runs: int = RUNS) -> float:
    times = []
    for _ in range(runs):
        start = perf_counter()
        subprocess.run(argv, env=trial.env, cwd=trial.workspace, capture_output=True, check=True)
        times.append(perf_counter() - start)
    return median(times) * MS


def belay_ms(trial: Trial, *argv: str, runs: int = RUNS) -> float:
    belay = trial.harness.command(trial.setup, "", resume=False)[:3]
    return command_ms(trial, *belay, *argv, runs=runs)


def resume_ms(trial: Trial) -> float:
    runs = [trial.run([], resume=True).expect(requests=1) for _ in range(RUNS)]
    return median(run.requests[0].first_byte - run.started for run in runs) * MS


def call_ms(trial: Trial, call: Call, expected: str) -> float:
    run = trial.run([call] * RUNS).expect(requests=RUNS + 1)
    assert expected in run.requests[-1].results()[-1], run.requests[-1].results()[-1]
    return median(run.gaps()) * MS


def configure(trial: Trial, toml: str) -> None:
    with (trial.home / "belay.toml").open("a") as config:
        config.write(toml)


def stored_mb(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def big_tree(tree: Path) -> Iterator[Row]:
    with Trial(load("belay")) as trial:
        subprocess.run(["cp", "-a", f"{tree}/.", trial.workspace], check=True)
        yield "tree: files", sum(path.is_file() for path in trial.workspace.rglob("*"))
        subprocess.run(["sync"], check=True)
        snapshots = trial.home / "belay/snapshots"
        writes = [trial.harness.shell(f"echo {step} > step.txt") for step in range(50)]

        first = trial.run(writes, timeout=600).expect(requests=len(writes) + 1)
        yield (
            "tree: launch to first request (ms)",
            (first.requests[0].first_byte - first.started) * MS,
        )
        yield "tree: first snapshot (ms)", first.gaps()[0] * MS
        yield "tree: stored (MB)", (before := stored_mb(snapshots))
        yield "tree: writing step, snapshots on (ms)", median(first.gaps()[1:]) * MS
        yield "tree: `belay diff` (ms)", belay_ms(trial, "diff", "last")
        yield "tree: `belay rewind --dry-run` (ms)", belay_ms(trial, "rewind", "last", "--dry-run")
        second = trial.run([trial.harness.shell("touch step.txt")], timeout=600).expect(requests=2)
        yield "tree: a second session's first snapshot (ms)", second.gaps()[0] * MS
        yield "tree: stored by the second session (MB)", stored_mb(snapshots) - before

        configure(trial, "[snapshots]\nenabled = false\n")
        plain = trial.run(writes).expect(requests=len(writes) + 1)
        yield "tree: writing step, snapshots off (ms)", median(plain.gaps()[1:]) * MS
        for pattern in ("Sherlock Holmes|Copyright 1999", r"fn \w+_mut\("):
            search = Call("search", {"pattern": pattern})
            yield f"search `{pattern}` (ms)", call_ms(trial, search, ":")
            if ripgrep := shutil.which("rg"):
                yield "  ripgrep (ms)", command_ms(trial, ripgrep, "--hidden", "-n", pattern, ".")
        # Last, or ripgrep would also search the objects that it makes.
        yield "tree: first `git add -A` (ms)", command_ms(trial, "git", "add", "-A", runs=1)


def big_file() -> Iterator[Row]:
    with Trial(load("belay")) as trial:
        with (trial.workspace / "big.log").open("wb") as file:
            for _ in range(1000):
                file.write((b"x" * 99 + b"\n") * 10_000)
            file.write(b"needle\n")
        yield "1 GB file: first page (ms)", call_ms(trial, Call("read", {"path": "big.log"}), "xxx")
        last = Call("read", {"path": "big.log", "start_line": 10_000_001})
        yield "1 GB file: last page (ms)", call_ms(trial, last, "needle")
        search = Call("search", {"pattern": "needle", "path": "big.log"})
        yield "1 GB file: search (ms)", call_ms(trial, search, "needle")


def long_session() -> Iterator[Row]:
    with Trial(load("belay"), context_window=32_000) as trial:
        configure(trial, "[session]\nmax_steps = 30000\n")
        (trial.workspace / "page.txt").write_text(f"{'x' * 63}\n" * 8)
        steps = itertools.repeat(trial.harness.read(trial.workspace / "page.txt"), 20_000)

        def script(_request: object) -> Step:
            trial.server.log.clear()
            return next(steps, Text())

        assert trial.start(script).wait(900).exit_code == 0
        log = trial.harness.session_file(trial.setup)
        assert log is not None
        last = json.loads(log.read_bytes().splitlines()[-1])
        yield "long session: events", last["seq"] + len(last["events"]) - 1
        yield "long session: log (MB)", log.stat().st_size / 1e6
        yield "long session: resume to first request (ms)", resume_ms(trial)
        watched = trial.start([Stall(Text(), seconds=0.05)], resume=True).wait(watch_memory=True)
        yield "long session: resume, peak RSS (MB)", watched.peak_rss / 1e6
        for argv in (["inspect"], ["diff"], ["sessions", "export"]):
            yield f"long session: `belay {' '.join(argv)}` (ms)", belay_ms(trial, *argv, "last")


def review(trial: Trial, name: str) -> Iterator[Row]:
    """Look at the newest session, take all of it back, undo that, fork it, and delete both."""
    steps = {
        "diff": ["diff", "last"],
        "inspect": ["inspect", "last"],
        "export": ["sessions", "export", "last"],
        "first list": ["sessions"],
        "first search": ["sessions", "search", "done"],
        "rewind, preview": ["rewind", "last", "--turn", "1", "--dry-run"],
        "rewind": ["rewind", "last", "--turn", "1", "--yes"],
        "rewind, undo": ["rewind", "last", "--undo", "--yes"],
        "fork": ["fork", "last"],
        "delete the fork": ["sessions", "delete", "last"],
        "delete": ["sessions", "delete", "last"],
    }
    for label, argv in steps.items():
        yield f"{name}: {label} (ms)", belay_ms(trial, *argv, runs=1)


def wide_turn() -> Iterator[Row]:
    with Trial(load("belay"), warm=False) as trial:
        for number in range(10_000):
            path = trial.workspace / f"part{number % 100}" / f"{number}.txt"
            path.parent.mkdir(exist_ok=True)
            path.write_text("".join(f"old line {line} of {number}\n" for line in range(50)))
        change = trial.harness.shell("find part* -type f | xargs sed -i '25s/old/new/'")
        trial.run([change], timeout=300).expect(requests=2)
        spared = [f"--except=part{number % 100}/{number}.txt" for number in range(1000)]
        yield (
            "10,000 files: rewind, preview without 1,000 (ms)",
            belay_ms(trial, "rewind", "last", "--dry-run", *spared, runs=1),
        )
        yield from review(trial, "10,000 files")


def huge_files() -> Iterator[Row]:
    with Trial(load("belay"), warm=False) as trial:
        configure(trial, f"[snapshots]\nmax_file_bytes = {128 << 20}\n")
        make = 'for n in 1 2 3; do seq -f "line %090.0f of $n" 1000000 > $n.txt; done'
        subprocess.run(make, shell=True, cwd=trial.workspace, check=True)
        change = trial.harness.shell("sed -i '0~50000s/line/edit/' *.txt")
        trial.run([change], timeout=300).expect(requests=2)
        yield from review(trial, "3 files of 100 MB")


def write_turn(trial: Trial, number: int) -> None:
    write = trial.harness.shell(f"echo {number} >> notes{number % 50}.txt")
    answer = Text(f"Step {number} is done, and " + " ".join(f"w{number * n}" for n in range(100)))
    trial.run([write, answer], f"Do step {number}.", resume=number > 0).expect(requests=2)


def many_turns() -> Iterator[Row]:
    with Trial(load("belay"), warm=False, context_window=16_000) as trial:
        for number in range(2000):
            write_turn(trial, number)
            if number % 20 == 19:
                last_rewind = belay_ms(trial, "rewind", "last", "--yes", runs=1)
        yield "2,000 turns: the 100th rewind of one turn (ms)", last_rewind
        yield "2,000 turns: resume to first request (ms)", resume_ms(trial)
        yield from review(trial, "2,000 turns")


def fork_chain() -> Iterator[Row]:
    with Trial(load("belay"), warm=False, context_window=16_000) as trial:
        for number in range(200):
            write_turn(trial, number)
            belay_ms(trial, "fork", "last", runs=1)
        yield "200 forks deep: resume to first request (ms)", resume_ms(trial)
        yield from review(trial, "200 forks deep")


def sub_agents() -> Iterator[Row]:
    def script(request: Request) -> Step:
        entries = request.entries()
        if any(entry.kind == "result" for entry in entries):
            return Text()
        if (prompt := entries[-1].text) == "Go.":
            return Parallel([Call("task", {"prompt": f"part{number}"}) for number in range(50)])
        return Call("write", {"path": prompt, "content": prompt})

    with Trial(load("belay"), warm=False) as trial:
        yield "50 sub-agents: the turn (ms)", trial.run(script).expect(requests=102).wall * MS
        yield from review(trial, "50 sub-agents")


HISTORIES: dict[str, Callable[[], Iterator[Row]]] = {
    case.__name__: case for case in (wide_turn, huge_files, many_turns, fork_chain, sub_agents)
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tree", nargs="?", type=Path, metavar="TREE")
    parser.add_argument("--only", nargs="+", choices=HISTORIES, default=list(HISTORIES))
    args = parser.parse_args()
    if args.tree:
        cases = [big_tree(args.tree), big_file(), long_session()]
    else:
        cases = [HISTORIES[name]() for name in args.only]
    for label, value in itertools.chain(*cases):
        print(f"{label:55} {value:12,.1f}", flush=True)


if __name__ == "__main__":
    main()
