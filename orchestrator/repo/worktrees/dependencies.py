"""Gives one worktree what it needs beside its tree, and keeps that as it was given.

Each file is noted as it is provided. Before each use, whatever is not in the note is removed, and whatever differs
from it is copied again: from the checkout, or from a spare of what `setup` made.
"""

import os
import posixpath
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from orchestrator.process.environment import LAYER, VENV_MARKER
from orchestrator.repo.git import Git, split
from orchestrator.repo.worktrees.provided import Provided
from orchestrator.repo.worktrees.setup import Setup, fill_submodules, is_lock_file
from orchestrator.repo.worktrees.sources import FOLDER, NODE_MODULES, Sign, Sources, copy, make_layer, remove, walk


class Dependencies:
    def __init__(
        self, git: Git, folder: Path, sources: Sources, provided: Provided, take_back: Callable[[], None]
    ) -> None:
        """`take_back` undoes what `setup` has done to git's settings, which no later lease would have."""
        self._take_back = take_back
        self._git, self._folder, self._sources, self._provided = git, folder, sources, provided
        self._spare = folder.with_suffix(".spare")
        self._trees = {"": git}
        provided.refresh()

    def roots(self) -> list[str]:
        """The paths that cleaning the worktree must leave to `provide`."""
        return self._provided.roots

    def has(self, path: str) -> bool:
        """Whether a file was provided, or is inside installed dependencies that were."""
        files = self._provided.files
        folders = (folder for folder in PurePosixPath(path).parents if str(folder) in files)
        return path in files or any(f.name == NODE_MODULES or f"{f}/{VENV_MARKER}" in files for f in folders)

    def provide(self, setup: Setup | None, *, afresh: bool) -> None:
        self._trees = {"": self._git, **dict(fill_submodules(self._git, self._folder, self._sources.checkout))}
        if not (setup or self._sources.files or self._sources.outside or self._provided.files or len(self._trees) > 1):
            return
        key = self._sources.digest + (setup.digest(self._git) if setup else "")
        is_current = key == self._provided.key and not afresh
        if is_current and self._provided.is_untouched() and {*self._untracked()} == {*self.roots()}:
            return
        if not (is_current and self._mend()):
            self._renew(key, setup)
        self._provided.watch()

    def _renew(self, key: str, setup: Setup | None) -> None:
        self._provided.keep("", {})
        remove(self._spare)
        self._sweep()
        self._copy_in(self._sources.checkout, self._sources.files, self._folder)
        if self._sources.outside:
            make_layer(self._sources.outside, self._folder / LAYER)
        self._provided.keep("" if setup else key, self._found())
        if setup:
            self._set_up(setup)
            found = self._found()
            made = {
                path: sign for path, sign in found.items() if sign == FOLDER or sign != self._provided.files.get(path)
            }
            self._spare.mkdir()
            self._copy_in(self._folder, made, self._spare)
            self._provided.keep(key, found)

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
        for source, files in ((self._spare, spared), (self._sources.checkout, copied)):
            if self._copy_in(source, files, self._folder):
                return False
        self._provided.keep(self._provided.key, self._provided.files | self._found())
        return True

    def _sweep(self) -> dict[str, Sign]:
        """Remove every untracked file that is not as it was noted. Returns the noted ones that are now missing."""
        found = self._found()
        strays = [path for path, sign in found.items() if self._provided.files.get(path) != sign]
        for path in strays:
            remove(self._folder / path)
        left = self._found() if strays else found
        return {path: sign for path, sign in self._provided.files.items() if path not in left}

    def _found(self) -> dict[str, Sign]:
        return {path: sign for root in self._untracked() for path, sign in walk(self._folder, root)}

    def _untracked(self) -> Iterator[str]:
        """The outermost paths, in submodules too."""
        for prefix, git in self._trees.items():
            yield from (
                prefix + root.rstrip("/") for root in split(git.run("ls-files", "-z", "--others", "--directory"))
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
