"""`doctor`: looks at all that a run needs. It runs no agent, and changes nothing that git tracks."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from orchestrator import settings
from orchestrator.agents.clients import CLIENTS, installed
from orchestrator.agents.command import program_of
from orchestrator.errors import Paused, PhasegateError
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.items.store import Store
from orchestrator.items.workspace import Workspace
from orchestrator.progress import Listener
from orchestrator.repo.attempts import ATTEMPTS, label_of
from orchestrator.repo.git import NEWER_GIT, Git, prepare_environment, split, why_too_old
from orchestrator.repo.refs import delete_refs
from orchestrator.repo.repository import SUBMODULE
from orchestrator.repo.worktrees.sources import INCLUDE
from orchestrator.settings import FILE
from orchestrator.text import count, listing

Health = Literal["ok", "warn", "fail"]

_SHELL_WORDS = {"(", "{", ".", ":", "case", "cd", "eval", "exec", "export", "for", "if", "set", "source", "while"}


class Diagnosis(Struct, frozen=True):
    name: str
    state: Health
    text: str
    remedy: str = ""


def examine(folder: Path, say: Listener) -> Iterator[Diagnosis]:
    """It stops at a fault that leaves nothing else to look at."""
    yield from (found := list(_guarded("git", lambda: _git(folder))))
    if found[0].state == "fail":
        return
    try:
        project = Project(folder)
    except PhasegateError as error:
        yield Diagnosis(
            "repository" if error.code == "no-repository" else "settings", "fail", error.message, error.hint
        )
        return
    project.require_person("doctor")
    has_settings = (project.root / FILE).is_file()
    yield Diagnosis("settings", "ok", f"{FILE} is valid" if has_settings else f"there is no {FILE}, and none is needed")
    yield from _guarded("identity", lambda: [Diagnosis("identity", "ok", f"commits are by {project.repo.user()}")])
    yield from _guarded("templates", lambda: _templates(project))
    yield from _guarded("workflows", lambda: _workflows(project))
    yield from _agent_findings(project)
    yield from _guarded("sandbox", lambda: _sandbox(project))
    yield from _guarded("worktree", lambda: _worktree(project, say))
    yield from _guarded("attempts", lambda: _attempts(project))


def _guarded(name: str, look: Callable[[], Iterable[Diagnosis]]) -> Iterator[Diagnosis]:
    try:
        yield from look()
    except PhasegateError as error:
        yield Diagnosis(name, "fail", error.message, error.hint)


def _git(folder: Path) -> Iterator[Diagnosis]:
    prepare_environment()
    if why := why_too_old(git := Git(folder)):
        yield Diagnosis("git", "fail", why, NEWER_GIT)
    else:
        yield Diagnosis("git", "ok", git.ask("version").out.strip())


def _templates(project: Project) -> Iterator[Diagnosis]:
    project.templates.require_valid()
    yield Diagnosis("templates", "ok", "all can be read")


def _workflows(project: Project) -> Iterator[Diagnosis]:
    own = sorted((project.root / project.settings.folders.workflows).glob("*.y*ml"))
    default = project.workflow(project.settings.workflow)
    yield Diagnosis("workflows", "ok", f"the default is {default.name}")
    for file in own:
        try:
            project.workflow(str(file))
        except PhasegateError as error:
            # The folder may be another tool's, and a run reads only the workflow that it uses.
            yield Diagnosis("workflows", "warn", error.message, error.hint)


def _sandbox(project: Project) -> Iterator[Diagnosis]:
    """With none in the settings, it says whether `--sandbox` would work."""
    space = Workspace(project, options=Options(sandbox=True))
    had_none = not space.pool.slots()
    try:
        space.try_sandbox()
        yield Diagnosis("sandbox", "ok", "it starts" if project.settings.sandbox else "`run --sandbox` would work")
    except Paused as error:
        if project.settings.sandbox:
            raise
        yield Diagnosis("sandbox", "ok", f"none is set, and none would start: {error.message.partition('start: ')[2]}")
    finally:
        if had_none:
            space.pool.clear()


def _worktree(project: Project, say: Listener) -> Iterator[Diagnosis]:
    pool = Workspace(project, say).pool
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
    inferred = [] if project.settings.setup or worktree.setup_fault else pool.installs.needed(project.head())
    given += [f"what {install} installs" for install in inferred]
    yield Diagnosis("worktree", "ok", f"one was made, with {listing(given) or 'only what git tracks'}")
    if fault := worktree.setup_fault:
        yield Diagnosis("setup", "warn", f"{fault.summary}\n{fault.output}", fault.hint.partition(" To try")[0])
    for text in [] if project.settings.setup else pool.installs.described(project.head()):
        yield Diagnosis("setup", "ok", text)
    if files := [file for file in sources.env_files() if str(file.relative_to(project.root)) not in sources.files]:
        names = listing(sorted(str(file.relative_to(project.root)) for file in files))
        remedy = f"If the checks need it, have git ignore it and list it in {INCLUDE}."
        yield Diagnosis("worktree", "warn", f"it does not get {names}", remedy)
    entries = split(project.repo.git.run("ls-tree", "-r", "-z", "HEAD"))
    submodules = (entry.partition("\t")[2] for entry in entries if entry.startswith(SUBMODULE))
    if empty := [path for path in submodules if not (project.root / path / ".git").exists()]:
        text = f"the submodule {listing(empty)} is empty in your checkout, and so in worktrees"
        yield Diagnosis("worktree", "warn", text, "git submodule update --init --recursive")


def _attempts(project: Project) -> Iterator[Diagnosis]:
    if refs := _old_attempts(project):
        text = f"{count(len(refs), 'attempt ref')} of finished work can go"
        yield Diagnosis("attempts", "warn", text, "phasegate doctor --clean")


def _agent_findings(project: Project) -> Iterator[Diagnosis]:
    given = project.settings
    named = [given.agent, *given.fallback, *given.review.critics]
    named += (name for route in given.routes for name in (route.agent, *route.critics))
    names = dict.fromkeys(filter(None, [*named, *given.agents, *(client.program for client in installed())]))
    for name in names:
        if agent := given.agent_named(name):
            yield _look_for(project, name, agent)
        else:
            yield Diagnosis("agents", "warn", f"the critic {name} is not defined", f"Add it under `agents:` in {FILE}.")
    if not names:
        programs = ", ".join(program for program, client in CLIENTS.items() if client.reader)
        remedy = f"Install one of {programs}, or run with --agent-cmd COMMAND."
        yield Diagnosis("agents", "warn", "none is installed or configured", remedy)


def _look_for(project: Project, name: str, agent: settings.Agent) -> Diagnosis:
    client, mend = CLIENTS.get(agent.client), f"Install it, or correct agents.{name} in {FILE}."
    try:
        named = program_of(agent.command)
    except ValueError as error:
        return Diagnosis("agents", "fail", f"{name}: its command cannot be read ({error})", f"Correct it in {FILE}.")
    program = named or agent.client
    if program in _SHELL_WORDS or program.startswith(("(", "$")):
        return Diagnosis("agents", "ok", f"{name}: a shell script, whose programs were not looked for")
    if "/" in program and not program.startswith("/"):
        return _in_worktree(project, name, os.path.normpath(program))
    if not (path := shutil.which(program, path=agent.environment().get("PATH"))):
        remedy = client.install if client and not named else mend
        return Diagnosis("agents", "fail", f"{name}: there is no program `{program}`", remedy)
    if not client:
        return Diagnosis("agents", "ok", f"{name}: {path}")
    key = next((key for key in client.keys if os.environ.get(key) or agent.environment().get(key)), None)
    login = f"with {key}" if key else f"with its own login, since {client.keys[0]} is not set"
    return Diagnosis("agents", "ok", f"{name}: {client.title} at {path}, {login}")


def _in_worktree(project: Project, name: str, path: str) -> Diagnosis:
    if project.repo.objects.id(f"HEAD:{path}"):
        return Diagnosis("agents", "ok", f"{name}: {path}, which git tracks")
    state: Health = "warn" if project.settings.setup or (project.root / path).exists() else "fail"
    remedy = "Commit it, or name it by its full path, unless worktrees are provided with it."
    return Diagnosis("agents", state, f"{name}: git does not track {path}", remedy)


def clean(project: Project) -> Iterator[Diagnosis]:
    project.require_person("doctor")
    pool = Workspace(project).pool
    before = pool.slots()
    pool.clear()
    left = pool.slots()
    kept = f", and kept {len(left)} in use" if left else ""
    yield Diagnosis("worktrees", "ok", f"removed {count(len({*before} - {*left}), 'worktree')}{kept}")
    refs = _old_attempts(project)
    delete_refs(project.repo, refs)
    yield Diagnosis("attempts", "ok", f"removed {count(len(refs), 'attempt ref')}")


def _old_attempts(project: Project) -> dict[str, str]:
    """The refs of tasks that have landed, and of items that are archived or on no branch, with their commits."""
    old, store = project.repo.refs(ATTEMPTS), Store(project)
    for item in map(store.load, store.unarchived() if old else ()):
        parent = f"{ATTEMPTS}{item.state.key}/"
        landed = tuple(
            f"{parent}{label_of(task)}/" for task in item.board.tasks.values() if task.id in item.state.landed
        )
        old = {ref: commit for ref, commit in old.items() if not ref.startswith(parent) or ref.startswith(landed)}
    return old
