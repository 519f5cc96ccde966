"""Gives one worktree what it needs beside its tree, and keeps that as it was given.

Each file is noted as it is provided. Before each use, whatever is not in the note is removed, and whatever differs
from it is copied again: from the checkout, or from a spare of what `setup` made.

A thin virtual environment over one that is outside the checkout. It imports all that one has, and takes installs.

An editable install into the user's own would leave it pointing at a worktree that is soon deleted. A copy would do,
but such an environment often serves many projects, and can hold gigabytes.
"""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from orchestrator.process.environment import LAYER
from orchestrator.repo.git import Git, split
from orchestrator.repo.worktrees.setup import Setup, fill_submodules, is_lock_file
from orchestrator.repo.worktrees.sources import (
    FOLDER,
    LARGEST_SCRIPT,
    NODE_MODULES,
    VENV_MARKER,
    Sign,
    Sources,
    copy,
    relocate_file,
    remove,
    walk,
)

_INTERPRETER = re.compile(r"(python|pypy)[\d.]*t?")
# Python reads these files in the order of their names, and an editable install in the layer has to come first.
_BELOW = "zzz_phasegate.pth"


class Dependencies:
    def __init__(
        self, git: Git, folder: Path, sources: Sources, setup: Setup | None, take_back: Callable[[], None]
    ) -> None:
        """`take_back` undoes what `setup` has done to git's settings, which no later lease would have."""
        self._take_back = take_back
        self._git, self._folder, self._sources, self._setup = git, folder, sources, setup
        self._note, self._spare = folder.with_suffix(".stock"), folder.with_suffix(".spare")
        self._trees = {"": git}
        self._key, self._files = "", dict[str, Sign]()
        with suppress(FileNotFoundError, ValueError):
            self._key, self._files = json.loads(self._note.read_bytes())

    def roots(self) -> list[str]:
        """The paths that cleaning the worktree must leave to `provide`."""
        return [path for path in self._files if path.rpartition("/")[0] not in self._files]

    def has(self, path: str) -> bool:
        """Whether a file was provided, or is inside installed dependencies that were."""
        folders = (folder for folder in PurePosixPath(path).parents if str(folder) in self._files)
        return path in self._files or any(
            f.name == NODE_MODULES or f"{f}/{VENV_MARKER}" in self._files for f in folders
        )

    def provide(self, *, afresh: bool) -> None:
        self._trees = {"": self._git, **dict(fill_submodules(self._git, self._folder, self._sources.checkout))}
        if not (self._setup or self._sources.files or self._sources.outside or self._files or len(self._trees) > 1):
            return
        key = self._sources.digest + (self._setup.digest(self._git) if self._setup else "")
        if afresh or key != self._key or not self._mend():
            self._renew(key)

    def _renew(self, key: str) -> None:
        self._keep("", {})
        remove(self._spare)
        self._sweep()
        self._copy_in(self._sources.checkout, self._sources.files, self._folder)
        if self._sources.outside:
            make_layer(self._sources.outside, self._folder / LAYER)
        self._keep("" if self._setup else key, self._found())
        if self._setup:
            self._set_up(self._setup)
            found = self._found()
            made = {path: sign for path, sign in found.items() if sign == FOLDER or sign != self._files.get(path)}
            self._spare.mkdir()
            self._copy_in(self._folder, made, self._spare)
            self._keep(key, found)

    def _set_up(self, setup: Setup) -> None:
        tree = self._git.run("write-tree")
        try:
            setup.run(self._folder)
        except BaseException:
            self._take_back()
            self._sweep()
            raise
        else:
            self._take_back()
        finally:
            # Installers rewrite lock files, and write new ones. Those are for a task to commit.
            self._git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        for path in split(self._git.run("ls-files", "-z", "--others", "--directory", "--exclude-standard")):
            if is_lock_file(path):
                remove(self._folder / path)

    def _mend(self) -> bool:
        """False if something can no longer be had from where it came."""
        if not (lost := self._sweep()):
            return True
        spared = {path: sign for path, sign in lost.items() if os.path.lexists(f"{self._spare}/{path}")}
        copied = {path: sign for path, sign in lost.items() if path not in spared}
        if self._copy_in(self._spare, spared, self._folder) or self._copy_in(
            self._sources.checkout, copied, self._folder
        ):
            return False
        self._keep(self._key, self._files | self._found())
        return True

    def _sweep(self) -> dict[str, Sign]:
        """Remove every untracked file that is not as it was noted. Returns the noted ones that are now missing."""
        found = self._found()
        strays = [path for path, sign in found.items() if self._files.get(path) != sign]
        for path in strays:
            remove(self._folder / path)
        left = self._found() if strays else found
        return {path: sign for path, sign in self._files.items() if path not in left}

    def _found(self) -> dict[str, Sign]:
        return {path: sign for root in self._untracked() for path, sign in walk(self._folder, root)}

    def _untracked(self) -> Iterable[str]:
        for prefix, git in self._trees.items():
            yield from (
                prefix + path.rstrip("/") for path in split(git.run("ls-files", "-z", "--others", "--directory"))
            )

    def _copy_in(self, source: Path, files: Mapping[str, Sign], target: Path) -> list[str]:
        """What the tree has takes precedence. Returns the paths that `source` turns out not to have."""

        @cache
        def make_room(folder: str) -> bool:
            with suppress(FileExistsError, NotADirectoryError):
                if (target / folder).resolve() == target / folder:
                    (target / folder).mkdir(parents=True, exist_ok=True)
                    return True
            return False

        gone = []
        for path, sign in files.items():
            try:
                if make_room(posixpath.dirname(path)) and not os.path.lexists(f"{target}/{path}"):
                    copy(source, target, path, sign, relocate=source == self._sources.checkout)
            except FileNotFoundError:
                gone.append(path)
        return gone

    def _keep(self, key: str, files: dict[str, Sign]) -> None:
        self._key, self._files = key, files
        self._note.write_text(json.dumps([key, files]))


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
