"""What makes a worktree ready to run in: its submodules are filled, and then the `setup` command runs.

Submodules come from the user's own copies, which are only read. `git submodule update` would go to the network.
"""

import os
import posixpath
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import Paused
from orchestrator.process.launcher import Launcher, Streams
from orchestrator.repo.folders import make_local
from orchestrator.repo.git import Config, Git, split
from orchestrator.repo.objects import hash_name
from orchestrator.repo.repository import SUBMODULE
from orchestrator.repo.worktrees.sources import remove
from orchestrator.text import sha256

_LOCK_FILE = re.compile(
    r".+[.-]lock(\.json|\.yaml|\.hcl|b|file)?|npm-shrinkwrap\.json|pylock.*\.toml|go\.(mod|sum)|Package\.resolved"
    # Many projects pin nothing, and have only the file that lists what they need.
    r"|package\.json|pnpm-workspace\.yaml|pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml"
    r"|.*(requirements|constraints).*\.(txt|in)|Cargo\.toml|Gemfile|composer\.json|mix\.exs|pubspec\.yaml"
    r"|pom\.xml|build\.gradle(\.kts)?|.+\.csproj"
)
_PROGRAM_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile")}
_SHOWN_LINES = 20


class SetupFailed(Paused):
    """It pauses the run, unless the caller can show that a task's change is the cause."""

    def __init__(self, summary: str, output: str, hint: str, exit_code: int = 1) -> None:
        shown = "\n".join(output.split("\n")[-_SHOWN_LINES:])
        super().__init__("setup-failed", f"set-up fault: {summary}\n{shown}".rstrip(), hint=hint)
        self.summary = summary
        self.output = output
        self.exit_code = exit_code


@dataclass(frozen=True)
class Setup:
    command: str
    launcher: Launcher
    local: Path
    announce: Callable[[str], None] = lambda text: None

    def digest(self, git: Git) -> str:
        """Of the command, the staged lock files, and any script that the command names."""
        words = {posixpath.normpath(word) for word in re.findall(r"[\w.+@/-]+", self.command)}
        words.update(*(files for program, files in _PROGRAM_FILES.items() if program in words))
        entries = split(git.run("ls-files", "-z", "--stage"))
        inputs = [entry for entry in entries if (path := entry.partition("\t")[2]) in words or is_lock_file(path)]
        return sha256(ascii([self.command, inputs]).encode())

    def known_fault(self) -> SetupFailed | None:
        """One that the work may go on without. A command that the user gave has to succeed."""
        return None

    def run(self, folder: Path) -> None:
        self.announce(f"setting up worktree {folder.name}: `{self.command}`")
        hint = "Correct `setup` in phasegate.yaml, or what it needs. To try it: phasegate doctor"
        self.execute(self.command, folder, "the setup command", hint)

    def execute(self, script: str, folder: Path, name: str, hint: str, env: Mapping[str, str] = {}) -> None:
        make_local(self.local)
        transcript = self.local / "transcripts" / f"setup-{folder.name}.txt"
        finished = self.launcher.run("setup", script, folder, Streams(transcript), env)
        if finished.exit_code or finished.expired:
            output = self.launcher.explained("setup", self.launcher.secrets.tail(transcript, folder))
            raise SetupFailed(f"{name} {finished.failure}", output, hint, finished.exit_code)


def is_lock_file(path: str) -> bool:
    folder, name = posixpath.split(path)
    return bool(_LOCK_FILE.fullmatch(name)) or (posixpath.basename(folder) == "requirements" and name.endswith(".txt"))


def submodule_paths(git: Git) -> list[str]:
    """As `.gitmodules` has them."""
    listed = git.ask("config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    return [entry.partition("\n")[2] for entry in split(listed.out)]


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
        Git(target, config=config).run("init", "--quiet", "--template=", f"--object-format={hash_name(commit)}")
    alternates.write_bytes(os.fsencode(store / "objects") + b"\n")
    if (store / "shallow").is_file():
        shutil.copy(store / "shallow", git_dir)
    git = Git(target, git_dir=git_dir, config=config)
    git.run("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit)
    return git
