"""Confines a command to its worktree: with bubblewrap, or with a tool of the user's."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from orchestrator.errors import Paused
from orchestrator.process.environment import own_target
from orchestrator.settings import FILE, Confinement

Purpose = Literal["agent", "check", "setup", "hook", "other"]

_PRIVATE = ("/tmp", "/var/tmp", "/run")
"""They start empty, which also puts the sockets of the SSH and GPG agents, of Docker and of D-Bus out of reach."""
_CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker"),
    *(".netrc", ".git-credentials", ".pypirc", ".password-store"),
    *(".config/gcloud", ".config/gh", ".config/glab-cli", ".config/hub", ".config/git/credentials", ".config/op"),
    *(".local/share/keyrings", ".cargo/credentials", ".cargo/credentials.toml", ".terraform.d", ".vault-token"),
)
_CREDENTIAL_VARIABLES = re.compile(r"SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|GITLAB_TOKEN|DBUS_SESSION_BUS_ADDRESS")
_CLOUD_VARIABLES = re.compile(r"AWS_(?:ACCESS|SECRET|SESSION).*|AZURE_CLIENT.*|GOOGLE_APPLICATION_CREDENTIALS")
"""An agent's model may be served by one of these."""
_LOGINS = {
    "claude": ("$CLAUDE_CONFIG_DIR", ".claude", ".claude.json"),
    "codex": ("$CODEX_HOME", ".codex"),
    "gemini": (".gemini",),
    "opencode": (".local/share/opencode", ".local/state/opencode", ".config/opencode"),
    "copilot": (".copilot",),
    "aider": (".aider",),
}
_RUN_LATER = ("settings.json", "config.toml", "opencode.json", "hooks", "plugins", "plugin", "rules", "local", "bin")
"""In a client's folder, what it would run the next time that the user starts it."""
_CACHES = ("pip", "uv", "pypoetry", "go-build", "pnpm", "yarn", "node", "pre-commit", "opencode")
_HOME_CACHES = (
    *(".npm", ".local/share/pnpm/store", ".bun/install/cache"),
    *(".cargo/registry", ".cargo/git", "go/pkg/mod", ".m2/repository", ".gradle/caches"),
)
_READ_ONLY = re.compile(r"Read-only file system|EROFS")
_OFFLINE = re.compile(r"Network is unreachable|ENETUNREACH|EAI_AGAIN|failure in name resolution|Could not resolve host")


