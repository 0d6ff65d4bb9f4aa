"""Time belay's features on large inputs, through `belay run` and its sibling commands.

    BELAY_BIN=target/release/belay python3 bench/features.py TREE

TREE is a real source tree of 50,000 files or more. It is copied, and never changed.
"""

from __future__ import annotations

import itertools
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

from rig import Call, Stall, Text, Trial, load
from rig.model import Step

Row = tuple[str, float]
MS = 1000
RUNS = 5


def command_ms(trial: Trial, *argv: str) -> float:
    times = []
    for _ in range(RUNS):
        start = perf_counter()
        subprocess.run(argv, env=trial.env, cwd=trial.workspace, capture_output=True, check=True)
        times.append(perf_counter() - start)
    return median(times) * MS


def belay_ms(trial: Trial, *argv: str) -> float:
    return command_ms(trial, *trial.harness.command(trial.setup, "", resume=False)[:3], *argv)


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
        resumes = [trial.run([], resume=True).expect(requests=1) for _ in range(RUNS)]
        delays = [run.requests[0].first_byte - run.started for run in resumes]
        yield "long session: resume to first request (ms)", median(delays) * MS
        watched = trial.start([Stall(Text(), seconds=0.05)], resume=True).wait(watch_memory=True)
        yield "long session: resume, peak RSS (MB)", watched.peak_rss / 1e6
        for argv in (["inspect"], ["diff"], ["sessions", "export"]):
            yield f"long session: `belay {' '.join(argv)}` (ms)", belay_ms(trial, *argv, "last")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for label, value in itertools.chain(big_tree(Path(sys.argv[1])), big_file(), long_session()):
        print(f"{label:55} {value:12,.1f}", flush=True)


if __name__ == "__main__":
    main()
