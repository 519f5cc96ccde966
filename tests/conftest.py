import gc
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.agents.path import path_without_clients
from tests.compiled import keep_compiled_templates
from tests.sandbox import Sandbox


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="add the tests that are marked scenario or slow")


def pytest_configure(config):
    keep_compiled_templates()


def pytest_collection_modifyitems(config, items):
    named = {(config.invocation_params.dir / word.partition("::")[0]).resolve() for word in config.args}

    def needs_all(item):
        file = item.path.resolve()
        is_scenario = item.get_closest_marker("scenario") and file.parent not in named
        return file not in named and (is_scenario or item.get_closest_marker("slow"))

    slow = set(filter(needs_all, items))
    if slow and not config.getoption("--all"):
        config.hook.pytest_deselected(items=list(slow))
        items[:] = [item for item in items if item not in slow]
    # Collections get cheaper. They must not get rarer, since they end the idle gits of earlier commands.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _no_client_on_path(tmp_path_factory):
    """`run` uses whichever agent is installed, and a test must never spend a developer's money."""
    # Each of a test's hundred gits is looked for in every folder that comes before its own.
    ((near := tmp_path_factory.mktemp("git")) / "git").symlink_to(shutil.which("git"))
    folders = map(Path, dict.fromkeys([str(Path(sys.executable).parent), str(near), *os.get_exec_path()]))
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
    monkeypatch.setenv("LC_CTYPE", "C.UTF-8")
    # A pytest that runs as a check has no use for our plugins, which take longer to load than it does.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def project(sealed, monkeypatch):
    """A repository with one commit on main, as the working directory."""
    sandbox = Sandbox.create(sealed / "project")
    monkeypatch.chdir(sandbox.root)
    return sandbox


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(build, project)` runs `build(project)` the first time, and after that copies what it left."""
    saved = {}

    def bring(build, project):
        if build in saved:
            project.restore(saved[build])
        else:
            build(project)
            project.save(folder := tmp_path_factory.mktemp("saved"))
            saved[build] = folder
        return project

    return bring


@pytest.fixture
def tabled(sealed, monkeypatch):
    """As `project`, with its refs in a reftable."""
    if "ref-format" not in subprocess.run(["git", "init", "-h"], capture_output=True, text=True).stdout:
        pytest.skip("this needs git 2.45")
    sandbox = Sandbox.create(sealed / "project", "--ref-format=reftable")
    monkeypatch.chdir(sandbox.root)
    return sandbox


@pytest.fixture
def typing(monkeypatch):
    """`typing("y", "n")` puts a person at a terminal, who gives these answers."""

    def answer(*lines):
        terminal = io.StringIO("".join(f"{line}\n" for line in lines))
        terminal.isatty = lambda: True
        monkeypatch.setattr("sys.stdin", terminal)

    return answer
