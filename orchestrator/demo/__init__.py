"""A sample repository, and a run in it with a scripted stand-in for the agent."""

import os
import shlex
import sys
from pathlib import Path

from orchestrator.commands.review import OpenReview
from orchestrator.commands.run import run_item
from orchestrator.demo.standin import write_files
from orchestrator.errors import InputError
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.progress import Listener
from orchestrator.repo.git import Git, prepare_environment

_HERE = Path(__file__).parent
_CONFIG = {
    "user.name": "phasegate demo",
    "user.email": "demo@example.invalid",
    "commit.gpgsign": "false",
    "core.hooksPath": ".git/hooks",
}


class Demo:
    def __init__(self, folder: Path) -> None:
        if folder.exists() and any(folder.iterdir()):
            raise InputError("not-empty", f"{folder} is not empty", hint="Name a new folder, or none at all.")
        prepare_environment()
        self.folder = folder.resolve()
        self._git = Git(self.folder)
        write_files("first-commit", self.folder)
        self._git.run("init", "--quiet", "--initial-branch=main", "--template=")
        for key, value in _CONFIG.items():
            self._git.run("config", key, value)
        self._git.run("add", "--all")
        self._git.run("commit", "--quiet", "--message=docs: plan the word statistics")

    def run(self, say: Listener) -> OpenReview:
        """As far as the review that needs a person."""
        # The plan's checks call `python3`, and ours is the one Python that is sure to be here.
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        standin, project = shlex.join([sys.executable, str(_HERE / "standin.py")]), Project(self.folder)
        run_item(
            project, str(self.folder / "word-stats.md"), Options(agent_command=standin, reviewer_command=standin), say
        )
        return OpenReview(project, None, "approve", say)

    def commits(self) -> list[str]:
        return self._git.run("log", "--reverse", "--no-show-signature", "--format=%h %s", "--abbrev=8").split("\n")

    def files(self, folder: str) -> list[str]:
        return [f"{folder}/{path.name}" + "/" * path.is_dir() for path in sorted((self.folder / folder).iterdir())]
