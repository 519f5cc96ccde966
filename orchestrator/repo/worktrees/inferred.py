"""The set-up of a project that names none: its own package manager, run only where the checkout's copy will not do."""

import os
import shlex
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from posixpath import basename, dirname, join
from typing import NamedTuple

from orchestrator.journal.evidence import Change
from orchestrator.process.environment import LAYER, VENV_MARKER, worktree_variables
from orchestrator.process.launcher import Launcher
from orchestrator.repo.git import Git
from orchestrator.repo.repository import Repository
from orchestrator.repo.worktrees.setup import Setup, SetupFailed
from orchestrator.repo.worktrees.sources import NODE_MODULES, Sources
from orchestrator.runners.installers import (
    INSTALLERS,
    MANIFESTS,
    REQUIREMENTS,
    Ecosystem,
    ecosystem_of,
    installer_of,
    needs_of,
)
from orchestrator.text import printable, sha256

_TEST_EXTRAS = ("dev", "test", "tests", "testing")
_PIP = "python -m pip install"


class Install(NamedTuple):
    folder: str
    ecosystem: Ecosystem
    command: str

    def __str__(self) -> str:
        return f"`{self.command}`" + (f" in {self.folder}" if self.folder else "")


class Installs:
    """Chooses for each tree. What fails is not tried again by this command."""

    def __init__(self, repo: Repository, sources: Sources, plain: Setup) -> None:
        self._repo, self._sources, self._plain = repo, sources, plain
        self.since = "HEAD"
        """The commit for which the checkout's own dependencies are taken to be installed."""
        self.faults: dict[str, SetupFailed] = {}
        self._told: set[Install] = set()

    def needed(self, tree: str) -> dict[Install, str]:
        """Each with its reason."""
        reasons = {("", kind): "your checkout has none installed" for kind in self._not_installed(tree)}
        since = self._repo.objects.id(self.since) or tree
        for path in changed_needs(self._repo, self._repo.changes(since, tree)):
            lock, kind = lock_for(self._repo, tree, path), ecosystem_of(path)
            # With no lock file, one that is further in is more likely a sample or a fixture.
            if kind and (lock or path.count("/") <= 1):
                reasons.setdefault((dirname(lock or path), kind), f"{printable(path)} has changed")
        installs = ((self._install(tree, folder, kind), why) for (folder, kind), why in reasons.items())
        return {install: why for install, why in installs if install.command}

    def described(self, tree: str) -> list[str]:
        """What runs now, and what would if the dependencies were changed."""
        needed, names = self.needed(tree), self._repo.objects.tree(self._repo.tree_of(tree))
        kinds = sorted({kind for name in names if name not in INSTALLERS and (kind := ecosystem_of(name))})
        later = (
            install for kind in kinds if (install := self._install(tree, "", kind)).command and install not in needed
        )
        return [
            *(f"{install}, since {why}" for install, why in needed.items()),
            *(f"{install}, if a task changes the dependencies" for install in later),
        ]

    def setup_for(self, tree: str) -> "InferredSetup | None":
        if not (needed := self.needed(tree)):
            return None
        for install in needed.keys() - self._told:
            self._plain.announce(f"{needed[install]}, so worktrees get their dependencies from {install}")
        self._told.update(needed)
        blobs = self._repo.objects.blob
        paths = (path for path in self._repo.paths(tree) if ecosystem_of(path))
        key = sha256(ascii([*needed, *((path, needs_of(path, blobs(f"{tree}:{path}"))) for path in paths)]).encode())
        return InferredSetup(**vars(self._plain), installs=tuple(needed), key=key, faults=self.faults)

    def _not_installed(self, tree: str) -> Iterator[Ecosystem]:
        names, objects = self._repo.objects.tree(self._repo.tree_of(tree)), self._repo.objects
        kinds = {ecosystem_of(name) for name in names if name not in INSTALLERS and self._has_needs(tree, name)}
        if (
            "node" in kinds
            and NODE_MODULES not in self._sources.environments
            and not objects.id(f"{tree}:{NODE_MODULES}")
        ):
            yield "node"
        if "python" in kinds and all(basename(path) == NODE_MODULES for path in self._sources.environments):
            is_locked = any(name in names for name in ("uv.lock", "poetry.lock"))
            has_list = any(map(REQUIREMENTS.fullmatch, names))
            if not os.environ.get("VIRTUAL_ENV") if is_locked else has_list and not self._sources.outside:
                yield "python"

    def _has_needs(self, tree: str, path: str) -> bool:
        return bool(ecosystem_of(path) and needs_of(path, self._repo.objects.blob(f"{tree}:{path}")))

    def _install(self, tree: str, folder: str, kind: Ecosystem) -> Install:
        blob, names = self._repo.objects.blob, self._repo.objects.tree(f"{tree}:{folder}")
        lock = next((name for name, each in INSTALLERS.items() if name in names and each.ecosystem == kind), None)
        extras = _test_extras(blob(f"{tree}:{join(folder, 'pyproject.toml')}")) if kind == "python" else []
        if lock:
            command = installer_of(lock, blob(f"{tree}:{join(folder, lock)}")).install
            flag = "--extra" if lock == "uv.lock" else "--extras"
            command += "".join(f" {flag} {extra}" for extra in extras if command)
        elif kind == "node":
            command = "npm install --no-package-lock --no-audit --no-fund" * ("package.json" in names)
        elif lists := sorted(filter(REQUIREMENTS.fullmatch, names)):
            command = " -r ".join([_PIP, *lists])
        else:
            project = shlex.quote(f".[{','.join(extras)}]" if extras else ".")
            command = f"{_PIP} -e {project}" * ("pyproject.toml" in names)
        return Install(folder, kind, command)


