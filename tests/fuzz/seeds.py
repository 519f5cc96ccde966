"""What the fuzzers start from: the project's own sample plans, and the items that it keeps in the stored format."""

import ast
import json
import re
import tomllib
from functools import cache
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
_DEMO = tomllib.loads((ROOT / "orchestrator/demo/script.toml").read_text())


def plans():
    """Those that the tests, the manual and the demo spell out."""
    texts = [*samples("plan", "planning", "evidence"), _DEMO["first-commit"]["word-stats.md"]]
    for page in sorted(ROOT.glob("docs/*.md")):
        texts += re.findall(r"```markdown\n(.*?)\n```", page.read_text(), re.DOTALL)
    return [text.encode() for text in texts]


def reviews():
    """Blank sheets, closed rounds, and what the tests and the demo have reviewers write."""
    stored = [blob for blob in _stored_files() if blob.startswith(b"<!-- phasegate-review")]
    answers = [answer.encode() for answer in _DEMO["reviews"].values()]
    return stored + answers + [text.encode() for text in samples("reviews")]


def journals():
    """Each stored item's records, one a line."""
    items = []
    for record in (json.loads(blob) for blob in _stored_files() if blob.startswith(b'{\n  "format"')):
        if record["clock"] == 0:
            items.append([])
        items[-1].append(json.dumps(record).encode())
    return [b"\n".join(records) for records in items]


def stored_plan():
    return next(blob for blob in _stored_files() if blob.startswith(b"# finished\n"))


def samples(*folders):
    """Each string of several lines in the tests of these folders."""
    files = sorted(file for folder in folders for file in (ROOT / "tests" / folder).glob("test_*.py"))
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return [dedent(text).lstrip("\n") for text in dict.fromkeys(texts) if "\n" in text and text.strip()]


@cache
def _stored_files():
    export = (ROOT / "tests/formats/format-1.fast-export").read_bytes()
    blobs = re.finditer(rb"^blob\nmark :\d+\ndata (\d+)\n", export, re.MULTILINE)
    return [export[blob.end() : blob.end() + int(blob[1])] for blob in blobs]
