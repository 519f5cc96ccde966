"""A virtual environment outside the checkout serves the worktrees, and no install there changes it."""

import subprocess
import venv

import pytest

from tests.sandbox import task
from tests.worktrees.test_copies import contents

pytestmark = pytest.mark.scenario

# A build backend that needs no network. Its editable wheel is one line that names `src`.
BACKEND = """import os, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{folder}/fruit-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("fruit.pth", os.path.abspath("src"))
        wheel.writestr("fruit-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: fruit\\nVersion: 1\\n")
        wheel.writestr("fruit-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("fruit-1.dist-info/entry_points.txt", "[console_scripts]\\nfruit = fruit:main\\n")
        wheel.writestr("fruit-1.dist-info/RECORD", "")
    return "fruit-1-py3-none-any.whl"
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
INSTALL = "pip install -q --no-index --no-build-isolation -e ."


@pytest.fixture
def outside(project, sealed, monkeypatch):
    venv.create(home := sealed / "env", symlinks=True, with_pip=True)
    (site,) = home.glob("lib/*/site-packages")
    (site / "dependency.py").write_text("")
    monkeypatch.setenv("PATH", f"{home}/bin", prepend=":")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    project.commit({"backend.py": BACKEND, "pyproject.toml": PYPROJECT, "src/fruit.py": "def main(): return 1\n"})
    subprocess.run(INSTALL.split(), check=True)
    return home


@pytest.mark.parametrize(("who", "is_activated"), [("agent", True), ("setup", False)])
def test_an_install_in_a_worktree_leaves_an_outside_venv_as_it_was(project, outside, monkeypatch, who, is_activated):
    if is_activated:
        monkeypatch.setenv("VIRTUAL_ENV", str(outside))
    if who == "setup":
        project.commit({"phasegate.yaml": f"setup: {INSTALL}\n"})
    project.plan(task(1, check="fruit && python -c 'import dependency'"))
    before = contents(outside)
    install = INSTALL if who == "agent" else "true"
    project.run(f"{install} && echo 'def main(): return 0' > src/fruit.py", "--attempts", "1")
    assert (contents(outside), project.flags()) == (before, [])
    assert not [path for path in project.files() if "venv" in path]
