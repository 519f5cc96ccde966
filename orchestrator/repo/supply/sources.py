"""The files of the checkout that git does not track, and that worktrees get a copy of."""

import os
import re
from functools import cached_property
from pathlib import Path, PurePosixPath

from orchestrator.process.environment import outside_venv
from orchestrator.repo.git import Git, split
from orchestrator.repo.supply.files import Sign, walk
from orchestrator.settings import LOCAL
from orchestrator.text import sha256

INCLUDE = ".worktreeinclude"
NODE_MODULES = "node_modules"
VENV_MARKER = "pyvenv.cfg"

_ENV_FILE = re.compile(r"\.env(rc|\..+)?|.+\.env|\.dev\.vars|\.npmrc")
_SAMPLE = re.compile(r"example|sample|template|dist", re.IGNORECASE)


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
