"""Stands in on PATH for a tool that can only be asked for its cases on its command line.

The stand-in starts the real tool, keeps a log, and passes on its output and its exit code. This part runs in a
Python with no site packages.
"""

import os
import shlex
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from orchestrator.runners import Asking

_NOT_FOUND = 127


class Relay(NamedTuple):
    program: str
    arguments: list[str]
    logs: Path
    past_failures: bool

    def step_aside(self) -> NoReturn:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execvp(self.program, [self.program, *self.arguments])

    def run(self, arguments: Sequence[str], hear: Callable[[bytes], tuple[bytes, bytes]]) -> NoReturn:
        """`hear` takes a line, and gives what to print in its place and what to log."""
        import selectors
        import subprocess

        self.logs.mkdir(exist_ok=True)
        # One pipe keeps the order of the lines, where both streams go to one place.
        errors = subprocess.STDOUT if os.path.sameopenfile(1, 2) else subprocess.PIPE
        child = subprocess.Popen([self.program, *arguments], stdout=subprocess.PIPE, stderr=errors, close_fds=False)
        signal.signal(signal.SIGTERM, lambda number, _: child.send_signal(number))
        log = self.logs / f"{time.time_ns()}-{os.getpid()}.{self.program}"
        with log.open("wb") as kept, selectors.DefaultSelector() as pipes:
            for stream, pipe in ((2, child.stderr), (1, child.stdout)):
                if pipe:
                    pipes.register(pipe, selectors.EVENT_READ, (stream, bytearray()))
            # A server that a test leaves running holds the pipes open.
            while pipes.get_map() and ((is_running := child.poll() is None) or pipes.select(0)):
                for key, _ in pipes.select(0.2 * is_running):
                    stream, rest = key.data
                    rest += (chunk := os.read(key.fd, 1 << 16))
                    end = rest.rfind(b"\n") + 1 if chunk else len(rest)
                    heard = [hear(line) for line in bytes(rest[:end]).splitlines(keepends=True)]
                    del rest[:end]
                    _write(stream, b"".join(shown for shown, _ in heard))
                    kept.writelines(logged for _, logged in heard)
                    if not chunk:
                        pipes.unregister(key.fileobj)
        code = child.wait()
        sys.exit(code if code >= 0 else 128 - code)


def stand_in(asking: Asking, program: str) -> dict[str, str]:
    """The runner's module is named as its program, and has a function `relay` that takes a `Relay`."""
    start = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); from {__name__} import main; main()"
    python = [sys.executable, "-I", "-S", "-c", start, program, str(asking.logs), "1" * asking.past_failures]
    return on_path(asking, program, f'exec {shlex.join(python)} "$@"')


def on_path(asking: Asking, program: str, script: str) -> dict[str, str]:
    """`script` runs with PATH as it would have been, so what a test starts is not taken for the suite."""
    (folder := asking.logs.with_name(f"bin-{program}")).mkdir(exist_ok=True)
    (folder / program).write_text(
        f"#!/bin/sh\nown={shlex.quote(f':{folder}:')} PATH=:$PATH:\n"
        'while case $PATH in *"$own"*) ;; *) false;; esac; do PATH=${PATH%%"$own"*}:${PATH#*"$own"}; done\n'
        "PATH=${PATH#:}; PATH=${PATH%:}\n"
        f'command -v {program} >/dev/null || {{ echo "{program}: not found" >&2; exit {_NOT_FOUND}; }}\n{script}\n'
    )
    (folder / program).chmod(0o755)
    # PATH has no way to quote its separator.
    return {} if os.pathsep in str(folder) else {"PATH": str(folder)}


def main() -> None:
    from importlib import import_module

    program, logs, past_failures, *arguments = sys.argv[1:]
    import_module(f"{__package__}.{program}").relay(Relay(program, arguments, Path(logs), bool(past_failures)))


def _write(stream: int, content: bytes) -> None:
    try:
        while content:
            content = content[os.write(stream, content) :]
    except BrokenPipeError:
        # The reader has had enough, but the log is still wanted.
        return
