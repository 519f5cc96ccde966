"""A real git repository, driven in the user's verbs. Only the agent is scripted."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from orchestrator.cli.boundary import guarded
from orchestrator.cli.group import phasegate

WORKS = 'echo "work of $PHASEGATE_TASK" > "$PHASEGATE_TASK.txt"'
"""An agent that does what `task()` checks for."""


def task(number, *fields, check=True):
    """A task of a plan. By default it is done when NUMBER.txt exists."""
    checks = [f"Check: `test -f {number}.txt`"] if check is True else [f"Check: `{check}`"] if check else []
    lines = "".join(f"- {field}\n" for field in (*fields, *checks))
    return f"### Task {number}: Make part {number}\n\n{lines}- [ ] Write part {number}\n\n"


def plan_text(*tasks, head="", front=""):
    matter = f"---\n{front}\n---\n\n" if front else ""
    return (
        f"{matter}# The plan\n\n**Goal:** have all the parts.\n\n{head}\n\n{''.join(tasks or [task(1)])}".rstrip()
        + "\n"
    )


def until(condition):
    """Shell code that waits for `condition`, so that a test can stage a race."""
    return f"n=0; until {condition}; do n=$((n+1)); [ $n -lt 1500 ] || exit 99; sleep 0.02; done"


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


@dataclass
class Answer:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)


class Sandbox:
    def __init__(self, root):
        self.root = root
        self.scratch = root.parent / f"{root.name}-scratch"
        self.scratch.mkdir()

    @classmethod
    def create(cls, root, *options):
        root.mkdir()
        sandbox = cls(root)
        sandbox.git("init", "-q", "-b", "main", *options)
        sandbox.identify()
        sandbox.commit({"README.md": "A project.\n"})
        return sandbox

    def identify(self):
        self.git("config", "user.name", "Test User")
        self.git("config", "user.email", "user@example.invalid")

    def clone(self, name="clone"):
        self.git("clone", "-q", ".", str(self.root.parent / name))
        clone = Sandbox(self.root.parent / name)
        clone.identify()
        return clone

    def save(self, folder):
        for part, name in ((self.root, "root"), (self.scratch, "scratch")):
            shutil.copytree(part, folder / name, symlinks=True)

    def restore(self, folder):
        """Become what was saved, but for the idle worktrees in the cache, which belong to the original's path."""
        for entry in self.root.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        for part, name in ((self.root, "root"), (self.scratch, "scratch")):
            shutil.copytree(folder / name, part, symlinks=True, dirs_exist_ok=True)
        # The index knows each file by its inode and times.
        self.git("update-index", "-q", "--refresh")

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.rstrip("\n")

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(text.encode() if isinstance(text, str) else text)

    def read(self, path):
        return (self.root / path).read_text()

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write({path: self.read(path).replace(old, new, 1)})

    def commit(self, files, message="A commit by the user"):
        self.write(files)
        self.git("add", "--force", "--", *files)
        self.git("commit", "-q", "-m", message, "--", *files)

    def plan(self, *tasks, path="plan.md", **parts):
        self.commit({path: plan_text(*tasks, **parts)})

    def hook(self, name, script, folder=".git/hooks"):
        self.write({f"{folder}/{name}": f"#!/bin/sh\n{script}\n"})
        (self.root / folder / name).chmod(0o755)

    def phasegate(self, *args, expect=0):
        out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
        here = Path.cwd() if Path.cwd().is_relative_to(self.root) else self.root
        with chdir(here), redirect_stdout(out), redirect_stderr(err):
            code = guarded(lambda: phasegate(args, "phasegate", standalone_mode=False), as_json="--json" in args)
        answer = Answer(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
        assert code == expect or (expect is None and code != 70), answer.text
        return answer

    def spawn(self, *args, **options):
        """phasegate as a process of its own, for tests that signal it or work beside it."""
        command = [sys.executable, "-m", "orchestrator", *args]
        env = {**os.environ, **options.pop("env", {})}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.root, env=env, **pipes, **options)

    def agent(self, script):
        """Wraps a script so that its calls and briefs are kept."""
        call = "$PHASEGATE_TASK.$PHASEGATE_ATTEMPT"
        return f'cat > "{self.scratch}/brief-{call}"; echo "{call}" >> "{self.scratch}/calls"; {script}'

    def run(self, script=WORKS, *args, target="plan.md", workflow="quick", expect=0):
        chosen = ("--workflow", workflow) if workflow else ()
        return self.phasegate("run", target, "--agent-cmd", self.agent(script), *chosen, *args, expect=expect)

    def calls(self):
        file = self.scratch / "calls"
        return file.read_text().split() if file.exists() else []

    def brief(self, call):
        return (self.scratch / f"brief-{call}").read_text()

    def status(self, target="plan"):
        return self.phasegate("status", target, "--json").json

    def states(self, target="plan"):
        return {row["id"]: row["state"] for row in self.status(target)["tasks"]}

    def flags(self, target="plan"):
        return [flag["kind"] for flag in self.status(target)["flags"]]

    def document(self, name, target="plan"):
        return self.read(f"{self.status(target)['folder']}/{name}")

    def landed(self, revision="HEAD"):
        """The tasks that have a commit, oldest first."""
        trailers = "--format=%(trailers:key=Phasegate-Task,valueonly)"
        return self.git("log", "--reverse", "--encoding=UTF-8", trailers, revision).split()

    def commit_of(self, task_id):
        return self.git("log", "--format=%H", f"--grep=^Phasegate-Task: {task_id}$")

    def files(self, revision="HEAD"):
        return self.git("ls-tree", "-r", "-z", "--name-only", revision).split("\0")[:-1]

    def changed_by(self, commit):
        return self.git("show", "--format=", "--name-only", "--no-renames", commit).split("\n")

    def snapshot(self):
        """Every ref, and every file of the checkout."""
        paths = (path for path in self.root.rglob("*") if ".git" not in path.relative_to(self.root).parts)
        return self.git("for-each-ref"), {path: path.is_file() and path.read_bytes() for path in paths}
