"""Many sessions at once in one server, each in a workspace of its own."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import perf_counter

from rig import Call, Request, Step, Text, Trial, load, processes

from .client import Json, serve

# What step `n` does. Each leaves a line that says so.
WORKLOADS: dict[str, Callable[[int], Call]] = {
    "files": lambda n: Call("write", {"path": f"step-{n}", "content": f"{n}\n"}),
    "shell": lambda n: Call("bash", {"command": f"echo {n} >> step-{n}"}),
}


class Memory(threading.Thread):
    """The peak of the whole process tree, in bytes."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.rss = self.pss = self.processes = 0
        self.stop = threading.Event()

    def run(self) -> None:
        while not self.stop.wait(0.25):
            self.sample()

    def sample(self) -> None:
        tree = [process for process in processes.tree() if process.rss]
        self.rss = max(self.rss, processes.tree_rss())
        self.pss = max(self.pss, sum(_pss(process.pid) for process in tree))
        self.processes = max(self.processes, len(tree))


def _pss(pid: int) -> int:
    with suppress(OSError):
        if found := re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M):
            return int(found[1]) * 1024
    return 0


def measure(workload: str, sessions: int, steps: int, sandbox: bool) -> dict[str, float]:
    # No session may finish its first step until every one has begun.
    all_running = threading.Barrier(sessions, timeout=120)

    def script(request: Request) -> Step:
        done = len(request.results())
        if done == 0:
            all_running.wait()
        return WORKLOADS[workload](done) if done < steps else Text()

    with Trial(load("belay:chat"), sandbox=sandbox, warm=False) as trial:
        trial.server.play(script)
        memory, began = Memory(), perf_counter()
        memory.start()
        with serve(trial) as client:
            folders: dict[str, Path] = {}
            for number in range(sessions):
                folder = trial.workspace.parent / f"workspace-{number}"
                folder.mkdir()
                session = client.call("session.create", workspace=str(folder))
                client.call("session.subscribe", **session, detail="full")
                folders[session["session_id"]] = folder
            for session_id in folders:
                client.send("turn.start", session_id=session_id, prompt="Go.")
            told: dict[str, list[Json]] = {session_id: [] for session_id in folders}
            events, running = client.events(), sessions
            while running:
                if "seq" in (event := next(events)):
                    told[event["session_id"]].append(event)
                    running -= event["type"] == "turn.ended"
            seconds = perf_counter() - began
            memory.stop.set()
            memory.join()
            memory.sample()
        intact = sum(_is_intact(trial, told[key], folders[key], steps) for key in folders)
    return {
        "sessions that lost something": sessions - intact,
        "seconds": seconds,
        "peak PSS (MB)": memory.pss / 1e6,
        "peak summed RSS (MB)": memory.rss / 1e6,
        "most processes": memory.processes,
    }


def _is_intact(trial: Trial, told: list[Json], folder: Path, steps: int) -> bool:
    """Every step ran once and was reported, and a new server replays the same from the log."""
    files = {path.name: path.read_text() for path in folder.iterdir()}
    results = [event["result"]["status"] for event in told if event["type"] == "tool.finished"]
    session_id, after = told[0]["session_id"], told[0]["seq"] - 1
    with serve(trial) as client:
        client.send("session.subscribe", session_id=session_id, after_seq=after, detail="full")
        logged = []
        for event in client.events():
            logged.append(event)
            if event["type"] == "turn.ended":
                break
    return (
        files == {f"step-{n}": f"{n}\n" for n in range(steps)}
        and results == ["ok"] * steps
        and told[-1]["status"] == "completed"
        and logged == told
    )
