"""Starts every agent, check, hook and set-up, with only the keys that it may have, and leaves nothing of it running.

Input and output are files, not pipes: memory stays flat, and a child that keeps stdout open holds up nothing.
"""

import math
import os
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path

import psutil

from orchestrator.process.environment import inherited, worktree_variables
from orchestrator.process.sandbox import Purpose, Sandbox
from orchestrator.process.secrets import Secrets
from orchestrator.process.tree import ProcessTree, end_command, note_command

NOT_FOUND = 127
STOPPED = "git was stopped after"
_GLANCE_SECONDS = 0.2


@dataclass(frozen=True)
class Streams:
    output: Path
    errors: Path | None = None
    """None sends errors to `output`."""
    input: Path = Path(os.devnull)
    status: Path | None = None
    """Where the command's own shell puts the exit code, so that it is known even if we are killed meanwhile."""
    shared: tuple[Path, ...] = ()
    """What else the command writes for us to read."""

    @property
    def printed(self) -> list[Path]:
        return [path for path in (self.output, self.errors) if path]


@dataclass(frozen=True)
class Finished:
    exit_code: int
    seconds: float
    expired: str = ""
    """Which time limit ended it, in words."""

    @property
    def failure(self) -> str:
        return f"was stopped {self.expired}" if self.expired else f"failed with exit {self.exit_code}"


Watch = Callable[[], bool]
"""Called a few times a second while a command runs. True ends the command."""


