"""The `setup` command, and the files whose change makes it run again."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import Paused
from orchestrator.process.launcher import Launcher, Streams
from orchestrator.repo.git import Git, split
from orchestrator.repo.local import make_local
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

    def __init__(self, summary: str, output: str, hint: str) -> None:
        shown = "\n".join(output.split("\n")[-_SHOWN_LINES:])
        super().__init__("setup-failed", f"set-up fault: {summary}\n{shown}".rstrip(), hint=hint)
        self.summary = summary
        self.output = output


def is_lock_file(path: str) -> bool:
    folder, name = posixpath.split(path)
    return bool(_LOCK_FILE.fullmatch(name)) or (posixpath.basename(folder) == "requirements" and name.endswith(".txt"))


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

    def run(self, folder: Path) -> None:
        self.announce(f"setting up worktree {folder.name}: `{self.command}`")
        make_local(self.local)
        transcript = self.local / "transcripts" / f"setup-{folder.name}.txt"
        finished = self.launcher.run("setup", self.command, folder, Streams(transcript))
        if finished.exit_code or finished.expired:
            how = f"was stopped {finished.expired}" if finished.expired else f"failed with exit {finished.exit_code}"
            hint = "Correct `setup` in phasegate.yaml, or what it needs. To try it: phasegate doctor"
            raise SetupFailed(f"the setup command {how}", self.launcher.secrets.tail(transcript, folder), hint)
