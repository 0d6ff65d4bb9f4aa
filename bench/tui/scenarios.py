"""What is measured. Each scenario returns named figures."""

from __future__ import annotations

import dataclasses
import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rig import Harness, ModelServer, Parallel, Request, Step, Text, Trial
from rig.model.connection import LAST_CHUNK, Connection, chunked, response_head

from .pane import Pane

Figures = dict[str, float]

DELTAS_PER_SECOND = 200
HISTORY_STEPS, CALLS_PER_STEP = 400, 25
_KEYS = 60
# Slower than this, keys are not taken for a paste.
_KEY_GAP = 0.05
_END = "FINISHED"
_MARKDOWN = Text(
    "Here is **a paragraph** with `code` in it, long enough to wrap in a terminal of a hundred "
    "columns, as answers often are.\n\n- one point\n- another point\n\n"
    '```rust\nfn main() {\n    let answer = 6 * 7;\n    println!("{answer}");\n}\n```\n\n',
    repeat=60,
)


class PacedServer(ModelServer):
    """Sends the Markdown reply a word at a time, at a model's pace."""

    def _perform(self, step: Step, model: str, request: Request, connection: Connection) -> None:
        if step is not _MARKDOWN or request.protocol is None:
            super()._perform(step, model, request, connection)
            return
        words = [f"{word} " for word in (_MARKDOWN.text * _MARKDOWN.repeat).split(" ")]
        answer = dataclasses.replace(self._answer(_MARKDOWN, model, request), deltas=words)
        headers = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        connection.send(response_head(200, headers))
        for event in request.protocol.events(answer):
            connection.send(chunked([event]))
            time.sleep(1 / DELTAS_PER_SECOND)
        connection.finish(request, LAST_CHUNK)


class Stage:
    """A harness's terminal UI, set up as the rig sets up its headless runs."""

    def __init__(self, trial: Trial, server: PacedServer) -> None:
        self.trial, self.server = trial, server
        harness, setup = trial.harness, dataclasses.replace(trial.setup, base_url=server.base_url)
        self._env = trial.env | harness.configure(setup)
        del self._env["NO_COLOR"]
        headless = harness.command(setup, "", resume=False)
        self._argv = list(itertools.takewhile(lambda a: a not in ("run", "exec", "-p"), headless))
        if harness.name == "codex":
            with (trial.home / ".codex/config.toml").open("a") as config:
                config.write(f'\n[projects."{trial.workspace}"]\ntrust_level = "trusted"\n')

    def pane(self) -> Pane:
        return Pane(self._argv, self._env, self.trial.workspace, self.trial.root)

    @contextmanager
    def after_a_turn(self) -> Iterator[Pane]:
        with self.pane() as pane:
            start(pane)
            pane.rest(3)
            self.turn(pane, [])
            yield pane

    def submit(self, pane: Pane, script: list[Step]) -> None:
        self.server.play(script)
        pane.send("go")
        pane.rest(0.5)
        # Codex ignores Enter until its session has started.
        for _ in range(30):
            pane.send("\r")
            time.sleep(1)
            if self.server.requests:
                return

    def turn(self, pane: Pane, script: list[Step], timeout: float = 60) -> None:
        self.submit(pane, [*script, Text(_END)])
        pane.expect(_END, timeout)
        pane.rest(3)


@contextmanager
def stage(harness: Harness) -> Iterator[Stage]:
    with Trial(harness) as trial:
        server = PacedServer()
        with server:
            yield Stage(trial, server)


def start(pane: Pane) -> float:
    """Seconds until a typed key is drawn. It is typed repeatedly, as some drop early keys."""
    started = pane.send("\rЖ")
    while (drawn := pane.drawn("Ж", 0.02)) is None:
        if pane.send("Ж") - started > 60:
            pane.expect("Ж", 0)
    return drawn - started


def _echoes(pane: Pane, first: int = 0) -> list[float]:
    """Each key is a letter that nothing else on the screen has."""
    latencies = []
    for key in map(chr, range(0x100 + first, 0x100 + first + _KEYS)):
        sent = pane.send(key)
        latencies.append(pane.expect(key) - sent)
        pane.rest(_KEY_GAP)
    return latencies


def launch(stage: Stage) -> Figures:
    samples = []
    for _ in range(10):
        with stage.pane() as pane:
            samples.append(start(pane))
    return {"launch to an editable prompt, ms": statistics.median(samples[1:]) * 1e3}


def streaming(stage: Stage) -> Figures:
    with stage.after_a_turn() as pane:
        stage.submit(pane, [_MARKDOWN])
        pane.expect("paragraph")
        cpu, started = pane.cpu_seconds(), time.perf_counter()
        latencies = _echoes(pane)
        load = (pane.cpu_seconds() - cpu) / (time.perf_counter() - started)
    return {
        "key echo while streaming, median ms": statistics.median(latencies) * 1e3,
        "key echo while streaming, p95 ms": statistics.quantiles(latencies, n=20)[-1] * 1e3,
        "CPU while streaming, %": load * 100,
    }


def idle(stage: Stage) -> Figures:
    seconds = 10
    with stage.after_a_turn() as pane:
        # Threads that end meanwhile would take their time with them, so let spare ones go first.
        pane.rest(12)
        cpu = pane.cpu_seconds()
        pane.rest(seconds)
        return {
            "CPU when idle, ms per s": (pane.cpu_seconds() - cpu) / seconds * 1e3,
            "memory when idle, MB": pane.rss() / 1e6,
        }


def history(stage: Stage) -> Figures:
    """Types before and after a turn of 10,000 tool calls. Each key is one frame."""

    def typing(when: str, first: int) -> Figures:
        pane.rest(12)
        cpu = pane.cpu_seconds()
        latency = statistics.median(_echoes(pane, first))
        return {
            f"key echo, {when}, ms": latency * 1e3,
            f"CPU per key, {when}, ms": (pane.cpu_seconds() - cpu) / _KEYS * 1e3,
        }

    paths = [stage.trial.workspace / f"{n}.txt" for n in range(HISTORY_STEPS * CALLS_PER_STEP)]
    for path in paths:
        path.write_text(path.stem)
    reads = [stage.trial.harness.read(path) for path in paths]
    steps = range(0, len(reads), CALLS_PER_STEP)
    with stage.after_a_turn() as pane:
        fresh = typing("fresh", 0)
        stage.turn(pane, [Parallel(reads[at : at + CALLS_PER_STEP]) for at in steps], timeout=900)
        return fresh | typing(f"{len(reads):,} items", _KEYS)


SCENARIOS: dict[str, Callable[[Stage], Figures]] = {
    scenario.__name__: scenario for scenario in (launch, streaming, idle, history)
}
