"""Timing requests, and how long they hold up another client."""

from __future__ import annotations

import multiprocessing
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from time import perf_counter

from rig import Trial
from rig.model import Step

from ..client import Client, Json, serve, serve_web
from .websocket import connect

RUNS = 5
_PING_PAUSE_SECONDS = 0.004


@dataclass
class Results:
    # Samples in seconds, by row and then by column.
    rows: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    methods: set[str] = field(default_factory=set)

    def add(self, row: str, column: str, seconds: float) -> None:
        self.rows.setdefault(row, {}).setdefault(column, []).append(seconds)

    def cell(self, row: str, column: str) -> str:
        samples = self.rows[row].get(column)
        return f"{statistics.median(samples) * 1000:,.1f}" if samples else ""


@dataclass
class Stopwatch:
    trial: Trial
    client: Client
    results: Results
    transport: str
    bystander: Connection | None = None

    @contextmanager
    def span(self, row: str, *methods: str) -> Iterator[None]:
        self.results.methods.update(methods)
        self._longest_wait()
        began = perf_counter()
        yield
        self.results.add(row, self.transport, perf_counter() - began)
        if (waited := self._longest_wait()) is not None:
            self.results.add(row, "Held up", waited)

    def once(self, method: str, note: str = "", /, **params: object) -> Json:
        with self.span(f"`{method}` {note}".strip(), method):
            return self.client.call(method, **params)

    def often(self, method: str, note: str = "", /, **params: object) -> Json:
        return [self.once(method, note, **params) for _ in range(RUNS)][-1]

    def turn(self, note: str, session: Json, steps: list[Step], prompt: str = "Go.") -> Json:
        self.trial.server.play(steps)
        with self.span(f"A turn {note}", "turn.start", "turn.wait"):
            return run_turn(self.client, session, prompt)

    def last_result(self) -> str:
        """What the model was last told by a tool."""
        return self.trial.server.requests[-1].results()[-1]

    def _longest_wait(self) -> float | None:
        if self.bystander is None:
            return None
        self.bystander.send(None)
        return float(self.bystander.recv())


def run_turn(client: Client, session: Json, prompt: str = "Go.") -> Json:
    turn = client.call("turn.start", **session, prompt=prompt)["turn_id"]
    return client.call("turn.wait", **session, turn_id=turn)


def transports(trial: Trial, results: Results) -> Iterator[Stopwatch]:
    """A new server for each."""
    with serve(trial) as client:
        client.call("server.info")
        yield Stopwatch(trial, client, results, "stdio")
    with serve_web(trial) as url, connect(url) as client:
        ours, theirs = multiprocessing.Pipe()
        bystander = multiprocessing.get_context("spawn").Process(
            target=_stand_by, args=(url, theirs), daemon=True
        )
        bystander.start()
        yield Stopwatch(trial, client, results, "WebSocket", ours)
        bystander.kill()
        bystander.join()


def _stand_by(url: str, asker: Connection) -> None:
    """Keeps calling the server, and tells its longest wait since it was last asked."""
    with connect(url) as client:
        longest = 0.0
        while True:
            asked = asker.poll(_PING_PAUSE_SECONDS)
            began = perf_counter()
            client.call("server.info")
            longest = max(longest, perf_counter() - began)
            if asked:
                asker.recv()
                asker.send(longest)
                longest = 0.0
