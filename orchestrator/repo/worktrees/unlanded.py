"""Work that no commit can take: a file that git ignores, or one inside a submodule. It is kept as a copy."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from posixpath import normpath

from orchestrator.repo.git import Git, split
from orchestrator.repo.repository import Repository
from orchestrator.repo.supply.files import FOLDER, Sign, remove, walk

KEPT = "unlanded"
"""The folder of copies, beside an attempt's transcript."""


def outside_tree(repo: Repository, folder: Path, tree: str, named: Iterable[str]) -> dict[str, Sign]:
    """The files in `folder` that `tree` lacks, of those that are `named` or were changed in a submodule.

    Any other file that git ignores is taken for something that a build has left.
    """
    paths = {path for name in named for path in _matches(folder, normpath(name))}
    if (folder / ".gitmodules").is_file():
        paths.update(_in_submodules(folder))
    lacking = (path for path in paths if not repo.objects.id(f"{tree}:{path}"))
    return {path: sign for root in lacking for path, sign in walk(folder, root) if sign != FOLDER}


def keep_changed(folder: Path, before: Mapping[str, Sign], after: Mapping[str, Sign], kept: Path) -> None:
    remove(kept)
    for path in (path for path, sign in after.items() if before.get(path) != sign):
        (kept / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / path, kept / path, follow_symlinks=False)


def kept_in(kept: Path) -> list[str]:
    return sorted(path.partition("/")[2] for path, sign in walk(kept.parent, kept.name) if sign != FOLDER)


def _matches(folder: Path, name: str) -> Iterator[str]:
    is_pattern = "*" in name and "**" not in name
    for file in folder.glob(name) if is_pattern else [folder / name]:
        path = file.relative_to(folder)
        if path.parts and not {".git", ".."} & set(path.parts) and file.parent.resolve() == file.parent:
            yield str(path)


def _in_submodules(folder: Path) -> Iterator[str]:
    listed = Git(folder).ask("config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    for path in (each for entry in split(listed.out) for each in _matches(folder, entry.partition("\n")[2])):
        if (folder / path / ".git").exists():
            changed = Git(folder / path).ask("ls-files", "-z", "--modified", "--others", "--exclude-standard")
            yield from (f"{path}/{name}" for name in [*split(changed.out), *_in_submodules(folder / path)])
