"""What is measured. Each scenario yields named figures, and fails if belay did not do the job."""

from __future__ import annotations

import json
import os
import select
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rig import RunError, Text, Trial, load
from rig.harnesses.belay import Belay

Figures = Iterator[tuple[str, str]]

RUNS = 21
SESSIONS = 5000
STEP_COUNTS = (100, 200, 400, 800)
OUTPUT_BYTES = 2000


def cancel() -> Figures:
    """From the launch of `belay cancel` until a silent command and its child are both gone."""
    harness = load("belay")
    # The pipe ends when the last process that holds it does, whatever its pid in a sandbox.
    command = "trap '' INT TERM HUP; exec 3> alive; sleep 600 & touch started; sleep 600"
    for sandbox in (False, True):
        samples = []
        with Trial(harness, sandbox=sandbox) as trial:
            started, alive = trial.workspace / "started", trial.workspace / "alive"
            os.mkfifo(alive)
            for _ in range(RUNS):
                pipe = os.open(alive, os.O_RDONLY | os.O_NONBLOCK)
                run = trial.start([harness.shell(command)])
                run.wait_until(started.exists)
                began = time.perf_counter()
                with _launch(trial, "cancel", "last"):
                    ended = select.select([pipe], [], [], 10)[0]
                    samples.append(time.perf_counter() - began)
                if not ended or run.wait().exit_code != 130:
                    raise RunError(f"the cancel did not stop the command ({run.outcome()})")
                os.close(pipe)
                started.unlink()
        yield f"Cancel, sandbox {'on' if sandbox else 'off'}", _spread(samples)


def listing() -> Figures:
    """The whole `belay sessions` process, among sessions that real runs made."""
    with Trial(load("belay"), warm=False) as trial:
        for number in range(SESSIONS):
            trial.run([Text(f"The answer is a{number}z.")], f"Task {number}").expect(requests=1)
        first, listed = _timed(trial, "sessions", "--json", "--limit", str(SESSIONS))
        if len(json.loads(listed)) != SESSIONS:
            raise RunError("the list is not complete")
        yield f"First list of {SESSIONS} sessions, which builds the index", _spread([first])
        commands = (("--limit", "50"), ("--limit", str(SESSIONS)), ("search", "a17z"))
        for arguments in commands:
            samples = [_timed(trial, "sessions", *arguments)[0] for _ in range(RUNS)]
            yield f"`sessions {' '.join(arguments)}` among {SESSIONS}", _spread(samples)


def disk() -> Figures:
    """All of BELAY_HOME after one turn in which each step prints new text."""
    harness = load("belay")
    step = harness.shell(f"head -c {OUTPUT_BYTES * 3 // 4} /dev/urandom | base64 -w 0")
    for steps in STEP_COUNTS:
        with Trial(harness, warm=False) as trial:
            trial.run([step] * steps, timeout=300).expect(requests=steps + 1)
            files = Path(trial.env["BELAY_HOME"]).rglob("*")
            size = sum(file.stat().st_size for file in files if file.is_file())
        yield f"Disk after {steps} steps of {OUTPUT_BYTES} bytes", f"{size // steps} bytes a step"


def _launch(trial: Trial, *arguments: str) -> subprocess.Popen[bytes]:
    assert isinstance(trial.harness, Belay)
    argv = [str(trial.harness.binary), "--config", str(trial.home / "belay.toml"), *arguments]
    return subprocess.Popen(argv, env=trial.env, cwd=trial.workspace, stdout=subprocess.PIPE)


def _timed(trial: Trial, *arguments: str) -> tuple[float, bytes]:
    began = time.perf_counter()
    process = _launch(trial, *arguments)
    output, _ = process.communicate()
    elapsed = time.perf_counter() - began
    if process.returncode != 0 or not output:
        raise RunError(f"belay {' '.join(arguments)} failed, or printed nothing")
    return elapsed, output


def _spread(seconds: list[float]) -> str:
    median = f"{statistics.median(seconds) * 1000:.1f} ms"
    return median if len(seconds) == 1 else f"{median} (worst {max(seconds) * 1000:.1f})"


SCENARIOS: dict[str, Callable[[], Figures]] = {"cancel": cancel, "listing": listing, "disk": disk}
