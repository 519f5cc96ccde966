"""Whether each agent's program is there. None of them is run."""

import os
import shutil
from collections.abc import Iterator

from orchestrator import settings
from orchestrator.agents.clients import CLIENTS, installed
from orchestrator.agents.command import program_of
from orchestrator.engine.actions.doctor.finding import Finding, State
from orchestrator.engine.project import Project
from orchestrator.settings import FILE

_SHELL_WORDS = {"(", "{", ".", ":", "case", "cd", "eval", "exec", "export", "for", "if", "set", "source", "while"}


def agent_findings(project: Project) -> Iterator[Finding]:
    given = project.settings
    named = [given.agent, *given.fallback, *given.review.critics]
    named += (name for route in given.routes for name in (route.agent, *route.critics))
    names = dict.fromkeys(filter(None, [*named, *given.agents, *(client.program for client in installed())]))
    for name in names:
        if agent := given.agent_named(name):
            yield _look_for(project, name, agent)
        else:
            yield Finding("agents", "warn", f"the critic {name} is not defined", f"Add it under `agents:` in {FILE}.")
    if not names:
        programs = ", ".join(program for program, client in CLIENTS.items() if client.reader)
        remedy = f"Install one of {programs}, or run with --agent-cmd COMMAND."
        yield Finding("agents", "warn", "none is installed or configured", remedy)


def _look_for(project: Project, name: str, agent: settings.Agent) -> Finding:
    client, mend = CLIENTS.get(agent.client), f"Install it, or correct agents.{name} in {FILE}."
    try:
        named = program_of(agent.command)
    except ValueError as error:
        return Finding("agents", "fail", f"{name}: its command cannot be read ({error})", f"Correct it in {FILE}.")
    program = named or agent.client
    if program in _SHELL_WORDS or program.startswith(("(", "$")):
        return Finding("agents", "ok", f"{name}: a shell script, whose programs were not looked for")
    if "/" in program and not program.startswith("/"):
        return _in_worktree(project, name, os.path.normpath(program))
    if not (path := shutil.which(program, path=agent.environment().get("PATH"))):
        remedy = client.install if client and not named else mend
        return Finding("agents", "fail", f"{name}: there is no program `{program}`", remedy)
    if not client:
        return Finding("agents", "ok", f"{name}: {path}")
    key = next((key for key in client.keys if os.environ.get(key) or agent.environment().get(key)), None)
    login = f"with {key}" if key else f"with its own login, since {client.keys[0]} is not set"
    return Finding("agents", "ok", f"{name}: {client.title} at {path}, {login}")


def _in_worktree(project: Project, name: str, path: str) -> Finding:
    if project.repo.objects.id(f"HEAD:{path}"):
        return Finding("agents", "ok", f"{name}: {path}, which git tracks")
    state: State = "warn" if project.settings.setup or (project.root / path).exists() else "fail"
    remedy = "Commit it, or name it by its full path, unless worktrees are provided with it."
    return Finding("agents", state, f"{name}: git does not track {path}", remedy)
