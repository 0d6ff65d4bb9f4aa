"""Times belay's terminal UI on large inputs, and how long a key waits meanwhile.

Run from `bench/`, with BELAY_BIN set: python3 -m tui.large TREE [--only NAME ...]
TREE is a real source tree of 50,000 files or more. It is only read.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rig import Call, Step, Text, load

from .pane import Pane
from .stage import END, Paced, Stage, stage

SESSIONS, STEPS, DIFF_LINES, DIFF_FILES = 5000, 20_000, 20_000, 10_000
MB = 1_000_000
_READY = "sandbox"
_DONE = "Done in"
_CLEAR = "\x03"
_fresh_keys = map(chr, itertools.count(0x4E00))


class Figure(NamedTuple):
    """In seconds."""

    name: str
    wall: float
    cpu: float
    slowest_key: float | None = None


Figures = Iterator[Figure]


@contextmanager
def _ready(stage: Stage, *arguments: str) -> Iterator[Pane]:
    with stage.pane(*arguments) as pane:
        pane.send("\r")
        pane.expect(_READY)
        yield pane


def _timed(name: str, pane: Pane, keys: str, until: str) -> Figure:
    cpu, sent = pane.cpu_seconds(), pane.send(keys)
    return Figure(name, pane.expect(until) - sent, pane.cpu_seconds() - cpu)


def _echo(pane: Pane) -> float:
    sent = pane.send(key := next(_fresh_keys))
    return pane.expect(key) - sent


def _turn(name: str, stage: Stage, pane: Pane, script: list[Step]) -> Figure:
    """Types all through the turn. The time of a paced answer counts from its last delta."""
    stage.server.play(script)
    pane.watch(_DONE)
    cpu, began, echoes = pane.cpu_seconds(), pane.send("go\r"), []
    # More keys in the same read would make the Enter part of a paste.
    pane.expect("▌")
    while pane.watched_at is None:
        echoes.append(_echo(pane))
        pane.rest(0.02)
        if time.perf_counter() - began > 60:
            pane.expect(_DONE, 0)
    if isinstance(script[0], Paced):
        began = stage.server.requests[-1].answered
    figure = Figure(name, pane.watched_at - began, pane.cpu_seconds() - cpu, max(echoes))
    pane.send(_CLEAR)
    return figure


def _prepare(stage: Stage, *arguments: str) -> None:
    """Makes a session quickly: with the built-in mock, and without syncs."""
    config = stage.trial.home / "prepare.toml"
    if not config.exists():
        config.write_text(f'[durable]\nflush = "buffered"\n[session]\nmax_steps = {STEPS + 1}\n')
    argv = [stage.argv[0], "--config", str(config), "run", "--provider", "mock", *arguments]
    subprocess.run(argv, env=stage.env, cwd=stage.trial.workspace, capture_output=True, check=True)


def picker(stage: Stage, _tree: Path) -> Figures:
    _prepare(stage, "Count the zebras")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda number: _prepare(stage, f"Task {number}"), range(SESSIONS)))
    for state in ("building the index", "indexed"):
        with stage.pane("resume") as pane:
            yield _timed(f"Picker of {SESSIONS:,} sessions, {state}", pane, "\r", "Task")
            if state == "indexed":
                yield _timed("A key in its search", pane, "z", "zebras")


def resume(stage: Stage, _tree: Path) -> Figures:
    (stage.trial.workspace / "page.txt").write_text(f"{'x' * 63}\n" * 8)
    read = {"calls": [{"name": "read", "arguments": {"path": "page.txt"}}]}
    script = stage.trial.home / "script.json"
    script.write_text(json.dumps({"version": 1, "steps": [read] * STEPS + [{"text": END}]}))
    _prepare(stage, "--base-url", str(script), "Read on")
    with stage.pane("resume", "last") as pane:
        figure = _timed(f"Resume {STEPS:,} steps", pane, "\r", END)
        yield figure._replace(slowest_key=_echo(pane))
        yield _timed("Its `/rewind` list", pane, f"{_CLEAR}/rewind\r", "Rewind to")


def tree(stage: Stage, tree: Path) -> Figures:
    with _ready(stage, "--workspace", str(tree), "--mode", "read-only") as pane:
        yield _timed("First `@` completion in TREE", pane, "@readm", "README")
        pane.send(_CLEAR)
        yield _timed("A later one", pane, "@licen", "LICENSE")
        pane.send(_CLEAR)
        search = Call("search", {"pattern": r"\w+_mut\("})
        yield _turn("A turn with a `search` of TREE", stage, pane, [search, Text(END)])


def diffs(stage: Stage, _tree: Path) -> Figures:
    content = "".join(f"let value_{n} = compute({n}, &mut state)?;\n" for n in range(DIFF_LINES))
    write = Call("write", {"path": "big.rs", "content": content})
    with _ready(stage) as pane:
        yield _turn(f"A turn that writes {DIFF_LINES:,} lines", stage, pane, [write, Text(END)])
        yield _timed("Its `/diff`", pane, "/diff\r", "q closes")
        yield _timed("The end of that", pane, "G", f"value_{DIFF_LINES - 1}")
    files = f"for n in $(seq {DIFF_FILES}); do echo $n > $n.txt; done"
    with _ready(stage) as pane:
        _turn("", stage, pane, [stage.trial.harness.shell(files), Text(END)])
        yield _timed(f"`/diff` of {DIFF_FILES:,} files", pane, "/diff\r", "q closes")
    (stage.trial.workspace / "big.rs").unlink()
    config = stage.trial.home / "belay.toml"
    config.write_text(config.read_text().replace('edit_workspace = "allow"', 'mode = "ask"'))
    stage.server.play([write])
    with _ready(stage) as pane:
        figure = _timed(f"An approval of {DIFF_LINES:,} lines", pane, "go\r", "Allow once")
        yield figure._replace(slowest_key=_echo(pane))


def paste(stage: Stage, _tree: Path) -> Figures:
    pastes = (
        ("5 MB, which is refused", "some words\n" * (5 * MB // 11), "nothing was pasted"),
        ("4 MB of lines", "some words\n" * (4 * MB // 11) + END, END),
        ("4 MB in one line", "some words " * (4 * MB // 11) + END, END),
    )
    for name, text, until in pastes:
        with _ready(stage) as pane:
            cpu, sent = pane.cpu_seconds(), pane.paste(text)
            figure = Figure(f"Paste {name}", pane.expect(until) - sent, pane.cpu_seconds() - cpu)
            yield figure._replace(slowest_key=max(_echo(pane) for _ in range(10)))


def answers(stage: Stage, _tree: Path) -> Figures:
    shapes = (
        ("prose", "", "A **short** paragraph with `code`, and some more words.\n\n"),
        ("one code block", "```rust\n", '    let value = compute(42, "text", &mut state)?;\n'),
        ("one table", "| a | b | c |\n|---|---|---|\n", "| src/main.rs | 120 | some words |\n"),
        ("one line", "", "some words "),
    )
    for name, opening, piece in shapes:
        answer = Paced(opening + piece * (MB // len(piece)), delta_chars=1000)
        with _ready(stage) as pane:
            yield _turn(f"A 1 MB answer over 5 s: {name}", stage, pane, [answer])


def tools(stage: Stage, _tree: Path) -> Figures:
    with (stage.trial.workspace / "big.log").open("wb") as file:
        file.writelines(itertools.repeat((b"x" * 99 + b"\n") * 10_000, 1000))
    read = Call("read", {"path": "big.log", "start_line": 9_999_000})
    flood = stage.trial.harness.shell(f"head -c {200 * MB} big.log")
    with _ready(stage) as pane:
        yield _turn("A turn that reads the end of 1 GB", stage, pane, [read, Text(END)])
        yield _turn("A turn with 200 MB of output", stage, pane, [flood, Text(END)])
        yield _timed("Ctrl-O on that", pane, "\x0f", "q closes")


SCENARIOS: dict[str, Callable[[Stage, Path], Figures]] = {
    scenario.__name__: scenario for scenario in (picker, resume, tree, diffs, paste, answers, tools)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tui.large", description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    arguments = parser.parse_args()
    print("| | Until drawn, ms | CPU, ms | Slowest key, ms |\n| --- | ---: | ---: | ---: |")
    for scenario in arguments.only:
        with stage(load("belay")) as ready:
            for name, *times in SCENARIOS[scenario](ready, arguments.tree.resolve()):
                cells = ("" if seconds is None else f"{seconds * 1e3:,.0f}" for seconds in times)
                print(f"| {name} |", " | ".join(cells), "|", flush=True)
    print(f"\nLoad average {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
