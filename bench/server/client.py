"""Servers in a trial's scratch home, and a blocking client for them."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rig import Trial

Json = dict[str, Any]


class Client:
    """`write` and `read` each move one message."""

    def __init__(self, write: Callable[[bytes], object], read: Callable[[], bytes]) -> None:
        self._write, self._read = write, read
        self._last_id = 0

    def send(self, method: str, **params: object) -> int:
        self._last_id += 1
        request = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        self._write(json.dumps(request).encode())
        return self._last_id

    def receive(self) -> Json:
        message: Json = json.loads(self._read())
        if "error" in message:
            raise RuntimeError(message["error"]["message"])
        return message

    def call(self, method: str, **params: object) -> Json:
        """Events that come before the answer are dropped."""
        request = self.send(method, **params)
        while (message := self.receive()).get("id") != request:
            pass
        result: Json = message["result"]
        return result

    def events(self) -> Iterator[Json]:
        while True:
            if (message := self.receive()).get("method") == "event":
                yield message["params"]


@contextmanager
def serve(trial: Trial, command: str = "serve --stdio") -> Iterator[Client]:
    with _launch(trial, *command.split()) as server:
        stdin, stdout = server.stdin, server.stdout
        assert stdin and stdout
        yield Client(lambda line: (stdin.write(line + b"\n"), stdin.flush()), stdout.readline)


@contextmanager
def serve_web(trial: Trial) -> Iterator[str]:
    """Yields the URL that it prints. A page of our own stands in for the workbench."""
    (trial.root / "index.html").touch()
    with _launch(trial, "web", "--no-open", "--assets", str(trial.root)) as server:
        assert server.stdout
        try:
            yield server.stdout.readline().decode().strip()
        finally:
            server.terminate()


def _launch(trial: Trial, *arguments: str) -> subprocess.Popen[bytes]:
    config = str(trial.home / "belay.toml")
    return subprocess.Popen(
        [str(trial.harness.installed()[0]), "--config", config, *arguments],
        env=trial.env,
        cwd=trial.workspace,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
