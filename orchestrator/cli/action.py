"""What action.yml runs. Each input arrives as a variable and leaves as one argument, so none meets a shell."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import click

from orchestrator.ci.event import ORIGIN, complete_clone, fetch_large_files, make_committable, read_event
from orchestrator.cli.boundary import Exit
from orchestrator.cli.output import Output
from orchestrator.cli.review import verify_command
from orchestrator.cli.run import run_command
from orchestrator.cli.share import attempt_command, land_command, matrix_command
from orchestrator.errors import InputError, Waiting
from orchestrator.items.change import has_arrived
from orchestrator.items.project import Project
from orchestrator.items.store import Store
from orchestrator.repo.repository import Repository

_REMOTE = f"--remote={ORIGIN}"
_Command = Literal["verify", "advance", "run", "matrix", "attempt", "land"]


@dataclass(frozen=True)
class _Inputs:
    command: _Command = "verify"
    target: str = ""
    base: str = ""
    workflow: str = ""
    agent: str = ""
    agent_cmd: str = ""
    reviewer: str = ""
    reviewer_cmd: str = ""
    jobs: str = ""
    task: str = ""
    folder: str = ""
    on_waiting: str = ""

    def flags(self, *names: str) -> list[str]:
        return [f"--{name.replace('_', '-')}={value}" for name in names if (value := getattr(self, name))]

    @property
    def named(self) -> list[str]:
        return ["--", self.target] if self.target else []

    @property
    def item(self) -> list[str]:
        return [f"--item={self.target}"] if self.target else []

    @property
    def attempts(self) -> Path:
        folder = Path(self.folder or Path(os.environ["RUNNER_TEMP"], "phasegate-attempts"))
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def _do(given: _Inputs, base: str) -> int:
    agents, reviewers = given.flags("agent", "agent_cmd"), given.flags("reviewer", "reviewer_cmd")
    match given.command:
        case "verify":
            return _call(verify_command, *([f"--base={base}"] if base else []), *given.named)
        case "advance":
            return _run_each(given, "--no-agent")
        case "run":
            return _run_each(given, *agents, *reviewers, *given.flags("jobs"))
        case "matrix":
            return _call(matrix_command, _REMOTE, *given.flags("jobs"), *given.named)
        case "land":
            return _call(land_command, _REMOTE, *given.item, *reviewers, "--", str(given.attempts))
        case "attempt":
            if not given.task:
                raise InputError("usage", "`attempt` needs the input `task`", hint="Add `task: ${{ matrix.task }}`.")
            # A failed attempt is handed over like any other. It is `land` that fails, once a task has none left.
            _call(attempt_command, _REMOTE, f"--out={given.attempts}", *given.item, *agents, "--", given.task)
            return Exit.DONE


def _inputs(function: Callable[..., int]) -> Callable[..., int]:
    choices = {"command": get_args(_Command), "on_waiting": ("pass", "fail")}
    for name in reversed(_Inputs.__annotations__):
        kind = click.Choice(choices[name]) if name in choices else str
        variable = f"PHASEGATE_INPUT_{name.upper()}"
        function = click.option(f"--{name.replace('_', '-')}", type=kind, envvar=variable)(function)
    return function


@click.command("action")
@_inputs
def action_command(**inputs: Any) -> int:
    """Be one step of a GitHub Actions job, as action.yml does.

    The options are the action's inputs. It completes the runner's clone, and calls the command.

    \b
    Example:
      phasegate action --command advance
    """
    if not (step := Output().step):
        raise InputError("usage", "this is for a step of a GitHub Actions job", hint="phasegate init --github")
    given = _Inputs(**{name: value.strip() for name, value in inputs.items() if value})
    event, repo = read_event(), Repository(Path.cwd())
    if given.command != "verify" and event.is_from_fork:
        hint = "Use `command: verify` there. The workflows of `phasegate init --github` show how to skip this job."
        raise InputError("fork", f"`{given.command}` cannot work on a pull request from a fork", hint=hint)
    complete_clone(repo, event.default_branch)
    fetch_large_files(repo, base := given.base or event.base)
    if given.command != "verify":
        make_committable(repo, event.branch)
    try:
        code = _do(given, base)
    except Waiting as wait:
        code = Exit.WAITING
        Output().line(f"waiting: {wait.message}", "\n", f"hint: {wait.hint}")
        step.stop(wait)
    # A step that passes lets the merge through, so by default only the gate holds out for the person.
    holds = given.on_waiting == "fail" if given.on_waiting else given.command == "verify"
    return Exit.DONE if code == Exit.WAITING and not holds else code


def _run_each(given: _Inputs, *flags: str) -> int:
    """With no target, every item of the checked-out branch that is active, or archived and still to be merged."""
    if given.target:
        return _call(run_command, _REMOTE, *given.flags("workflow"), *flags, *given.named)
    store = Store(Project(Path.cwd()))
    own = store.by_branch.get(store.branch, [])
    unmerged = [place for place in own if place.archived and not has_arrived(store.load(place))]
    items = [place.started.item for place in (*unmerged, *store.active()) if place.branch == store.branch]
    if not items and (step := Output().step):
        Output().line("No item is active on this branch. To start one, give its plan as the input `target`.")
        step.conclude("passed")
    codes = [_call(run_command, _REMOTE, "--here", *flags, "--", item) for item in items]
    return min(filter(None, codes), default=Exit.DONE)


def _call(called: click.Command, *args: str) -> int:
    return int(called.main(args, f"phasegate {called.name}", standalone_mode=False, obj=Output().step) or Exit.DONE)
