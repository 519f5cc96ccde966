"""Checks and agents import the worktree's code, though the user's checkout is what is installed."""

import os
import venv

import pytest

from tests.sandbox import task

pytestmark = pytest.mark.scenario

# The shape of the module that setuptools writes for a flat or remapped layout.
FINDER = """import sys
from importlib.util import spec_from_file_location

MAPPING = {{"pkg": {folder!r}}}


class Finder:
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None


sys.meta_path.append(Finder)
"""


def install(project, style, folder):
    """Returns the folder of the environment's programs, and of its packages."""
    home, package = project.root / ".venv", project.root / folder
    venv.create(home, symlinks=True)
    (site,) = home.glob("lib/*/site-packages")
    line = package.parent
    if style == "finder":
        (site / "__editable___pkg_finder.py").write_text(FINDER.format(folder=str(package)))
        line = "import __editable___pkg_finder"
    elif style == "links":
        line = project.root / "build/__editable__.pkg-1-py3-none-any"
        (line / "pkg").mkdir(parents=True)
        for file in package.iterdir():
            (line / "pkg" / file.name).symlink_to(file)
    (site / "pkg.pth").write_text(f"{line}\n")
    return home / "bin", site


@pytest.mark.parametrize("is_activated", [True, False])
@pytest.mark.parametrize(
    ("style", "folder"), [("path", "src/pkg"), ("path", "pkg"), ("finder", "lib"), ("links", "src/pkg")]
)
def test_the_tree_being_checked_is_the_one_imported(project, monkeypatch, style, folder, is_activated):
    # Like the `pytest` script, one in a folder of its own does not have the working directory on its path.
    probe = "import importlib.util, pkg\nassert pkg.NEW and not importlib.util.find_spec('pkg.old')\n"
    project.commit({".gitignore": ".venv\nbuild\n__pycache__\n", "tools/probe.py": probe})
    project.commit({f"{folder}/__init__.py": "NEW = False\n", f"{folder}/old.py": ""})
    programs, site = install(project, style, folder)
    if is_activated:
        monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    check = f"{'python' if is_activated else programs / 'python'} tools/probe.py"
    installed = {file: file.read_bytes() for file in site.iterdir()}
    project.plan(task(1, f"Files: `{folder}`", f"Falsifier: `{check}`", check=False))
    seen = project.scratch / "seen"
    project.run(f"echo 'NEW = bool(1)' > {folder}/__init__.py; rm {folder}/old.py; {check} && touch {seen}")
    assert seen.exists()
    assert {file: file.read_bytes() for file in site.iterdir() if file.is_file()} == installed


def test_the_users_own_path_and_sitecustomize_still_apply(project, monkeypatch):
    (project.scratch / "sitecustomize.py").write_text("MINE = True\n")
    monkeypatch.setenv("PYTHONPATH", str(project.scratch))
    project.plan(task(1, check="python -c 'from sitecustomize import MINE'"))
    project.run()
    assert project.states() == {"1": "done"}
