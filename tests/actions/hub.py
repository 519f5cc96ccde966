"""A bare repository in GitHub's place, and two ways to run a job against it: one step alone, or a workflow in `act`."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.sandbox import Sandbox

ROOT = Path(__file__).parents[2]
STANDINS = Path(__file__).parent / "standins"
USES = "example/phasegate@main"
TOKEN = "dummy-token-that-can-push"
SERVER = "http://127.0.0.1:9"
REPOSITORY = {"full_name": "example/project", "default_branch": "main"}

_TOOLS = os.pathsep.join([str(ROOT / ".tools" / "bin"), *os.get_exec_path()])


def tool(name):
    return shutil.which(name, path=_TOOLS) or pytest.skip(f"{name} is not installed; scripts/install-tools gets it")


@dataclass
class Ran:
    code: int
    out: str
    err: str
    outputs: dict
    summary: str

    @property
    def commands(self):
        """The lines that a runner would obey."""
        lines = re.split(r"[\r\n]", self.out + "\n" + self.err)
        return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


class Hub:
    def __init__(self, project):
        self.project, self.folder = project, project.scratch
        self.origin = self.folder / "origin.git"
        project.git("init", "-q", "--bare", "-b", "main", str(self.origin))
        project.git("remote", "add", "origin", str(self.origin))

    def git(self, *args):
        return self.project.git(f"--git-dir={self.origin}", *args)

    def push(self):
        self.project.git("push", "-q", "--all", "origin")

    def pull(self, branch="phasegate/plan"):
        self.project.git("fetch", "-q", "origin")
        self.project.git("switch", "-q", branch)
        self.project.git("merge", "-q", "--ff-only", f"origin/{branch}")

    def pull_request(self, branch="phasegate/plan", source=REPOSITORY):
        """Makes the merge commit that GitHub would, and returns the event."""
        self.push()
        tree = self.project.git("merge-tree", "--write-tree", "main", branch)
        merge = self.project.git("commit-tree", "-p", "main", "-p", branch, "-m", "Merge", tree)
        self.project.git("push", "-q", "--force", "origin", f"{merge}:refs/pull/1/merge")
        sides = {"head": {"ref": branch, "repo": source}, "base": {"ref": "main", "repo": REPOSITORY}}
        return {"number": 1, "pull_request": {"number": 1, **sides}}

    def checkout(self, ref):
        """As actions/checkout does by default: one commit, and no identity."""
        clone = Sandbox(Path(tempfile.mkdtemp(dir=self.folder)))
        clone.git("init", "-q")
        clone.git("remote", "add", "origin", str(self.origin))
        clone.git("fetch", "-q", "--depth=1", "origin", ref)
        on = ("--detach",) if ref.startswith("refs/") else ("-B", ref)
        clone.git("checkout", "-q", *on, "FETCH_HEAD")
        return clone

    def step(self, clone, *args, event=None, expect=0, **inputs):
        """The action's own command, or with `args` any other, in the environment that a runner gives it."""
        files = {name: clone.scratch / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_EVENT_PATH")}
        for name, file in files.items():
            file.write_text(json.dumps({"repository": REPOSITORY, **(event or {})}) if "EVENT" in name else "")
        env = {
            **os.environ,
            **{name: str(file) for name, file in files.items()},
            **{f"PHASEGATE_INPUT_{name.upper()}": value for name, value in inputs.items()},
            "GITHUB_ACTIONS": "true",
            "GITHUB_REF": clone.git("rev-parse", "--symbolic-full-name", "HEAD"),
            "GITHUB_API_URL": SERVER,
            "GITHUB_SERVER_URL": SERVER,
            "GITHUB_TOKEN": TOKEN,
            "RUNNER_TEMP": str(clone.scratch),
        }
        command = [sys.executable, "-m", "orchestrator", *(args or ["action"])]
        done = subprocess.run(command, cwd=clone.root, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == expect, done.stdout + done.stderr
        found = re.findall(r"^(\w+)<<(.+)\n([\s\S]*?)\n\2$", files["GITHUB_OUTPUT"].read_text(), re.MULTILINE)
        outputs = {name: value for name, _, value in found}
        return Ran(done.returncode, done.stdout, done.stderr, outputs, files["GITHUB_STEP_SUMMARY"].read_text())

    def act(self, workflow, name, event, *options, expect=0):
        """Runs one of the project's workflows as it is. Only GitHub's own actions, and `gh`, are replaced."""
        run = Path(tempfile.mkdtemp(dir=self.folder))
        (run / "event.json").write_text(json.dumps({"repository": REPOSITORY, **event}))
        (run / "artifacts").mkdir()
        # act copies an action's folder for each use. The package is installed already, so this file is all of it.
        (run / "action").mkdir()
        shutil.copy(ROOT / "action.yml", run / "action")
        actions = {
            USES: run / "action",
            "actions/checkout@v7": STANDINS / "checkout",
            "actions/upload-artifact@v7": STANDINS / "upload-artifact",
            "actions/download-artifact@v8": STANDINS / "download-artifact",
        }
        variables = {"HUB": self.folder, "ARTIFACTS": run / "artifacts", "PHASEGATE_VENV": sys.prefix}
        command = [
            *(tool("act"), name, "-W", f".github/workflows/{workflow}", "-e", run / "event.json"),
            *("-P", "ubuntu-latest=-self-hosted", "--no-skip-checkout", "--action-offline-mode", "--no-cache-server"),
            *("--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1", "--container-daemon-socket=-"),
            *("--github-instance", SERVER.removeprefix("http://"), "-s", f"GITHUB_TOKEN={TOKEN}"),
            *(f"--local-repository={action}={folder}" for action, folder in actions.items()),
            *(f"--env={key}={value}" for key, value in variables.items()),
            *options,
        ]
        path = os.pathsep.join([str(STANDINS / "bin"), os.environ["PATH"]])
        env = {**os.environ, "PATH": path, "ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{run}/none"}
        done = subprocess.run(command, cwd=self.project.root, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == expect, done.stdout + done.stderr
        return done.stdout + done.stderr
