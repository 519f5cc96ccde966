import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.agents.path import path_without_clients
from tests.compiled import keep_compiled_templates
from tests.sandbox import Sandbox


@pytest.fixture(scope="session", autouse=True)
def _no_client_on_path(tmp_path_factory):
    """`run` uses whichever agent is installed, and a test must never spend a developer's money."""
    folders = map(Path, dict.fromkeys([str(Path(sys.executable).parent), *os.get_exec_path()]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", path_without_clients(folders, tmp_path_factory.mktemp("path")))
        yield


@pytest.fixture
def sealed(tmp_path, monkeypatch):
    """An environment with nothing of the machine's user in it."""
    for name in list(os.environ):
        if name not in ("PATH", "TMPDIR"):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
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


@pytest.fixture
def tabled(sealed, monkeypatch):
    """As `project`, with its refs in a reftable."""
    if "ref-format" not in subprocess.run(["git", "init", "-h"], capture_output=True, text=True).stdout:
        pytest.skip("this needs git 2.45")
    sandbox = Sandbox.create(sealed / "project", "--ref-format=reftable")
    monkeypatch.chdir(sandbox.root)
    return sandbox


def pytest_configure(config):
    keep_compiled_templates()
