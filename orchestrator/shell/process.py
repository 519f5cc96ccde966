"""Runs one shell command to its end, and leaves nothing of it running.

Input and output are files, not pipes: memory stays flat, and a child that keeps stdout open holds up nothing.
"""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

NOT_FOUND = 127
_GRACE_SECONDS = 3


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
    timed_out: bool


class Shell:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.stopped = False
        self._lock = threading.Lock()
        self._live: set[psutil.Process] = set()

    def run(self, command: str, folder: Path, streams: Streams, env: Mapping[str, str]) -> Finished:
        began = time.monotonic()
        with self._lock:
            if self.stopped:
                return Finished(-signal.SIGTERM, 0, timed_out=False)
            child = _spawn(command, folder, streams, env)
            process = psutil.Process(child.pid)
            self._live.add(process)
        _pid_file(folder).write_text(f"{child.pid} {process.create_time()}")
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            _end_tree(process)

        timer = threading.Timer(self.timeout, expire)
        timer.start()
        try:
            child.wait()
        finally:
            timer.cancel()
            timer.join()
            with self._lock:
                self._live.discard(process)
            if child.poll() is None:
                _end_tree(process)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            _pid_file(folder).unlink(missing_ok=True)
        return Finished(child.wait(), round(time.monotonic() - began, 2), expired.is_set())

    def stop(self) -> None:
        """End every command that is running, and start no more."""
        with self._lock:
            self.stopped = True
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