class Sandbox:
    def __init__(self, settings: Confinement, readable: Sequence[Path], cache: Path) -> None:
        """`readable` are the checkout, its git folder and the like. `cache` is the folder that holds phasegate's."""
        self._settings, self._readable, self._cache = settings, readable, cache

    def wrapped(self, purpose: Purpose, folder: Path, command: str, shared: Sequence[Path] = ()) -> str:
        """A shell command that runs `command` inside. It may write `shared` too."""
        return f"{self.prefix(purpose, folder, shared, command)} /bin/sh -c {shlex.quote(command)}"

    def prefix(self, purpose: Purpose, folder: Path, shared: Sequence[Path] = (), command: str = "") -> str:
        writable = [folder, *shared, *map(_in_home, self._settings.write)]
        if self._settings.command:
            variables = {"PHASEGATE_PURPOSE": purpose, "PHASEGATE_WRITABLE": os.pathsep.join(map(str, writable))}
            script = f'{self._settings.command} "$@"'
            return shlex.join(["env", *map("=".join, variables.items()), "/bin/sh", "-c", script, "sh"])
        if not (program := shutil.which("bwrap")):
            raise self.cannot_start("there is no program `bwrap`")
        own_target(folder).mkdir(parents=True, exist_ok=True)
        options = [*self._isolation(purpose), *self._files(purpose, folder, command, [*writable, own_target(folder)])]
        return shlex.join([program, *options, "--chdir", str(folder), "--"])

    def cannot_start(self, why: str) -> Paused:
        hint = f"Correct `sandbox.command` in {FILE}."
        if not self._settings.command:
            hint = (
                "Install bubblewrap, as with `apt install bubblewrap`, and let it make user namespaces. "
                f"On macOS or in a container, name a tool of your own as `sandbox.command` in {FILE}."
            )
        return Paused("no-sandbox", f"a sandbox was asked for, and cannot start: {why}", hint=hint)

    def explained(self, purpose: Purpose, output: str) -> str:
        """What a failed command printed, with the setting that would allow what it was refused."""
        if _READ_ONLY.search(output):
            return f"{output}\nphasegate: the sandbox refused a write. To allow it, add the path to `sandbox.write`"
        if _OFFLINE.search(output) and not self._has_network(purpose):
            return f"{output}\nphasegate: the sandbox has no network. To give it one, set `sandbox.network: true`"
        return output

    def _has_network(self, purpose: Purpose) -> bool:
        return purpose in ("agent", "setup") or self._settings.network

    def _isolation(self, purpose: Purpose) -> Iterator[str]:
        # Root could otherwise mount anything again, and any process reach the host's files through /proc.
        yield from ("--cap-drop", "ALL", "--unshare-pid", "--unshare-ipc")
        yield from () if self._has_network(purpose) else ("--unshare-net",)
        yield from ("--setenv", "TMPDIR", "/tmp", "--setenv", "PHASEGATE_SANDBOX", "1")
        for name in os.environ:
            if _CREDENTIAL_VARIABLES.fullmatch(name) or (purpose != "agent" and _CLOUD_VARIABLES.fullmatch(name)):
                yield from ("--unsetenv", name)

    def _files(self, purpose: Purpose, folder: Path, command: str, writable: Sequence[Path]) -> Iterator[str]:
        """Each mount lies over those before it."""
        yield from ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
        private = [Path(path).resolve() for path in _PRIVATE if Path(path).is_dir()]
        yield from (word for path in private for word in ("--tmpfs", str(path)))
        private.append(Path("/dev"))
        programs = (Path(entry) for entry in os.get_exec_path() if Path(entry).is_absolute())
        needed = [Path.home(), Path(sys.prefix), Path(__file__).parents[2], Path("/etc/resolv.conf"), *programs]
        # A script that the command names has to be there, wherever it is kept.
        needed += (Path(word) for word in re.findall(r"/[\w./+-]+", command) if os.path.isfile(word))  # noqa: PTH113
        hidden = (path for path in (*needed, *self._readable) if set(path.resolve().parents).intersection(private))
        yield from _mounts("--ro-bind", hidden)
        # This hides the other worktrees. A tool that has no cache yet gets one for the time of the command.
        yield from ("--tmpfs", str(self._cache.parent.resolve()))
        caches = [path for path in self._cache.parent.iterdir() if path != self._cache]
        yield from _mounts("--ro-bind", [*caches, *self._readable])
        yield from _mounts("--bind", [*(path for path in caches if path.name in _CACHES), *map(_in_home, _HOME_CACHES)])
        if not _in_home(".npm").exists():
            yield from ("--setenv", "npm_config_cache", "/tmp/npm")
        own = [name for name in _LOGINS if purpose == "agent" and re.search(rf"\b{name}\b", command)]
        for name in own:
            yield from _login(name)
        yield from _mounts("--ro-bind", map(_in_home, self._settings.read))
        yield from _mounts("--bind", writable)
        others = (path for name, paths in _LOGINS.items() if name not in own for path in paths)
        secret = [*map(_in_home, (*_CREDENTIALS, *others, *self._settings.hide)), *_agent_sockets()]
        shown = set(map(_in_home, (*self._settings.read, *self._settings.write)))
        for path in (path.resolve() for path in secret if path not in shown and path.exists()):
            yield from ("--tmpfs", str(path)) if path.is_dir() else ("--ro-bind", os.devnull, str(path))
        if purpose == "hook":
            # Git is still running outside, and has hooks to start after this one.
            yield from _mounts("--bind", [folder / ".git"])
            yield from _mounts("--ro-bind", [folder / ".git/hooks", folder / ".git/config"])


def _login(client: str) -> Iterator[str]:
    paths = [_in_home(path) for path in _LOGINS[client] if path[0] != "$" or path[1:] in os.environ]
    for path in (path for path in paths if not path.suffix):
        path.mkdir(parents=True, exist_ok=True)
    yield from _mounts("--bind", paths)
    yield from _mounts("--ro-bind", (path / name for path in paths for name in _RUN_LATER))


def _agent_sockets() -> list[Path]:
    return [Path(os.environ[name]) for name in ("SSH_AUTH_SOCK", "GNUPGHOME") if os.environ.get(name)]


def _mounts(option: str, paths: Iterable[Path]) -> Iterator[str]:
    for path in dict.fromkeys(path.resolve() for path in paths if path.exists()):
        yield from (option, str(path), str(path))


def _in_home(path: str) -> Path:
    return Path.home() / Path(os.path.expandvars(path)).expanduser()
