"""The files that git does not track and that worktrees get a copy of, and how they are copied.

They come by the ten thousand, so paths are strings here: `Path` would double the time.
"""

import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from reflink_copy import reflink_or_copy

from orchestrator.process.environment import VENV_MARKER, outside_venv
from orchestrator.repo.git import Git, split
from orchestrator.repo.repository import Repository
from orchestrator.settings import LOCAL
from orchestrator.text import sha256

INCLUDE = ".worktreeinclude"
NODE_MODULES = "node_modules"

_ENV_FILE = re.compile(r"\.env(rc|\..+)?|.+\.env|\.dev\.vars|\.npmrc")
_SAMPLE = re.compile(r"example|sample|template|dist", re.IGNORECASE)
_NAMES_ITS_PLACE = re.compile(
    r"(^|/)(\.?bin/[^/]+|pyvenv\.cfg|[^/]+\.(pth|egg-link)|_+editable[^/]+\.py|direct_url\.json)$"
)
_LITTER = (
    *("node_modules/", ".pnpm-store/", ".venv/", "/venv/", "__pycache__/", "*.egg-info/", ".tox/", ".nox/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".coverage", ".DS_Store"),
    *("/target/debug/", "/target/release/", "/target/CACHEDIR.TAG", "/target/.rustc_info.json"),
)
_LARGEST_SCRIPT = 1 << 20
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*t?")
# Python reads these files in the order of their names, and an editable install in the layer has to come first.
_BELOW = "zzz_phasegate.pth"

Sign = str
"""Changes whenever a file does. It has the time of the inode's last change, which no program can set back."""

FOLDER: Sign = "folder"


class Sources:
    """They are listed once, so a run gives all of its worktrees the same."""

    def __init__(self, checkout: Path, *, has_setup: bool) -> None:
        self.checkout = checkout
        self._git = Git(checkout)
        self._has_setup = has_setup

    @cached_property
    def included(self) -> list[str]:
        if not (self.checkout / INCLUDE).is_file():
            return []
        ignored = set(self._untracked("--ignored", "--exclude-standard"))
        return [path for path in self._untracked("--ignored", f"--exclude-from={INCLUDE}") if path in ignored]

    @cached_property
    def environments(self) -> list[str]:
        """Installed dependencies. `setup` takes their place, but one on PATH is copied so that it is not written to."""
        found = filter(self._is_environment, self._roots)
        on_path = {Path(entry).parent for entry in os.get_exec_path()}
        return [path for path in found if not self._has_setup or self.checkout / path in on_path]

    @cached_property
    def files(self) -> dict[str, Sign]:
        """A folder comes before what it holds."""
        files: dict[str, Sign] = {}
        for path in [*self.environments, *self.included]:
            if path not in files:
                # An `.env` that links to the user's own file is copied, so that no write can reach that file.
                files.update(walk(self.checkout, path, follow=path in self._roots))
        return files

    @cached_property
    def outside(self) -> Path | None:
        """A virtual environment that worktrees get a layer over."""
        return outside_venv(self.checkout)

    @cached_property
    def digest(self) -> str:
        # A layer reads packages where they are, and has copies only of the programs.
        programs = [self.outside, *sorted(walk(self.outside, "bin"))] if self.outside else []
        return sha256(ascii([*sorted(self.files.items()), *programs]).encode())

    def env_files(self) -> list[Path]:
        """Those that may hold secrets, copied or not."""
        paths = map(PurePosixPath, {*self._roots, *self.included})
        named = (path for path in paths if _ENV_FILE.fullmatch(path.name) and not _SAMPLE.search(path.name))
        return [self.checkout / path for path in named if NODE_MODULES not in path.parts]

    @cached_property
    def _roots(self) -> set[str]:
        return set(self._untracked("--directory"))

    def _untracked(self, *options: str) -> list[str]:
        paths = (path.removesuffix("/") for path in split(self._git.run("ls-files", "-z", "--others", *options)))
        return [path for path in paths if path.partition("/")[0] != LOCAL]

    def _is_environment(self, path: str) -> bool:
        folder = self.checkout / path
        if folder.name == NODE_MODULES:
            return folder.is_dir() and folder.with_name("package.json").is_file()
        return os.access(folder / VENV_MARKER, os.R_OK)


def walk(base: Path, root: str, *, follow: bool = False) -> Iterator[tuple[str, Sign]]:
    """`root` and all that is under it. With `follow`, a link at `root` stands for what it points to."""
    pending = [root]
    while pending:
        path = pending.pop()
        with suppress(OSError):
            found = os.stat(f"{base}/{path}", follow_symlinks=follow and path == root)
            if stat.S_ISDIR(found.st_mode):
                yield path, FOLDER
                pending += (f"{path}/{name}" for name in os.listdir(f"{base}/{path}"))
            elif stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
                yield path, f"{found.st_mode:o} {found.st_ino} {found.st_size} {found.st_ctime_ns}"


def copy(source: Path, target: Path, path: str, sign: Sign, *, relocate: bool = False) -> None:
    """With `relocate`, what names `source` names `target` in the copy: scripts, editable installs and links."""
    old, new = f"{source}/{path}", f"{target}/{path}"
    if sign == FOLDER:
        os.mkdir(new)
    elif stat.S_ISLNK(int(sign.partition(" ")[0], 8)):
        os.symlink(_relinked(old, source) if relocate else os.readlink(old), new)
    else:
        # A clone shares its blocks only until either side is written to.
        reflink_or_copy(old, new)
        shutil.copystat(old, new)
        if relocate and _NAMES_ITS_PLACE.search(path) and os.path.getsize(new) < _LARGEST_SCRIPT:
            _relocate(Path(new), source, target)


def remove(path: Path) -> None:
    """Whatever it is, and read-only or not."""
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        for name, sign in walk(path.parent, path.name):
            if sign == FOLDER:
                os.chmod(f"{path.parent}/{name}", stat.S_IRWXU)
        shutil.rmtree(path)


def make_layer(venv: Path, layer: Path) -> None:
    """A thin virtual environment over one that is outside the checkout. It imports all of that, and takes installs.

    An editable install into the user's own would leave it pointing at a worktree that is soon deleted. A copy would do,
    but such an environment often serves many projects, and can hold gigabytes.
    """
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
    elif not _INTERPRETER.fullmatch(program.name) and (
        program.is_symlink() or program.stat().st_size > _LARGEST_SCRIPT
    ):
        # Installers replace a file, and do not write through it.
        own.symlink_to(program)
    else:
        own.write_bytes(program.read_bytes())
        own.chmod(program.stat().st_mode)
        # Scripts spell the environment as it was named when they were installed.
        for spelling in {program.parents[1], program.parents[1].resolve()}:
            _relocate(own, spelling, own.parents[1])


def _relinked(link: str, source: Path) -> str:
    folder, named = os.path.dirname(link), os.readlink(link)
    aim = os.path.normpath(os.path.join(folder, named))
    return os.path.relpath(aim, folder) if Path(aim).is_relative_to(source) else aim


def _relocate(file: Path, source: Path, target: Path) -> None:
    data = file.read_bytes()
    # setuptools' strict mode installs a tree of links under build/, which no worktree has.
    place = rb"(?<![\w.-])" + re.escape(os.fsencode(source)) + rb"(?![\w.-]|/build/__editable__)"
    if b"\0" not in data and (moved := re.sub(place, lambda _: os.fsencode(target), data)) != data:
        file.chmod(file.stat().st_mode | stat.S_IWUSR)
        file.write_bytes(moved)


def litter_patterns(repo: Repository, commit: str) -> list[str]:
    """What installers and test runners leave, as .gitignore would spell it. A project may commit one on purpose."""
    tracked = repo.objects.tree(f"{commit}:")
    return [pattern for pattern in _LITTER if pattern.strip("/") not in tracked]
