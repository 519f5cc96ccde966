"""Small projects with real test suites, and an agent that copies prepared files."""

import shutil

import pytest

PYTEST = "python -m pytest -q -p no:cacheprovider -p no:hypothesispytest -p no:xdist"
APP = {
    ".gitignore": "__pycache__/\n",
    "app.py": "def add(a, b):\n    return a + b\n",
    "test_app.py": "import app\n\n\ndef test_add():\n    assert app.add(1, 2) == 3\n",
}
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")


def node_test(*cases):
    body = "".join(f"test('{name}', () => {{ {code} }});\n" for name, code in cases)
    return f"const test = require('node:test'), assert = require('node:assert');\n{body}"


def agent_writing(project, attempts):
    """`attempts` maps "TASK.ATTEMPT" to the files that it writes. Any other call changes nothing."""
    for call, files in attempts.items():
        for path, text in files.items():
            (file := project.scratch / "work" / call / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
    return f'cp -R "{project.scratch}/work/$PHASEGATE_TASK.$PHASEGATE_ATTEMPT/." . || true'


def last_checks(project):
    entries = project.phasegate("log", "plan", "--json").json["entries"]
    return next(entry["checks"] for entry in reversed(entries) if entry["checks"])
