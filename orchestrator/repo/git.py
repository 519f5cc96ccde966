"""The one door to git."""

import os
import subprocess
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from orchestrator.errors import InputError, Paused

_IN_UTF_8 = ("-c", "i18n.logOutputEncoding=UTF-8")

# Housekeeping is not the user's doing, so it runs none of their hooks. A path is never a pattern.
_HOUSEKEEPING = (
    *("--literal-pathspecs", "-c", f"core.hooksPath={os.devnull}", *_IN_UTF_8),
    # It would refuse our own files, and an agent's, for their line ends.
    *("-c", "core.safecrlf=false"),
    # A reftable has one lock for all refs, which git would wait only 100 ms for.
    *("-c", "reftable.lockTimeout=5000"),
)

# What git hands to a hook. Left in place, it would aim every command at the repository of that hook.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")

_FALSE = "PHASEGATE_FALSE"

Setting = tuple[str, str | None]
"""A key of git's config, and its value if it has one."""


class Result(NamedTuple):
    code: int
    out: str
    err: str


class GitError(Paused):
    def __init__(self, command: str, result: Result) -> None:
        message = f"git {command} failed: {(result.err or result.out).strip()}"
        super().__init__("git-failed", message, hint="Clear what git complains of, then run the same command again.")


def prepare_environment() -> None:
    if not any(os.access(Path(folder, "git"), os.X_OK) for folder in os.get_exec_path()):
        raise InputError("no-git", "git was not found", hint="Install git, and put it on PATH.")
    for name in _INHERITED:
        os.environ.pop(name, None)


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
            if (found := Git(self._folder).ask("config", "--list", "-z", "--show-scope")).code:
                raise GitError("config", found)
            fields = split(found.out)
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
    def __init__(
        self, folder: Path, *, git_dir: Path | None = None, index: Path | None = None, config: Config | None = None
    ) -> None:
        """`config` is that of another `Git`, where it is the same, and saves asking for it again."""
        self.config = config or Config(folder)
        self._env = {"GIT_INDEX_FILE": str(index)} if index else {}
        self._prefix = ["git", "-C", str(folder), *([f"--git-dir={git_dir}"] if git_dir else [])]

    def run(self, *args: str, stdin: str = "") -> str:
        result = self.try_run(*args, stdin=stdin)
        if result.code:
            raise GitError(args[0], result)
        return result.out.removesuffix("\n")

    def try_run(
        self,
        *args: str,
        stdin: str = "",
        options: Iterable[str] = _HOUSEKEEPING,
        env: Mapping[str, str] = {},
        timeout: float | None = None,
        hookless: bool = False,
    ) -> Result:
        """`timeout` is for a command that runs hooks. One that outlasts it exits 1, as if a hook had refused."""
        if (hookless or options is _HOUSEKEEPING) and (hooks := self.config.hooks()):
            # `core.hooksPath` does not stop these. Unlike `-c`, this takes a name that has an equals sign.
            options = [*options, *(f"--config-env=hook.{name}.enabled={_FALSE}" for name in hooks)]
            env = {**env, _FALSE: "false"}
        command = [*self._prefix, *options, *args]
        if timeout is None:
            handle = self._start(command, env)
            return _finish(handle.proc, stdin)
        import psutil

        from orchestrator.shell.environment import agent_keys
        from orchestrator.shell.family import Family

        family, keyless = Family(), [word for name in agent_keys() for word in ("-u", name)]
        handle = self._start(["env", *keyless, *command] if keyless else command, {**env, family.mark: "1"})
        try:
            return _finish(handle.proc, stdin, timeout)
        except subprocess.TimeoutExpired as expired:
            return Result(1, "", f"{os.fsdecode(expired.stderr or b'')}\ngit {args[0]} was stopped after {timeout:g} s")
        finally:
            # After a commit that ends by itself, what it leaves running may be the signer's agent.
            if handle.proc.poll() is None:
                family.lead(psutil.Process(handle.proc.pid))
                family.end()
                handle.proc.wait()

    def _start(self, command: list[str], env: Mapping[str, str]) -> Any:
        """GitPython's handle, which ends the process once it is dropped."""
        import git

        # GitPython sets the C locale, which the user's hooks would inherit.
        env = {name: os.environ.get(name, "") for name in ("LC_ALL", "LANGUAGE")} | self._env | dict(env)
        return git.Git().execute(command, istream=subprocess.PIPE, as_process=True, env=env)

    def ask(self, *args: str) -> Result:
        """A read-only question. Importing GitPython would take longer than all of `status` does."""
        return _finish(self.open(*args), "")

    def open(self, *args: str) -> "subprocess.Popen[bytes]":
        pipe, command = subprocess.PIPE, [*self._prefix, *_IN_UTF_8, *args]
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)


def _finish(process: "subprocess.Popen[bytes]", stdin: str, timeout: float | None = None) -> Result:
    out, err = process.communicate(os.fsencode(stdin), timeout)
    return Result(process.returncode, os.fsdecode(out), os.fsdecode(err))
