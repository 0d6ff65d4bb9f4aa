"""One program in a tmux of its own, driven through control mode."""

from __future__ import annotations

import contextlib
import os
import select
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from rig import processes

COLUMNS, ROWS = 100, 40
# With colours set, tmux answers a program that asks for them, as a real terminal would.
_CONFIG = "set -g window-style 'fg=#ffffff,bg=#000000'\nset -g status off\n"
# Echo is off, so a key shows only once the program has drawn it.
_GATE = 'stty -echo; until read -r -t 0.1 _; do echo "WAITING"; done; exec "$@"'


class Pane:
    """The program starts at the first Enter. Closing the trial ends it, and tmux."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, root: Path) -> None:
        (root / "tmux.conf").write_text(_CONFIG)
        socket = root / f"tmux-{time.monotonic_ns()}"
        self._tmux = ["tmux", "-u", "-S", str(socket), "-f", str(root / "tmux.conf")]
        size = ["-x", str(COLUMNS), "-y", str(ROWS)]
        session = ["new-session", *size, "bash", "-c", _GATE, "gate", *argv]
        self._client = subprocess.Popen(
            [*self._tmux, "-C", *session],
            env=env,
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._unparsed = self._output = self._recent = b""
        self._watched = b"\0"
        self.watched_at: float | None = None
        self.expect("WAITING")
        self._pid = int(self._ask("display-message", "-p", "#{pane_pid}"))

    def send(self, text: str) -> float:
        """Type, and return when. What was drawn before is forgotten."""
        assert self._client.stdin is not None
        self.pump(0)
        self._output = b""
        sent = time.perf_counter()
        self._client.stdin.write(f"send-keys -H {text.encode().hex(' ')}\n".encode())
        return sent

    def paste(self, text: str) -> float:
        """Paste as a terminal does, with marks around it, and return when."""
        subprocess.run([*self._tmux, "load-buffer", "-"], input=text.encode(), check=True)
        sent = self.send("")
        self._ask("paste-buffer", "-p", "-d")
        return sent

    def watch(self, text: str) -> None:
        """Set `watched_at` when the program writes `text`, whatever is typed meanwhile."""
        self._watched, self.watched_at = text.encode(), None

    def drawn(self, text: str, timeout: float) -> float | None:
        """When the program wrote `text`, if it does so in time."""
        deadline = time.perf_counter() + timeout
        while text.encode() not in self._output:
            self._output = self._output[-64:]
            if (left := deadline - time.perf_counter()) <= 0:
                return None
            self.pump(left)
        return time.perf_counter()

    def expect(self, text: str, timeout: float = 60) -> float:
        at = self.drawn(text, timeout)
        if at is None:
            raise TimeoutError(f"no {text!r} on:\n{self._ask('capture-pane', '-p')}")
        return at

    def rest(self, seconds: float) -> None:
        self.drawn("\0", seconds)

    def pump(self, timeout: float) -> None:
        assert self._client.stdout is not None
        if select.select([self._client.stdout], [], [], timeout)[0]:
            data = os.read(self._client.stdout.fileno(), 1 << 20)
            if not data:
                raise EOFError("the program ended")
            *lines, self._unparsed = (self._unparsed + data).split(b"\n")
            drawn = (line.split(b" ", 2)[2] for line in lines if line.startswith(b"%output "))
            output = b"".join(drawn)
            self._output += output
            self._recent = self._recent[-len(self._watched) :] + output
            if self.watched_at is None and self._watched in self._recent:
                self.watched_at = time.perf_counter()

    def screen(self) -> str:
        """The scrollback and the screen, with their colour codes."""
        return self._ask("capture-pane", "-p", "-e", "-S", "-")

    def cpu_seconds(self) -> float:
        """Of the program and its living children, with the threads that have ended."""
        seconds = 0.0
        for process in self._processes():
            with contextlib.suppress(OSError):
                # The clock that clock_getcpuclockid(3) would name.
                seconds += time.clock_gettime(~process.pid << 3 | 2)
        return seconds

    def rss(self) -> int:
        return sum(process.rss for process in self._processes())

    def _processes(self) -> list[processes.Process]:
        tree = processes.tree()
        found = [process for process in tree if process.pid == self._pid]
        for parent in found:
            found.extend(process for process in tree if process.parent == parent.pid)
        return found

    def _ask(self, *command: str) -> str:
        return subprocess.check_output([*self._tmux, *command], text=True)

    def __enter__(self) -> Pane:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.kill()
        self._client.communicate()
        processes.end_tree()
