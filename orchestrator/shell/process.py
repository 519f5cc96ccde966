"""Runs one shell command to its end, and leaves nothing of it running.

Input and output are files, not pipes: memory stays flat, and a child that keeps stdout open holds up nothing.
"""

import math
import os
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from orchestrator.shell.environment import agent_keys, worktree_variables
from orchestrator.shell.family import Family
from orchestrator.shell.orphans import end_command, note_command

NOT_FOUND = 127
_GLANCE_SECONDS = 0.2


@dataclass(frozen=True)
class Streams:
    output: Path
    errors: Path | None = None
    """None sends errors to `output`."""
    input: Path = Path(os.devnull)
    status: Path | None = None
    """Where the command's own shell puts the exit code, so that it is known even if we are killed meanwhile."""


@dataclass(frozen=True)
class Finished:
    exit_code: int
    seconds: float
    expired: str = ""
    """Which time limit ended it, in words."""


Watch = Callable[[], bool]
"""Called a few times a second while a command runs. True ends the command."""

Environment = Callable[[Path], Mapping[str, str]]
"""What every command that runs in a folder is told."""


class Shell:
    def __init__(
        self, timeout: float, idle: float = math.inf, *, in_pool: bool = True, environment: Environment = lambda _: {}
    ) -> None:
        """`idle` is how long a command may print nothing. In the pool, its pid is noted beside its worktree."""
        self._in_pool = in_pool
        self.timeout = timeout
        self.environment = environment
        self._idle = idle
        self._stop = threading.Event()

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    def sleep(self, seconds: float) -> None:
        """`stop` cuts it short."""
        self._stop.wait(seconds)

    def run(
        self, command: str, folder: Path, streams: Streams, env: Mapping[str, str], watch: Watch = lambda: False
    ) -> Finished:
        if self.stopped:
            return Finished(-signal.SIGTERM, 0)
        began, family = time.monotonic(), Family([path for path in (streams.output, streams.errors) if path])
        over, expired = threading.Event(), []

        def guard() -> None:
            if (reason := self._until_over(over, family, streams, watch)) is not None:
                expired.append(reason)
                family.end()

        guardian = threading.Thread(target=guard)
        try:
            child = self._start(command, folder, streams, env, family)
            guardian.start()
            child.wait()
        finally:
            over.set()
            if guardian.is_alive():
                guardian.join()
            if self._in_pool:
                end_command(folder, family)
            else:
                family.end()
        return Finished(child.wait(), round(time.monotonic() - began, 2), "".join(expired))

    def _start(
        self, command: str, folder: Path, streams: Streams, env: Mapping[str, str], family: Family
    ) -> "subprocess.Popen[bytes]":
        if self._in_pool:
            # A kill or a fault may come before the pid is noted. The mark finds the command all the same.
            note_command(folder, family)
        child = _spawn(command, folder, streams, self._variables(folder, {**env, family.mark: "1"}))
        family.lead(leader := psutil.Process(child.pid))
        if self._in_pool:
            with suppress(OSError):
                note_command(folder, family, leader)
        return child

    def _until_over(self, over: threading.Event, family: Family, streams: Streams, watch: Watch) -> str | None:
        """None if the command ended by itself."""
        began = heard = time.monotonic()
        printed = 0
        while not over.wait(_GLANCE_SECONDS):
            if self.stopped:
                return ""
            family.look()
            now = time.monotonic()
            with suppress(OSError):
                if (size := sum(path.stat().st_size for path in (streams.output, streams.errors) if path)) != printed:
                    printed, heard = size, now
                if watch():
                    return ""
            if now - began >= self.timeout:
                return f"after {self.timeout:g} s"
            if now - heard >= self._idle:
                return f"after {self._idle:g} s with no output"
        return None

    def stop(self) -> None:
        """Have every command that is running ended, and start no more."""
        self._stop.set()

    def _variables(self, folder: Path, given: Mapping[str, str]) -> dict[str, str]:
        withheld = [] if "PHASEGATE_ROLE" in given else agent_keys()
        inherited = {name: value for name, value in os.environ.items() if name not in withheld}
        # Some agents trust $PWD over the real working directory. The ceiling keeps git from finding
        # a repository above this one, such as a home folder's, if the command deletes `.git`.
        place = {"PWD": str(folder), "GIT_CEILING_DIRECTORIES": str(folder.parent)}
        own = worktree_variables(folder) if self._in_pool else {}
        return {**inherited, **own, **self.environment(folder), **given, **place}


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
