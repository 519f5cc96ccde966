"""A thin virtual environment over one that is outside the checkout. It imports all that one has, and takes installs.

An editable install into the user's own would leave it pointing at a worktree that is soon deleted. A copy would do,
but such an environment often serves many projects, and can hold gigabytes.
"""

import re
from pathlib import Path

from orchestrator.repo.supply.files import LARGEST_SCRIPT, relocate_file, walk
from orchestrator.repo.supply.sources import VENV_MARKER

_INTERPRETER = re.compile(r"(python|pypy)[\d.]*t?")
# Python reads these files in the order of their names, and an editable install in the layer has to come first.
_BELOW = "zzz_phasegate.pth"


def make_layer(venv: Path, layer: Path) -> None:
    (layer / "bin").mkdir(parents=True)
    (layer / ".gitignore").write_text("*\n")
    (layer / VENV_MARKER).write_bytes((venv / VENV_MARKER).read_bytes())
    for packages in venv.glob("lib/*/site-packages"):
        (own := layer / packages.relative_to(venv)).mkdir(parents=True)
        # A plain path would leave out the editable installs that are there.
        (own / _BELOW).write_text(f"import site; site.addsitedir({str(packages)!a})\n")
    if (venv / "lib64").exists():
        (layer / "lib64").symlink_to("lib")
    # Jupyter, for one, looks for its files under the environment that it runs in.
    for name in ("etc", "share"):
        for path, _ in walk(venv, name):
            if (venv / path).is_file():
                (layer / path).parent.mkdir(parents=True, exist_ok=True)
                (layer / path).write_bytes((venv / path).read_bytes())
    for program in venv.glob("bin/*"):
        if program.is_file():
            _add_program(program, layer / "bin" / program.name)


def _add_program(program: Path, own: Path) -> None:
    """A script names its interpreter, and `pip` installs into the environment of that one."""
    if _INTERPRETER.fullmatch(program.name) and program.is_symlink():
        own.symlink_to(program.resolve())
    elif not _INTERPRETER.fullmatch(program.name) and (program.is_symlink() or program.stat().st_size > LARGEST_SCRIPT):
        # Installers replace a file, and do not write through it.
        own.symlink_to(program)
    else:
        own.write_bytes(program.read_bytes())
        own.chmod(program.stat().st_mode)
        # Scripts spell the environment as it was named when they were installed.
        for spelling in {program.parents[1], program.parents[1].resolve()}:
            relocate_file(own, spelling, own.parents[1])
