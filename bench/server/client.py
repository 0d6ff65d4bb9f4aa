"""A server in a trial's scratch home, and a blocking client for it."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from rig import Trial

Json = dict[str, Any]


class Client:
    def __init__(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        self._stdin, self._stdout = stdin, stdout
        self._last_id = 0

    def send(self, method: str, **params: object) -> int:
        self._last_id += 1
        request = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        self._stdin.write(json.dumps(request).encode() + b"\n")
        self._stdin.flush()
        return self._last_id

    def receive(self) -> Json:
        message: Json = json.loads(self._stdout.readline())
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
def serve(trial: Trial) -> Iterator[Client]:
    config = str(trial.home / "belay.toml")
    with subprocess.Popen(
        [str(trial.harness.installed()[0]), "--config", config, "serve", "--stdio"],
        env=trial.env,
        cwd=trial.workspace,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as server:
        assert server.stdin and server.stdout
        yield Client(server.stdin, server.stdout)
