"""The one door to git."""

import os
import re
import subprocess
import threading
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from orchestrator.errors import InputError, Paused
from orchestrator.process.environment import inherited, withheld

if TYPE_CHECKING:
    from orchestrator.process.launcher import Launcher


_IN_UTF_8 = ("-c", "i18n.logOutputEncoding=UTF-8")

# A path is never a pattern.
_HOUSEKEEPING = (
    *("--literal-pathspecs", *_IN_UTF_8),
    # It would refuse our own files, and an agent's, for their line ends.
    *("-c", "core.safecrlf=false"),
    # A reftable has one lock for all refs, which git would wait only 100 ms for.
    *("-c", "reftable.lockTimeout=5000"),
)

# What git hands to a hook. Left in place, it would aim every command at the repository of that hook.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")

_OLDEST = (2, 36)
NEWER_GIT = "Install git {}.{} or later.".format(*_OLDEST)

_FALSE = "PHASEGATE_FALSE"

Setting = tuple[str, str | None]
"""A key of git's config, and its value if it has one."""

_Answer = TypeVar("_Answer")


class GitResult(NamedTuple):
    code: int
    out: str
    err: str

    def output(self, command: str) -> str:
        """The one place where git's failure becomes an error of ours."""
        if self.code:
            raise GitError(command, self)
        return self.out


class GitError(Paused):
    def __init__(self, command: str, result: GitResult) -> None:
        message = f"git {command} failed: {(result.err or result.out).strip()}"
        super().__init__("git-failed", message, hint="Clear what git complains of, then run the same command again.")


def prepare_environment() -> None:
    if not any(os.access(Path(folder, "git"), os.X_OK) for folder in os.get_exec_path()):
        raise InputError("no-git", "git was not found", hint="Install git, and put it on PATH.")
    for name in _INHERITED:
        os.environ.pop(name, None)


def why_too_old(git: "Git") -> str | None:
    version = git.ask("version").out.strip()
    return None if tuple(map(int, re.findall(r"\d+", version))) >= _OLDEST else f"{version} is too old"


def split(output: str) -> list[str]:
    """The fields of `-z` output."""
    return output.split("\0")[:-1]


def join(fields: Iterable[str]) -> str:
    return "".join(f"{field}\0" for field in fields)


class Config:
    """Git's settings in one folder. They are read once, and again when one of the `watched` files has changed."""

    def __init__(self, folder: Path, *watched: Path) -> None:
        self._folder, self._watched = folder, watched
        self._read: tuple[list[int], list[tuple[str, Setting]]] | None = None

    def entries(self) -> list[tuple[str, Setting]]:
        """Each with its scope, in git's order."""
        times = [file.stat().st_mtime_ns for file in self._watched if file.exists()]
        if not self._read or self._read[0] != times:
            fields = split(Git(self._folder).ask("config", "--list", "-z", "--show-scope").output("config"))
            parts = (entry.partition("\n") for entry in fields[1::2])
            settings = [(key, value if has_value else None) for key, has_value, value in parts]
            self._read = times, list(zip(fields[::2], settings, strict=True))
        return self._read[1]

    def hooks(self, events: Collection[str] = ()) -> list[str]:
        """The names of the hooks that are set here and not in files, as git 2.54 allows. By default, all."""
        return [
            key.removeprefix("hook.").removesuffix(".event")
            for _, (key, value) in self.entries()
            if key.startswith("hook.") and key.endswith(".event") and (not events or value in events)
        ]


class Git:
    """Every command that may write goes through GitPython. A question does not, since importing GitPython would take
    longer than all of `status` does.
    """

    def __init__(
        self, folder: Path, *, git_dir: Path | None = None, index: Path | None = None, config: Config | None = None
    ) -> None:
        """`config` is that of another `Git`, where it is the same, and saves asking for it again."""
        self.config = config or Config(folder)
        self._folder = folder
        self._env = {"GIT_INDEX_FILE": str(index)} if index else {}
        # GitPython would run in our own folder if this one were gone.
        self._prefix = ["git", "-C", str(folder), *([f"--git-dir={git_dir}"] if git_dir else [])]

    def run(self, *args: str, stdin: str = "") -> str:
        return self.try_run(*args, stdin=stdin).output(args[0]).removesuffix("\n")

    def try_run(
        self, *args: str, stdin: str = "", options: Iterable[str] = _HOUSEKEEPING, env: Mapping[str, str] = {}
    ) -> GitResult:
        """With none of the user's hooks."""
        handle = self._start([*options, *self._without_hooks(), *args], env, without=withheld())
        return _finish(handle.proc, stdin)

    def as_user(
        self, launcher: "Launcher", *args: str, stdin: str = "", env: Mapping[str, str] = {}, hooks: bool = True
    ) -> GitResult:
        """As if by hand, and within the launcher's time limit."""
        handles = []

        def start(variables: Mapping[str, str]) -> "subprocess.Popen[bytes]":
            words = args if hooks else [*self._without_hooks(), *args]
            handles.append(self._start(words, {**variables, **env}, without=os.environ.keys() - variables.keys()))
            return cast("subprocess.Popen[bytes]", handles[0].proc)

        done = launcher.run_hooks(self._folder, start, os.fsencode(stdin))
        return GitResult(done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))

    def _without_hooks(self) -> list[str]:
        # `core.hooksPath` does not stop those in the config. Unlike `-c`, this takes a name that has an equals sign.
        named = (f"--config-env=hook.{name}.enabled={_FALSE}" for name in self.config.hooks())
        return ["-c", f"core.hooksPath={os.devnull}", *named]

    def _start(self, words: Iterable[str], variables: Mapping[str, str], *, without: Iterable[str]) -> Any:
        """GitPython's handle, which ends the process once it is dropped."""
        import git

        # GitPython adds to our environment, where `env` can take away. It also sets the C locale, which the user's
        # hooks would inherit.
        unset = [word for name in without if name not in variables for word in ("-u", name)]
        command = [*(["env", *unset] if unset else []), *self._prefix, *words]
        locale = {name: os.environ.get(name, "") for name in ("LC_ALL", "LANGUAGE")}
        env = {**locale, **variables, **self._env, _FALSE: "false"}
        return git.Git(self._folder).execute(command, istream=subprocess.PIPE, as_process=True, env=env)

    def ask(self, *args: str, env: Mapping[str, str] = {}) -> GitResult:
        """A question, which changes nothing."""
        return _finish(self.open(*args, env=env), "")

    def open(self, *args: str, env: Mapping[str, str] = {}) -> "subprocess.Popen[bytes]":
        pipe, command = subprocess.PIPE, [*self._prefix, *_IN_UTF_8, *args]
        own = {**inherited(), **env} if env or withheld() else None
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=own, start_new_session=True)


def _finish(process: "subprocess.Popen[bytes]", stdin: str) -> GitResult:
    out, err = process.communicate(os.fsencode(stdin))
    return GitResult(process.returncode, os.fsdecode(out), os.fsdecode(err))


class BatchProcess:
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
                raise GitError(self._args[0], GitResult(1, "", os.fsdecode(process.stderr.read()))) from None
            self._is_answering = False
            return answer

    def _begin(self) -> None:
        self._process = self._git.open(*self._args)
        weakref.finalize(self, self._process.communicate)
