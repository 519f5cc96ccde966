"""Keeps what cargo has built of a project's dependencies, from one use of a worktree to the next.

cargo judges by modification times, and an agent may leave anything in `target`. So nothing is kept of the project's
own packages, nor any program that a check could run without building it. `target` stays where the project expects
it: it is moved out while the worktree is cleaned, and back afterwards.
"""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from orchestrator.process.environment import builds_folder, own_target
from orchestrator.repo.git import Git
from orchestrator.repo.worktrees.sources import FOLDER, NODE_MODULES, remove, walk

_DEEPEST_PACKAGE = 2
_FINGERPRINTS = ".fingerprint"
_BY_UNIT = (_FINGERPRINTS, "build", "deps")
_KEPT = ("incremental", "CACHEDIR.TAG")
"""The compiler checks the first against the content of the source."""
_UNIT = re.compile(r"(.+)-([0-9a-f]{16})(?:\..*)?")
_DEEPEST_PROFILE = 2


class Builds:
    def __init__(self, git: Git, folder: Path) -> None:
        self._git, self._folder = git, folder
        self._home = builds_folder(folder)
        self._aside = self._home / "aside"
        self._note = self._home / "seen.json"

    def put_aside(self, provided: list[str]) -> None:
        """Call it before cleaning. A `target` that the set-up made is one of the `provided`."""
        for target in _targets(self._folder):
            path = target.relative_to(self._folder).as_posix()
            is_provided = any(Path(path).is_relative_to(root) for root in provided)
            if not (is_provided or self._git.run("ls-files", "--", path)):
                with suppress(OSError):
                    self._aside.mkdir(parents=True, exist_ok=True)
                    remove(kept := self._aside / quote(path, safe=""))
                    target.rename(kept)

    def prune(self) -> None:
        """Call it once the worktree holds the tree that is to run."""
        if self._home.exists():
            try:
                self._prune()
            except (OSError, ValueError, AttributeError):
                # A cold build is only slow.
                remove(self._home)

    def bring_back(self) -> None:
        for kept in list(self._aside.glob("*")):
            target = self._folder / (path := unquote(kept.name))
            is_free = target.with_name("Cargo.toml").is_file() and not os.path.lexists(target)
            # One that is not ignored would be taken for the agent's work.
            if is_free and target.resolve() == target and self._is_ignored(path):
                with suppress(OSError):
                    kept.rename(target)

    def _is_ignored(self, path: str) -> bool:
        return not self._git.try_run("check-ignore", "-z", "--stdin", stdin=f"./{path}/\0", options=()).code

    def _prune(self) -> None:
        targets = [*self._aside.glob("*"), own_target(self._folder)]
        if any(path.is_symlink() for path in (self._home, self._aside, self._note, *targets)):
            raise OSError("a link leads out of the folder of builds")
        before = json.loads(self._note.read_bytes()) if self._note.exists() else {}
        own, seen = set(_packages(self._folder)), {}
        for profile in [each for target in targets if target.is_dir() for each in _profiles(target)]:
            for unit, paths in _units(profile).items():
                key = f"{profile.relative_to(self._home)}/{unit}"
                signs = str([each for path in paths for each in walk(path.parent, path.name) if each[1] != FOLDER])
                names = {path.name.rpartition("-")[0] for path in paths if path.parent.name == _FINGERPRINTS}
                # What has changed since it was built is built again.
                if names and not names & own and before.get(key, signs) == signs:
                    seen[key] = signs
                else:
                    for path in paths:
                        remove(path)
        self._note.write_text(json.dumps(seen))


def _targets(folder: Path, depth: int = 0) -> list[Path]:
    """Each `target` folder that is beside a manifest."""
    with suppress(OSError), os.scandir(folder) as entries:
        inside = {each.name for each in entries if each.is_dir(follow_symlinks=False)} - {".git", NODE_MODULES}
        own = [folder / "target"] if "target" in inside and (folder / "Cargo.toml").exists() else []
        deeper = inside if depth < _DEEPEST_PACKAGE else ()
        return own + [target for name in deeper for target in _targets(folder / name, depth + 1)]
    return []


def _profiles(folder: Path, depth: int = 0) -> Iterator[Path]:
    """Those such as `debug` and `TRIPLE/release`. Removes all else on its way."""
    is_profile = depth > 0 and (folder / _FINGERPRINTS).is_dir()
    for path in list(folder.iterdir()):
        is_folder = path.is_dir() and not path.is_symlink()
        if is_folder and not is_profile and depth < _DEEPEST_PROFILE:
            yield from _profiles(path, depth + 1)
        elif path.is_symlink() or not (path.name in _KEPT or (is_profile and is_folder and path.name in _BY_UNIT)):
            remove(path)
    if is_profile:
        yield folder


def _units(profile: Path) -> dict[str, list[Path]]:
    """The files of each thing that was compiled, by the hash in their names."""
    units: dict[str, list[Path]] = {}
    for path in sorted(path for name in _BY_UNIT for path in (profile / name).glob("*")):
        found = _UNIT.fullmatch(path.name)
        units.setdefault(found[2] if found else "", []).append(path)
    return units


def _packages(folder: Path) -> Iterator[str]:
    """The names of all that have their source in the worktree."""
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", NODE_MODULES)]
        if "Cargo.toml" in files:
            # cargo builds nothing from one that it cannot read. It reads a newer TOML, though.
            text = Path(parent, "Cargo.toml").read_text("utf-8-sig", "replace")
            try:
                yield str(tomllib.loads(text)["package"]["name"])
            except (ValueError, LookupError, TypeError):
                yield from re.findall(r"""\bname\s*=\s*["']([^"']+)""", text)
