"""What is measured beside the peers. Each scenario returns named figures."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rig import Parallel

from .pane import Pane
from .stage import Paced, Stage, start

Figures = dict[str, float]

HISTORY_STEPS, CALLS_PER_STEP = 100, 25
_LAUNCHES = 8
_KEYS = 60
# Slower than this, keys are not taken for a paste.
_KEY_GAP = 0.05
# For the work that follows a turn to end.
_SETTLE_SECONDS = 3
_IDLE_SECONDS = 5
_MARKDOWN = Paced(
    "Here is **a paragraph** with `code` in it, long enough to wrap in a terminal of a hundred "
    "columns, as answers often are.\n\n- one point\n- another point\n\n"
    '```rust\nfn main() {\n    let answer = 6 * 7;\n    println!("{answer}");\n}\n```\n\n',
    repeat=60,
)


@contextmanager
def _after_a_turn(stage: Stage) -> Iterator[Pane]:
    with stage.pane() as pane:
        start(pane)
        pane.rest(1)
        stage.turn(pane, [])
        pane.rest(_SETTLE_SECONDS)
        yield pane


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
    for _ in range(_LAUNCHES):
        with stage.pane() as pane:
            samples.append(start(pane))
    return {"launch to an editable prompt, ms": statistics.median(samples[1:]) * 1e3}


def streaming(stage: Stage) -> Figures:
    with _after_a_turn(stage) as pane:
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


def session(stage: Stage) -> Figures:
    """Idles, and then types before and after a turn of 2,500 tool calls. Each key is one frame."""

    def typing(when: str, first: int) -> Figures:
        cpu = pane.cpu_seconds()
        latency = statistics.median(_echoes(pane, first))
        return {
            f"key echo, {when}, ms": latency * 1e3,
            f"CPU per key, {when}, ms": (pane.cpu_seconds() - cpu) / _KEYS * 1e3,
        }

    with _after_a_turn(stage) as pane:
        pane.rest(_IDLE_SECONDS)
        cpu = pane.cpu_seconds()
        pane.rest(_IDLE_SECONDS)
        figures = {
            "CPU when idle, ms per s": (pane.cpu_seconds() - cpu) / _IDLE_SECONDS * 1e3,
            "memory when idle, MB": pane.rss() / 1e6,
        } | typing("fresh", 0)

        paths = [stage.trial.workspace / f"{n}.txt" for n in range(HISTORY_STEPS * CALLS_PER_STEP)]
        for path in paths:
            path.write_text(path.stem)
        reads = [stage.trial.harness.read(path) for path in paths]
        steps = range(0, len(reads), CALLS_PER_STEP)
        stage.turn(pane, [Parallel(reads[at : at + CALLS_PER_STEP]) for at in steps], timeout=300)
        pane.rest(_SETTLE_SECONDS)
        return figures | typing(f"{len(reads):,} items", _KEYS)


SCENARIOS: dict[str, Callable[[Stage], Figures]] = {
    scenario.__name__: scenario for scenario in (launch, streaming, session)
}
