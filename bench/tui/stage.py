"""A harness's terminal UI in a pane, in front of a model that answers at a steady pace."""

from __future__ import annotations

import dataclasses
import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rig import Harness, ModelServer, Request, Step, Text, Trial
from rig.model.connection import LAST_CHUNK, Connection, chunked, response_head

from .pane import Pane

DELTAS_PER_SECOND = 200
END = "FINISHED"


@dataclasses.dataclass(frozen=True)
class Paced(Text):
    """Answer with `text`, in deltas of `delta_chars` each."""

    delta_chars: int = 6


class PacedServer(ModelServer):
    def _perform(self, step: Step, model: str, request: Request, connection: Connection) -> None:
        if not isinstance(step, Paced) or request.protocol is None:
            super()._perform(step, model, request, connection)
            return
        text, size = step.text * step.repeat, step.delta_chars
        deltas = [text[at : at + size] for at in range(0, len(text), size)]
        answer = dataclasses.replace(self._answer(step, model, request), deltas=deltas)
        headers = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        connection.send(response_head(200, headers))
        for event in request.protocol.events(answer):
            connection.send(chunked([event]))
            time.sleep(1 / DELTAS_PER_SECOND)
        connection.finish(request, LAST_CHUNK)


class Stage:
    """Set up as the rig sets up its headless runs."""

    def __init__(self, trial: Trial, server: PacedServer) -> None:
        self.trial, self.server = trial, server
        harness, setup = trial.harness, dataclasses.replace(trial.setup, base_url=server.base_url)
        self.env = trial.env | harness.configure(setup)
        del self.env["NO_COLOR"]
        headless = harness.command(setup, "", resume=False)
        self.argv = list(itertools.takewhile(lambda a: a not in ("run", "exec", "-p"), headless))
        if harness.name == "codex":
            with (trial.home / ".codex/config.toml").open("a") as config:
                config.write(f'\n[projects."{trial.workspace}"]\ntrust_level = "trusted"\n')

    def pane(self, *arguments: str) -> Pane:
        return Pane([*self.argv, *arguments], self.env, self.trial.workspace, self.trial.root)

    def submit(self, pane: Pane, script: list[Step]) -> None:
        self.server.play(script)
        pane.send("go")
        pane.rest(0.5)
        # Codex ignores Enter until its session has started.
        for _ in range(60):
            pane.send("\r")
            time.sleep(0.5)
            if self.server.requests:
                return

    def turn(self, pane: Pane, script: list[Step], timeout: float = 60) -> None:
        self.submit(pane, [*script, Text(END)])
        pane.expect(END, timeout)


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
