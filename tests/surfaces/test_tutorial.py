"""The tutorial's commands work as they are written, and print what the page shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.scenario

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
BLOCK_END = "--- end of a block ---"


def steady(text):
    """Without the commit ids and times, which differ from run to run."""
    return re.sub(r"\b[0-9a-f]{8}\b|\d+(\.\d+)? s\b", "*", text)


def test_the_tutorial_goes_from_a_plan_to_a_merge(tmp_path):
    blocks = re.findall(r"^```(sh|text)\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE)
    script = "".join(f"{body}echo '{BLOCK_END}'\n" for kind, body in blocks if kind == "sh")
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.com\n")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-c", script],
        cwd=tmp_path,
        env={"HOME": str(home), "PATH": path, "GIT_CONFIG_NOSYSTEM": "1", "PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=True,
    )
    outputs = iter(steady(done.stdout).split(BLOCK_END))
    for kind, body in blocks:
        if kind == "sh":
            printed = next(outputs)
            unread = iter(printed.splitlines())
            assert not re.search(r"^error:", printed, re.MULTILINE), printed
            continue
        for line in steady(body).splitlines():
            assert line == "..." or line in unread, f"{line!r} is missing, or out of order, in:\n{printed}"
