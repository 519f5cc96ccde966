import shutil

import pytest

from tests.sandbox import Sandbox, task
from tests.verify.auditor import APPENDS, LINES


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """Each starting point is built once, and every test gets a copy."""
    shelf = tmp_path_factory.mktemp("prepared")

    def copy(build, sealed, monkeypatch):
        if not (kept := shelf / build.__name__).exists():
            build(original := Sandbox.create(sealed / "original"))
            shutil.copytree(original.root, kept, ignore=shutil.ignore_patterns("worktrees", ".phasegate"))
        shutil.copytree(kept, sealed / "project")
        monkeypatch.chdir(sealed / "project")
        return Sandbox(sealed / "project")

    return copy


def _half_done(project):
    project.commit({"shared.txt": LINES})
    project.plan(task(1), task(2), head="## Validation Commands\n\n- `test ! -f broken`")
    project.run(APPENDS, "--task", "1", workflow="reviewed")


def _waiting(project):
    _half_done(project)
    project.run(APPENDS, workflow="reviewed", expect=3)


def _approved(project):
    _waiting(project)
    project.phasegate("approve")


def _stacked(project):
    _approved(project)
    project.write({"upper.md": f"# Upper\n\n{task(3)}"})
    project.run(APPENDS, target="upper.md")


def _starting_point(build):
    return pytest.fixture(lambda prepared, sealed, monkeypatch: prepared(build, sealed, monkeypatch))


half_done, waiting, approved, stacked = map(_starting_point, (_half_done, _waiting, _approved, _stacked))