@dataclass(frozen=True, kw_only=True)
class InferredSetup(Setup):
    installs: tuple[Install, ...]
    key: str
    faults: dict[str, SetupFailed]

    def digest(self, git: Git) -> str:
        return self.key

    def known_fault(self) -> SetupFailed | None:
        return self.faults.get(self.key)

    def run(self, folder: Path) -> None:
        for install in self.installs:
            script, env = (
                _in_own_venv(install, folder, self.launcher) if install.ecosystem == "python" else (install.command, {})
            )
            hint = "Mend that, or say how to install with `setup` in phasegate.yaml. To try it: phasegate doctor"
            try:
                self.execute(f"cd ./{shlex.quote(install.folder)} && {script}", folder, str(install), hint, env)
            except SetupFailed as failed:
                if not self.launcher.stopped:
                    self.faults[self.key] = failed
                raise


def changed_needs(repo: Repository, changes: Iterable[Change]) -> list[str]:
    """The manifests and lock files whose dependencies have changed."""
    files = (change for change in changes if change.new and ecosystem_of(change.path) in MANIFESTS.values())
    blob = repo.objects.blob
    return [each.path for each in files if needs_of(each.path, blob(each.old)) != needs_of(each.path, blob(each.new))]


def lock_for(repo: Repository, tree: str, path: str) -> str | None:
    """The nearest, since one lock file serves a whole workspace."""
    names = [name for name, each in INSTALLERS.items() if each.ecosystem == ecosystem_of(path)]
    locks = (str(folder / name) for folder in PurePosixPath(path).parents for name in names)
    return next((lock for lock in locks if repo.objects.id(f"{tree}:{lock}")), None)


def _test_extras(pyproject: bytes | None) -> list[str]:
    with suppress(ValueError, KeyError, TypeError):
        extras = tomllib.loads((pyproject or b"").decode("utf-8-sig"))["project"]["optional-dependencies"]
        return [name for name in _TEST_EXTRAS if name in extras]
    return []


def _in_own_venv(install: Install, worktree: Path, launcher: Launcher) -> tuple[str, dict[str, str]]:
    """Left to themselves, these tools would install into whichever environment is active, such as conda's."""
    variables, folder = worktree_variables(launcher.secrets.checkout, worktree), worktree / install.folder
    is_pip, script = install.command.startswith(_PIP), install.command
    shared = (
        [Path(variables.get("VIRTUAL_ENV", "")), *[worktree / LAYER] * is_pip] if is_pip or not install.folder else []
    )
    venvs = (each for each in [folder / ".venv", folder / "venv", *shared] if each.is_relative_to(worktree))
    venv = next((each for each in venvs if (each / VENV_MARKER).is_file()), None)
    if venv and is_pip:
        script = f"{{ python -m pip --version || python -m ensurepip; }} && {script}"
    elif not venv and not script.startswith("uv "):
        # A list of requirements often leaves out the test runner, which the machine's Python has.
        script = f"python3 -m venv {'--system-site-packages ' * is_pip}.venv && {script}"
    own = venv or folder / ".venv"
    path = os.pathsep.join([str(own / "bin"), variables["PATH"]])
    return script, {"VIRTUAL_ENV": str(own), "UV_PROJECT_ENVIRONMENT": str(own), "PATH": path}
