import os
import sys
from pathlib import Path

import pytest

from tests.sandbox import Sandbox


@pytest.fixture
def sealed(tmp_path, monkeypatch):
    """An environment with nothing of the machine's user in it."""
    for name in list(os.environ):
        if name not in ("PATH", "TMPDIR"):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def project(sealed, monkeypatch):
    """A repository with one commit on main, as the working directory."""
    sandbox = Sandbox.create(sealed / "project")
    monkeypatch.chdir(sandbox.root)
    return sandbox
