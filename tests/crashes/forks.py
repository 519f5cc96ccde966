"""Strikes as `blows.strike` does, without starting Python, importing and compiling templates for every blow.

The server runs no command itself, so each fork of it begins with no state. A fork that ends unharmed tells it what it
had to import and compile.
"""

import atexit
import gc
import importlib
import json
import marshal
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import compiled
from tests.crashes import doomed

# GitPython runs git as it is imported, and those are points to strike at like any other.
_IMPORTED_ANEW = ("git",)


class Forks:
    def __init__(self):
        self._server = subprocess.Popen(
            [sys.executable, "-m", __name__],
            cwd=Path(__file__).parents[2],
            env={name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ} | {"LC_CTYPE": "C.UTF-8"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def strike(self, project, point, blow, *args, **env):
        """Gives the exit code, the output and the errors."""
        request = json.dumps([str(project.root), os.environ | env, point, blow, args])
        self._server.stdin.write(f"{request}\n")
        self._server.stdin.flush()
        return json.loads(self._server.stdout.readline())

    def close(self):
        self._server.communicate()


def serve():
    """Returns only in a fork, with its request."""
    while line := sys.stdin.readline():
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err, tempfile.TemporaryFile() as lesson:
            gc.freeze()
            if not (child := os.fork()):
                os.setsid()
                for number, file in enumerate([os.open(os.devnull, os.O_RDONLY), out.fileno(), err.fileno()]):
                    os.dup2(file, number)
                atexit.register(teach, os.dup(lesson.fileno()))
                return json.loads(line)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if not code:
                learn(*marshal.loads(content(lesson)))
            sys.stdout.write(json.dumps([code, content(out).decode(), content(err).decode()]) + "\n")
            sys.stdout.flush()
    sys.exit()


def content(file):
    file.seek(0)
    return file.read()


def teach(file):
    modules = [spec.name for module in [*sys.modules.values()] if (spec := getattr(module, "__spec__", None))]
    os.write(file, marshal.dumps((modules, compiled.CODE)))


def learn(modules, code):
    compiled.CODE.update(code)
    for name in modules:
        if name not in sys.modules and name.partition(".")[0] not in _IMPORTED_ANEW:
            importlib.import_module(name)


if __name__ == "__main__":
    compiled.keep_compiled_templates()
    folder, env, point, blow, args = serve()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.argv[1:] = args
    doomed.run(point, blow)
