"""Time the command line on a small and a ten times larger input of each kind that users write.

    BELAY_BIN=target/release/belay python3 bench/cli.py

A ratio well over 10 means that the time grows faster than the input.
"""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

from features import MS, belay_ms
from rig import Call, Text, Trial, load
from rig.model import Step

Row = tuple[str, float]
RUNS = 3


def put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def argv(trial: Trial, *words: str) -> list[str]:
    return [*trial.harness.command(trial.setup, "", resume=False)[:3], *words]


def turn_ms(trial: Trial, *script: Step, prompt: bytes = b"Go.") -> float:
    """A whole piped `belay run -`, the scripted server's own time included."""
    times = []
    for _ in range(RUNS):
        trial.server.play(list(script))
        start = perf_counter()
        subprocess.run(
            argv(trial, "run", "-"),
            input=prompt,
            env=trial.env,
            cwd=trial.workspace,
            capture_output=True,
            check=True,
        )
        times.append(perf_counter() - start)
    return median(times) * MS


def gap_ms(trial: Trial, call: Call, expected: str) -> float:
    run = trial.run([call]).expect(requests=2)
    assert expected in run.requests[-1].results()[-1], run.requests[-1].results()[-1]
    return run.gaps()[0] * MS


def prompts(trial: Trial, scale: int) -> Iterator[Row]:
    line = b"Mail a@b.org, and see `@x`, @missing.rs or (@other).\n"
    yield "prompt on stdin, 0.4 and 4 MB", turn_ms(trial, prompt=line * 7_500 * scale)


def rules(trial: Trial, scale: int) -> Iterator[Row]:
    forms = ["read(private/{}/**)", "edit(**/*.x{})", "bash(tool{} run)", "net(h{}.test)"]
    listed = [form.format(n) for n in range(25 * scale) for form in forms]
    put(trial.home / "belay/config.toml", f"permissions.deny = {json.dumps(listed)}\n")
    for number in range(3000):
        put(trial.workspace / f"src/{number % 30}/{number}.txt", "hay\n")
    yield "100 and 1,000 rules: a turn", turn_ms(trial)
    yield "  `belay config`", belay_ms(trial, "config")
    yield "  write", gap_ms(trial, Call("write", {"path": "a", "content": "a"}), "a")
    yield "  search of 3,000 files", gap_ms(trial, Call("search", {"pattern": "hay"}), "hay")
    yield "  grep -r of them", gap_ms(trial, trial.harness.shell("grep -r hay src"), "hay")


def commands(trial: Trial, scale: int) -> Iterator[Row]:
    lines = "echo one two >/dev/null\n" * 400 * scale
    document = f"cat > page <<'END'\n{lines}END\necho ok"
    yield "command of 10 and 100 kB", gap_ms(trial, trial.harness.shell(f"{lines}echo ok"), "ok")
    yield "  as a here-document", gap_ms(trial, trial.harness.shell(document), "ok")


def guidance(trial: Trial, scale: int) -> Iterator[Row]:
    for number in range(90 * scale):
        header = f"---\ndescription: {'Does a task. ' * 15}\n---\n"
        put(trial.workspace / f"skills/s{number}/SKILL.md", header + "Step.\n" * 1000)
    folder = trial.workspace
    for _ in range(20 * scale):
        folder /= "d"
        put(folder / "AGENTS.md", "Be careful here.\n" * 10)
    put(folder / "file", "deep\n")
    yield "90 and 900 skills: a turn", turn_ms(trial)
    read = trial.harness.read(folder / "file")
    yield "read under 20 and 200 AGENTS.md", gap_ms(trial, read, "deep")


def memories(trial: Trial, scale: int) -> Iterator[Row]:
    def save(number: int) -> str:
        params = {"workspace": str(trial.workspace), "text": f"Service {number} needs postgres."}
        return json.dumps(
            {"jsonrpc": "2.0", "id": number, "method": "memory.save", "params": params}
        )

    with subprocess.Popen(
        argv(trial, "serve", "--stdio"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=trial.env,
        cwd=trial.workspace,
        text=True,
    ) as server:
        assert server.stdin is not None and server.stdout is not None
        for number in range(500 * scale):
            print(save(number), file=server.stdin, flush=True)
            assert "result" in json.loads(server.stdout.readline())
    yield "500 and 5,000 memories: a turn", turn_ms(trial)
    for words in (["list"], ["search", "postgres"], ["add", "A fact."]):
        yield f"  `belay memory {words[0]}`", belay_ms(trial, "memory", *words)


def replies(trial: Trial, scale: int) -> Iterator[Row]:
    yield "answer of 20,000 and 200,000 deltas", turn_ms(trial, Text("word ", 20_000 * scale))
    write = Call("write", {"path": "big", "content": f"{'x' * 79}\n" * 5_000 * scale})
    yield "call's argument of 0.4 and 4 MB", gap_ms(trial, write, "big")
    for words in (["inspect"], ["diff"], ["sessions", "export"], ["fork"]):
        yield f"  `belay {' '.join(words)}`", belay_ms(trial, *words, "last")


def measure(scenario: Callable[[Trial, int], Iterator[Row]], scale: int) -> list[Row]:
    with Trial(load("belay"), context_window=20_000_000) as trial:
        return list(scenario(trial, scale))


def main() -> None:
    print(f"{'':40} {'small ms':>9} {'large ms':>9} {'ratio':>6}")
    for scenario in (prompts, rules, commands, guidance, memories, replies):
        rows = zip(measure(scenario, 1), measure(scenario, 10), strict=True)
        for (label, small), (_, large) in rows:
            print(f"{label:40} {small:9.1f} {large:9.1f} {large / small:6.1f}", flush=True)
    with Trial(load("belay")) as trial:
        for command in ("--help", "models", "sessions", "rules", "doctor", "completions zsh"):
            print(f"{f'`belay {command}`':40} {belay_ms(trial, *command.split()):9.1f}")


if __name__ == "__main__":
    main()
