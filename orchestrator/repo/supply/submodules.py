"""Fills a worktree's submodules from the user's own copies, which are only read.

`git submodule update` would go to the network.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from orchestrator.repo.git import Config, Git, split
from orchestrator.repo.repository import SUBMODULE
from orchestrator.repo.supply.files import remove
from orchestrator.repo.supply.setup import SetupFailed

_SHA1_DIGITS = 40


def fill_submodules(git: Git, folder: Path, checkout: Path, prefix: str = "") -> Iterator[tuple[str, Git]]:
    """Gives each that was filled, nested ones too. One that the user has not initialised is left empty."""
    if not (folder / prefix / ".gitmodules").is_file():
        return
    for entry in split(git.run("ls-files", "-z", "--stage")):
        if not entry.startswith(SUBMODULE):
            continue
        commit, path = entry.split()[1], prefix + entry.partition("\t")[2]
        if (checkout / path / ".git").exists():
            inner = _fill(folder / path, checkout / path, path, commit, git.config)
            yield f"{path}/", inner
            yield from fill_submodules(inner, folder, checkout, f"{path}/")
        else:
            remove(folder / path)
            (folder / path).mkdir(parents=True)


def _fill(target: Path, source: Path, path: str, commit: str, config: Config) -> Git:
    theirs, git_dir = Git(source, config=config), target / ".git"
    if theirs.try_run("cat-file", "-e", commit, env={"GIT_NO_LAZY_FETCH": "1"}).code:
        summary = f"the submodule {path} is at {commit[:12]}, a commit that the checkout's copy of it does not have"
        raise SetupFailed(summary, "", "Fetch it, then run again: git submodule update --init --recursive")
    store = Path(theirs.run("rev-parse", "--path-format=absolute", "--git-common-dir"))
    alternates = git_dir / "objects/info/alternates"
    if not alternates.is_file():
        remove(target)
        target.mkdir(parents=True)
        kind = "sha1" if len(commit) == _SHA1_DIGITS else "sha256"
        Git(target, config=config).run("init", "--quiet", "--template=", f"--object-format={kind}")
    alternates.write_bytes(os.fsencode(store / "objects") + b"\n")
    if (store / "shallow").is_file():
        shutil.copy(store / "shallow", git_dir)
    git = Git(target, git_dir=git_dir, config=config)
    git.run("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit)
    return git
