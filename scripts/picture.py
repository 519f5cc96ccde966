"""Runs `phasegate demo`, and draws what it printed as docs/demo.svg. Run it with the Python that has phasegate."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from html import escape
from pathlib import Path

from rich.console import Console
from rich.text import Text

PICTURE = Path(__file__).parent.parent / "docs" / "demo.svg"
SHOWN = re.compile(
    r"The agent and|started |task [23]: (?!.*passed)|task (1|4|fix-1): landed|    \| (Assert|major)"
    r"|verification ->|review round|The demo now|Task +State|\S+ +done |complete:"
)
"""The lines that tell the story. The whole output is several screens long."""
COLOURS = {1: "#ff918c", 2: "#66d183", 3: "#ecc05a", 6: "#7db6ff"}
CELL, LINE, MARGIN, TOP = 7.8, 19, 20, 58


def demo() -> list[Text]:
    with tempfile.TemporaryDirectory() as home:
        terminal = {"FORCE_COLOR": "1", "TERM": "xterm", "TTY_INTERACTIVE": "0", "COLUMNS": "120"}
        environment = {"PATH": os.environ["PATH"], "HOME": home, **terminal}
        command = [sys.executable, "-m", "orchestrator", "demo", f"{home}/demo"]
        printed = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [Text.from_ansi(line) for line in printed.splitlines()]


def excerpt(lines: list[Text]) -> Iterator[Text]:
    yield Text.assemble(("$ ", "dim"), ("phasegate demo", "bold"))
    for line in lines:
        if line.plain.startswith(("started ", "The demo now", "Task ", "complete:")):
            yield Text()
        if SHOWN.match(line.plain):
            yield line


def spans(line: Text) -> Iterator[str]:
    for text, style, _ in line.render(Console()):
        colour = style.color and COLOURS.get(style.color.number) if style else None
        fill = colour or ("#9ba5b3" if style and style.dim else "#e4e8ee")
        weight = ' font-weight="bold"' if style and style.bold else ""
        yield f'<tspan fill="{fill}"{weight}>{escape(text)}</tspan>'


def picture(lines: list[Text]) -> str:
    width, height = round(CELL * max(map(len, lines))) + 2 * MARGIN, TOP + LINE * len(lines)
    rows = (
        f'<text x="{MARGIN}" y="{TOP + LINE * row}" xml:space="preserve">{"".join(spans(line))}</text>'
        for row, line in enumerate(lines)
        if line.plain
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        ' role="img" font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="13">',
        "<title>phasegate demo: a check sends a task back, a review adds a fix, and the item is archived</title>",
        f'<rect width="{width}" height="{height}" rx="10" fill="#171b22"/>',
        *(f'<circle cx="{26 + 20 * number}" cy="21" r="6" fill="#3b4350"/>' for number in range(3)),
        '<text x="50%" y="25" text-anchor="middle" fill="#9ba5b3">excerpt of a real run</text>',
        *rows,
        "</svg>\n",
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PICTURE.write_text(picture(list(excerpt(demo()))), encoding="utf-8")
