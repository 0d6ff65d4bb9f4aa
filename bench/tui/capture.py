"""Captures the README's picture: the real UI and tools in tmux, with a scripted model.

Run from `bench/`, with BELAY_BIN set: python3 -m tui.capture > ../docs/images/terminal.svg
"""

from __future__ import annotations

import html
import re

from rig import Call, Parallel, Step, Text, Trial, load

from .pane import COLUMNS, Pane

_FILES = {
    "slug.py": """import re


def slugify(title: str) -> str:
    words = re.findall(r"[a-z0-9]+", title.lower())
    return "-".join(words)
""",
    "test_slug.py": """import unittest
from slug import slugify


class Slugs(unittest.TestCase):
    def test_accents(self):
        self.assertEqual(slugify("Crème brûlée"), "crème-brûlée")
""",
}
_SCRIPT: list[Step] = [
    Parallel([Call("search", {"pattern": "slugify"}), Call("read", {"path": "slug.py"})]),
    Call("edit", {"path": "slug.py", "old_text": "[a-z0-9]+", "new_text": r"[^\W_]+"}),
    Call("bash", {"command": "python3 -B -m unittest -q"}),
    Text(
        "The pattern matched **ASCII only**, so `è` split a word. It now takes any letter:\n\n"
        '```python\nassert slugify("Crème brûlée") == "crème-brûlée"\n```'
    ),
    Call("bash", {"command": "git push origin main"}),
]
_BACKGROUND, _FOREGROUND = "#16181d", "#d8dee9"
_PALETTE = ["#16181d", "#f07178", "#98c379", "#e5c07b", "#61afef", "#c792ea", "#56c7d6", "#d8dee9"]
_ATTRIBUTES = {1: 'font-weight="bold"', 2: 'opacity=".6"', 3: 'font-style="italic"'}
_CELL_WIDTH, _LINE_HEIGHT, _MARGIN = 8.4, 17, 16


def capture() -> str:
    """The push is never approved, and the repository has no remote."""
    harness = load("belay")
    with Trial(harness, sandbox=True, warm=False, context_window=32_000) as trial:
        workspace = trial.workspace.rename(trial.home / "blog")
        for name, content in _FILES.items():
            (workspace / name).write_text(content)
        config = trial.home / "belay.toml"
        settings = config.read_text().replace('bash = "allow"', "")
        config.write_text(settings.replace("rig-model", "scripted-model"))
        trial.server.play(_SCRIPT)
        argv = harness.command(trial.setup, "", resume=False)[:3]
        with Pane(argv, trial.env | {"NO_COLOR": ""}, workspace, trial.root) as pane:
            pane.send("\r")
            pane.expect("sandbox")
            pane.send("Titles with accents get broken slugs. Fix that.\r")
            pane.expect("Done in")
            pane.rest(1)
            pane.send("Push it.\r")
            pane.expect("then enter")
            return pane.screen()


def svg(screen: str) -> str:
    lines = [line for line in screen.rstrip().splitlines() if line != "WAITING"]
    width = COLUMNS * _CELL_WIDTH + 2 * _MARGIN
    height = len(lines) * _LINE_HEIGHT + 2 * _MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        'font-family="Menlo, DejaVu Sans Mono, Consolas, monospace" font-size="14">',
        f'<rect width="100%" height="100%" rx="8" fill="{_BACKGROUND}"/>',
    ]
    colour, attributes = _FOREGROUND, set[int]()
    for row, line in enumerate(lines):
        column, y = 0, _MARGIN + row * _LINE_HEIGHT + 13
        for codes, text in re.findall(r"\x1b\[([0-9;]*)m|([^\x1b]+)", line):
            for code in map(int, codes.split(";") if codes else []):
                if code in (0, 39) or 30 <= code <= 37:
                    colour = _PALETTE[code - 30] if 30 <= code <= 37 else _FOREGROUND
                attributes = (attributes | {code}) & _ATTRIBUTES.keys() if code else set()
            if shown := text.strip():
                x = _MARGIN + (column + text.index(shown)) * _CELL_WIDTH
                style = "".join(f" {_ATTRIBUTES[code]}" for code in sorted(attributes))
                content = html.escape(shown).replace(" ", "\N{NO-BREAK SPACE}")
                parts.append(f'<text x="{x:.1f}" y="{y}" fill="{colour}"{style}>{content}</text>')
            column += len(text)
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    print(svg(capture()))
