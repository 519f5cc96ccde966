"""Looks at all that a run needs. It calls no model, and changes nothing that git tracks."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from orchestrator.engine.actions.doctor.agents import agent_findings
from orchestrator.engine.actions.doctor.clean import old_attempts
from orchestrator.engine.actions.doctor.finding import Finding
from orchestrator.engine.progress import Listener
from orchestrator.engine.project import Project
from orchestrator.engine.worktrees import pool_for
from orchestrator.errors import PhasegateError
from orchestrator.repo.git import Git, prepare_environment, split
from orchestrator.repo.repository import SUBMODULE
from orchestrator.repo.supply.sources import INCLUDE
from orchestrator.settings import FILE
from orchestrator.text import count, listing

_OLDEST_GIT = (2, 36)


def examine(folder: Path, say: Listener) -> Iterator[Finding]:
    """It stops at a fault that leaves nothing else to look at."""
    yield from (found := list(_guarded("git", lambda: _git(folder))))
    if found[0].state == "fail":
        return
    try:
        project = Project(folder)
    except PhasegateError as error:
        yield Finding("repository" if error.code == "no-repository" else "settings", "fail", error.message, error.hint)
        return
    project.require_person("doctor")
    has_settings = (project.root / FILE).is_file()
    yield Finding("settings", "ok", f"{FILE} is valid" if has_settings else f"there is no {FILE}, and none is needed")
    yield from _guarded("identity", lambda: [Finding("identity", "ok", f"commits are by {project.repo.user()}")])
    yield from _guarded("templates", lambda: _templates(project))
    yield from _guarded("workflows", lambda: _workflows(project))
    yield from agent_findings(project)
    yield from _guarded("worktree", lambda: _worktree(project, say))
    yield from _guarded("attempts", lambda: _attempts(project))


def _guarded(name: str, look: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    try:
        yield from look()
    except PhasegateError as error:
        yield Finding(name, "fail", error.message, error.hint)


def _git(folder: Path) -> Iterator[Finding]:
    prepare_environment()
    version = Git(folder).ask("version").out.strip()
    if tuple(map(int, re.findall(r"\d+", version))) >= _OLDEST_GIT:
        yield Finding("git", "ok", version)
    else:
        yield Finding("git", "fail", f"{version} is too old", "Install git {}.{} or later.".format(*_OLDEST_GIT))


def _templates(project: Project) -> Iterator[Finding]:
    project.templates.require_valid()
    yield Finding("templates", "ok", "all can be read")


def _workflows(project: Project) -> Iterator[Finding]:
    own = sorted((project.root / project.settings.folders.workflows).glob("*.y*ml"))
    default = project.workflow(project.settings.workflow)
    yield Finding("workflows", "ok", f"the default is {default.name}")
    for file in own:
        try:
            project.workflow(str(file))
        except PhasegateError as error:
            # The folder may be another tool's, and a run reads only the workflow that it uses.
            yield Finding("workflows", "warn", error.message, error.hint)


def _worktree(project: Project, say: Listener) -> Iterator[Finding]:
    pool = pool_for(project, say=say)
    sources, had_none = pool.sources, not pool.slots()
    try:
        with pool.lease(project.head(), bare=True) as worktree:
            worktree.provide(afresh=True)
    finally:
        if had_none:
            pool.clear()
    given = [f"a copy of {path}" for path in sources.environments]
    given += [f"a layer over {sources.outside}"] if sources.outside else []
    given += [f"{count(len(sources.included), 'file')} from {INCLUDE}"] if sources.included else []
    given += [f"what `{project.settings.setup}` installs"] if project.settings.setup else []
    yield Finding("worktree", "ok", f"one was made, with {listing(given) or 'only what git tracks'}")
    if files := [file for file in sources.env_files() if str(file.relative_to(project.root)) not in sources.files]:
        names = listing(sorted(str(file.relative_to(project.root)) for file in files))
        remedy = f"If the checks need it, have git ignore it and list it in {INCLUDE}."
        yield Finding("worktree", "warn", f"it does not get {names}", remedy)
    entries = split(project.repo.git.run("ls-tree", "-r", "-z", "HEAD"))
    submodules = (entry.partition("\t")[2] for entry in entries if entry.startswith(SUBMODULE))
    if empty := [path for path in submodules if not (project.root / path / ".git").exists()]:
        text = f"the submodule {listing(empty)} is empty in your checkout, and so in worktrees"
        yield Finding("worktree", "warn", text, "git submodule update --init --recursive")


def _attempts(project: Project) -> Iterator[Finding]:
    if refs := old_attempts(project):
        text = f"{count(len(refs), 'attempt ref')} of finished work can go"
        yield Finding("attempts", "warn", text, "phasegate doctor --clean")
