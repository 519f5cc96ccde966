"""Small projects with real test suites, and an agent that copies prepared files."""

import json
import os
import shutil
from pathlib import Path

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


# Read now, before a test seals its environment.
_TOOLS = Path(__file__).parents[2] / ".tools"
_RUSTUP = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
CRATE = {
    ".gitignore": "/target\n/Cargo.lock\n",
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
}


def use_tool(monkeypatch, program):
    """From PATH, or else from where scripts/install-tools puts it. Skips the test if neither has it."""
    if not shutil.which(program):
        monkeypatch.setenv("PATH", os.pathsep.join([*os.get_exec_path(), str(_TOOLS / "bin")]))
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed: run scripts/install-tools")


def use_jest(project, monkeypatch):
    """This and the other `use_` functions ready the environment, and return the files that a project starts with."""
    return _package(project, monkeypatch, "jest", {"scripts": {"test": "jest"}})


def use_vitest(project, monkeypatch):
    return _package(project, monkeypatch, "vitest", {"type": "module", "scripts": {"test": "vitest run"}})


def use_go(project, monkeypatch):
    use_tool(monkeypatch, "go")
    # An empty cache has each test compile the standard library.
    monkeypatch.setenv("GOCACHE", str(_TOOLS / "go-cache"))
    for name, value in {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}.items():
        monkeypatch.setenv(name, value)
    return {"go.mod": "module app\n\ngo 1.21\n"}


def use_cargo(project, monkeypatch):
    use_tool(monkeypatch, "cargo")
    monkeypatch.setenv("RUSTUP_HOME", _RUSTUP)
    monkeypatch.setenv("CARGO_NET_OFFLINE", "true")
    return dict(CRATE)


def _package(project, monkeypatch, runner, manifest):
    use_tool(monkeypatch, "node")
    if not ((modules := _TOOLS / "js" / "node_modules") / runner).is_dir():
        pytest.skip(f"{runner} is not installed: run scripts/install-tools")
    # Node looks in the folders above a project, and this one is above the checkout and every worktree.
    if not (link := project.root.parent / "node_modules").exists():
        link.symlink_to(modules)
    monkeypatch.setenv("PATH", os.pathsep.join([str(modules / ".bin"), *os.get_exec_path()]))
    monkeypatch.setenv("npm_config_update_notifier", "false")
    return {".gitignore": "node_modules/\n", "package.json": json.dumps({"name": "app", **manifest}, indent=2) + "\n"}
