"""A git that stays, and answers one request after another."""

import os
import threading
import weakref
from collections.abc import Callable
from typing import IO, TypeVar

from orchestrator.repo.git import Git, GitError, Result

_Answer = TypeVar("_Answer")


class Dialogue:
    def __init__(self, git: Git, *args: str) -> None:
        self._git, self._args, self._lock = git, args, threading.Lock()
        self._is_answering = False
        self._begin()

    def ask(self, request: bytes, read: Callable[[IO[bytes]], _Answer]) -> _Answer:
        """`read` takes the whole answer, or raises EOFError."""
        with self._lock:
            # After Ctrl-C, what is left of the last answer would be taken for the next.
            if self._is_answering:
                self._process.kill()
                self._begin()
            process, self._is_answering = self._process, True
            assert process.stdin and process.stdout and process.stderr
            try:
                process.stdin.write(request)
                process.stdin.flush()
                answer = read(process.stdout)
            except (EOFError, BrokenPipeError):
                raise GitError(self._args[0], Result(1, "", os.fsdecode(process.stderr.read()))) from None
            self._is_answering = False
            return answer

    def _begin(self) -> None:
        self._process = self._git.open(*self._args)
        weakref.finalize(self, self._process.communicate)