class Launcher:
    def __init__(self, secrets: Secrets, timeout: float, idle: float = math.inf) -> None:
        """`idle` is how long a command may print nothing."""
        self.secrets = secrets
        self.timeout = timeout
        self.idle = idle
        self.sandbox: Sandbox | None = None
        self._stop = threading.Event()

    def within(self, seconds: float) -> "Launcher":
        """The same, with another time limit. Stopping one stops both."""
        other = copy(self)
        other.timeout = seconds
        return other

    def apart(self) -> "Launcher":
        """The same, but stopping one does not stop the other."""
        other = copy(self)
        other._stop = threading.Event()
        return other

    def stop(self) -> None:
        """Have every command that is running ended, and start no more."""
        self._stop.set()

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    def sleep(self, seconds: float) -> None:
        """`stop` cuts it short."""
        self._stop.wait(seconds)

    def run(
        self,
        purpose: Purpose,
        command: str,
        folder: Path,
        streams: Streams,
        env: Mapping[str, str] = {},
        watch: Watch = lambda: False,
    ) -> Finished:
        """Run a shell command to its end. In a worktree, its pid is noted beside that."""
        if self.stopped:
            return Finished(-signal.SIGTERM, 0)
        if self.sandbox and purpose != "other":
            command = self.sandbox.wrapped(purpose, folder, command, streams.shared)
        began, tree = time.monotonic(), ProcessTree(streams.printed)
        over, expired = threading.Event(), []

        def enforce_limits() -> None:
            if (reason := self._until_over(over, tree, streams, watch)) is not None:
                expired.append(reason)
                tree.end()

        watcher = threading.Thread(target=enforce_limits)
        try:
            child = self._start(command, folder, streams, self._variables(purpose, folder, env, tree), tree)
            watcher.start()
            child.wait()
        finally:
            over.set()
            if watcher.is_alive():
                watcher.join()
            if self._is_worktree(folder):
                end_command(folder, tree)
            else:
                tree.end()
        return Finished(child.wait(), round(time.monotonic() - began, 2), "".join(expired))

    def run_hooks(
        self, folder: Path, start: "Callable[[Mapping[str, str]], subprocess.Popen[bytes]]", stdin: bytes
    ) -> "subprocess.CompletedProcess[bytes]":
        """For a git that runs the user's hooks. `start` starts it with just the variables that it is given.

        One that outlasts the time limit exits 1, as if a hook had refused.
        """
        tree = ProcessTree()
        child = start(self._variables("hook", folder, {}, tree))
        try:
            out, err = child.communicate(stdin, self.timeout)
            return subprocess.CompletedProcess(child.args, child.returncode, out, err)
        except subprocess.TimeoutExpired as expired:
            err = (expired.stderr or b"") + f"\n{STOPPED} {self.timeout:g} s".encode()
            return subprocess.CompletedProcess(child.args, 1, b"", err)
        finally:
            # After a commit that ends by itself, what it leaves running may be the signer's agent.
            if child.poll() is None:
                tree.lead(psutil.Process(child.pid))
                tree.end()
                child.wait()

    def explained(self, purpose: Purpose, output: str) -> str:
        return self.sandbox.explained(purpose, output) if self.sandbox else output

    def attend(self, words: Sequence[str], stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
        """For a program of the user's own, which may ask them for a passphrase."""
        return subprocess.run(words, input=stdin, env=inherited(), capture_output=True, check=False)

    def ask(self, command: str) -> str:
        """What a program prints at once, such as its version."""
        env = inherited(without=self.secrets.agent_keys())
        return subprocess.run(command, shell=True, env=env, capture_output=True, text=True, check=False).stdout

    def _start(
        self, command: str, folder: Path, streams: Streams, env: Mapping[str, str], tree: ProcessTree
    ) -> "subprocess.Popen[bytes]":
        if self._is_worktree(folder):
            # A kill or a fault may come before the pid is noted. The mark finds the command all the same.
            note_command(folder, tree)
        child = _spawn(command, folder, streams, env)
        tree.lead(leader := psutil.Process(child.pid))
        if self._is_worktree(folder):
            with suppress(OSError):
                note_command(folder, tree, leader)
        return child

    def _until_over(self, over: threading.Event, tree: ProcessTree, streams: Streams, watch: Watch) -> str | None:
        """None if the command ended by itself."""
        began = heard = time.monotonic()
        printed = 0
        while not over.wait(_GLANCE_SECONDS):
            if self.stopped:
                return ""
            tree.look()
            now = time.monotonic()
            with suppress(OSError):
                if (size := sum(path.stat().st_size for path in streams.printed)) != printed:
                    printed, heard = size, now
                if watch():
                    return ""
            if now - began >= self.timeout:
                return f"after {self.timeout:g} s"
            if now - heard >= self.idle:
                return f"after {self.idle:g} s with no output"
        return None

    def _is_worktree(self, folder: Path) -> bool:
        return folder != self.secrets.checkout

    def _variables(self, purpose: Purpose, folder: Path, given: Mapping[str, str], tree: ProcessTree) -> dict[str, str]:
        withheld = () if purpose == "agent" else self.secrets.agent_keys()
        own = worktree_variables(self.secrets.checkout, folder) if self._is_worktree(folder) else {}
        # Some agents trust $PWD over the real working directory. The ceiling keeps git from finding
        # a repository above this one, such as a home folder's, if the command deletes `.git`.
        place = {"PWD": str(folder), "GIT_CEILING_DIRECTORIES": str(folder.parent)}
        # Without it, test runners watch for changes and installers ask questions.
        unattended = {"CI": "true"} if purpose in ("check", "setup") else {}
        return {**unattended, **inherited(withheld), **own, **given, **place, tree.mark: "1"}


def _spawn(command: str, folder: Path, streams: Streams, env: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    streams.output.parent.mkdir(parents=True, exist_ok=True)
    if streams.status:
        report = f"echo $? 2>/dev/null 1<>{shlex.quote(str(streams.status))} || :"
        command = f"trap {shlex.quote(report)} EXIT; {command}"
    with ExitStack() as files:
        return subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env=env,
            stdin=files.enter_context(streams.input.open("rb")),
            stdout=files.enter_context(streams.output.open("wb")),
            stderr=files.enter_context(streams.errors.open("wb")) if streams.errors else subprocess.STDOUT,
            start_new_session=True,
        )
