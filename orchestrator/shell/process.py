"""Runs one shell command to its end, and leaves nothing of it running.

Input and output are files, not pipes: memory stays flat, and a child that keeps stdout open holds up nothing.
"""

import math
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

NOT_FOUND = 127
_GRACE_SECONDS = 3
_GLANCE_SECONDS = 0.2


@dataclass(frozen=True)
class Streams:
    output: Path
    errors: Path | None = None
    """None sends errors to `output`."""
    input: Path = Path(os.devnull)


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
        self._notes_pid = in_pool
        self.timeout = timeout
        self.environment = environment
        self._idle = idle
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._live: set[psutil.Process] = set()

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    def sleep(self, seconds: float) -> None:
        """`stop` cuts it short."""
        self._stop.wait(seconds)

    def run(
        self, command: str, folder: Path, streams: Streams, env: Mapping[str, str], watch: Watch = lambda: False
    ) -> Finished:
        began = time.monotonic()
        with self._lock:
            if self.stopped:
                return Finished(-signal.SIGTERM, 0)
            child = _spawn(command, folder, streams, {**self.environment(folder), **env})
            process = psutil.Process(child.pid)
            self._live.add(process)
        if self._notes_pid:
            _pid_file(folder).write_text(f"{child.pid} {process.create_time()}")
        over, expired = threading.Event(), []

        def guard() -> None:
            if (reason := self._until_over(over, streams, watch)) is not None:
                expired.append(reason)
                _end_tree(process)

        guardian = threading.Thread(target=guard)
        guardian.start()
        try:
            child.wait()
        finally:
            over.set()
            guardian.join()
            with self._lock:
                self._live.discard(process)
            if child.poll() is None:
                _end_tree(process)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            if self._notes_pid:
                _pid_file(folder).unlink(missing_ok=True)
        return Finished(child.wait(), round(time.monotonic() - began, 2), "".join(expired))

    def _until_over(self, over: threading.Event, streams: Streams, watch: Watch) -> str | None:
        """None if the command ended by itself."""
        began = heard = time.monotonic()
        printed = 0
        while not over.wait(_GLANCE_SECONDS):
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
        """End every command that is running, and start no more."""
        with self._lock:
            self._stop.set()
            _end_tree(*self._live)


def end_child(child: "subprocess.Popen[bytes]") -> None:
    """End a process of ours, and all that it started."""
    if child.poll() is None:
        _end_tree(psutil.Process(child.pid))
    child.wait()


def end_orphan(folder: Path) -> None:
    """End the command that a killed run left working in `folder`. Its start time proves that it is the same one."""
    with suppress(FileNotFoundError, ValueError, psutil.NoSuchProcess):
        pid, created = _pid_file(folder).read_text().split()
        process = psutil.Process(int(pid))
        if process.create_time() == float(created):
            _end_tree(process)
    _pid_file(folder).unlink(missing_ok=True)


def _pid_file(folder: Path) -> Path:
    return folder.with_suffix(".pid")


def _spawn(command: str, folder: Path, streams: Streams, env: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    streams.output.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as files:
        return subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            # Some agents trust $PWD over the real working directory. The ceiling keeps git from finding
            # a repository above this one, such as a home folder's, if the command deletes `.git`.
            env={**os.environ, **env, "PWD": str(folder), "GIT_CEILING_DIRECTORIES": str(folder.parent)},
            stdin=files.enter_context(streams.input.open("rb")),
            stdout=files.enter_context(streams.output.open("wb")),
            stderr=files.enter_context(streams.errors.open("wb")) if streams.errors else subprocess.STDOUT,
            start_new_session=True,
        )


def _end_tree(*roots: psutil.Process) -> None:
    # Agents start commands in process groups of their own, so list the family before its head is gone.
    family = list(roots)
    for root in roots:
        with suppress(psutil.Error):
            family += root.children(recursive=True)
    for signum in (signal.SIGTERM, signal.SIGKILL):
        for process in family:
            with suppress(psutil.Error):
                process.send_signal(signum)
        deadline = time.monotonic() + _GRACE_SECONDS
        while any(map(_is_alive, family)) and time.monotonic() < deadline:
            time.sleep(0.02)


def _is_alive(process: psutil.Process) -> bool:
    # psutil's own wait would reap our child, and take its exit code from the thread that waits for it.
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
