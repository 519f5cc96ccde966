"""Which checks bind an item, and what a person must hear of when they change."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from posixpath import dirname

from msgspec.structs import replace

from orchestrator.errors import InputError
from orchestrator.items.item import Item
from orchestrator.items.options import Options
from orchestrator.journal.evidence import Flag, ProjectCheck
from orchestrator.journal.records import Planned
from orchestrator.plan.files import doubtful_folder
from orchestrator.process.secrets import Secrets
from orchestrator.repo.repository import Repository
from orchestrator.runners import detect_check, is_same_suite
from orchestrator.settings import FILE
from orchestrator.text import listing

_INPUTS = ("digest", "project_checks", "tier", "reviewers", "infer_parallel", "mutate")

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|(?:\\.|[^'"\\])+""", re.DOTALL)


def with_current_rules(item: Item, options: Options) -> Item:
    """The item, with a new record if its plan or its checks are not those that the journal has."""
    old = item.state.rules
    task_checks = {task.id: task.checks for task in item.plan.tasks if task.checks}
    # An edit can raise the tier of a started item, and never lower it.
    tier = max(old.tier, item.plan.front.tier or item.workflow.default_tier, item.project.settings.require.tier)
    new = Planned(
        digest=item.digest(item.plan_data),
        project_checks=_project_checks(item, options.checks),
        task_checks=task_checks,
        tier=tier,
        reviewers=options.critics or old.reviewers,
        focus=item.plan.focus,
        infer_parallel=options.infer_parallel or old.infer_parallel,
        mutants=tuple(map(str, item.plan.every_mutant)),
        mutate=options.mutate or old.mutate,
    )
    # What follows from the plan's text is the same while its digest is.
    if all(getattr(new, key) == getattr(old, key) for key in _INPUTS):
        return item
    item = item.after(replace(new, flags=tuple(weakenings(old, new))))
    return item.reordered() if new.infer_parallel != old.infer_parallel else item


def require_allowed_workflow(item: Item) -> None:
    """What else `require` asks for is added to an item. Its workflow is for good."""
    require, name = item.project.settings.require, item.workflow.name
    if not require.allows(name):
        problem = f"`require` in {FILE} does not allow the {name} workflow, only {listing(require.workflows)}"
    elif require.workflows and item.workflow != item.project.workflow(name):
        problem = f"`require` in {FILE} allows the {name} workflow, and this is another one of that name"
    else:
        return
    raise InputError("workflow-not-allowed", problem, hint=f"Give --workflow {require.workflows[0]}.")


def _project_checks(item: Item, given: Sequence[str]) -> tuple[ProjectCheck, ...]:
    """All sources add up. One that names checks replaces what it named before; a silent one keeps them."""
    pinned, secrets = item.state.rules.project_checks, item.project.secrets
    in_settings = list(item.project.settings.project_checks)
    # Committed settings give nothing away, and `verify` looks for their checks as they are spelled there.
    if in_settings and item.read(FILE) is None:
        in_settings = [_portable(command, secrets) for command in in_settings]

    def kept(source: str) -> list[ProjectCheck]:
        return [check for check in pinned if check.source == source]

    checks = [
        *([ProjectCheck(_portable(command, secrets), "option") for command in given] or kept("option")),
        *([ProjectCheck(command, "settings") for command in in_settings] or kept("settings")),
        *(ProjectCheck(command, "plan") for command in item.plan.checks),
    ]
    return tuple(checks or kept("evident") or _detected(item))


def remarks_on_folder(item: Item) -> Iterator[str]:
    project = item.project
    places = [dirname(item.state.started.source), project.relative(Path.cwd()) or ""]
    if folder := doubtful_folder(item.plan, places, lambda path: project.repo.objects.id(f"{item.tip}:{path}")):
        yield (
            f"checks run at the root of the repository. If they are meant for {folder}, "
            f"put `folder: {folder}` in the plan's front matter"
        )


def detect_check_at(repo: Repository, commit: str) -> str | None:
    return detect_check(repo.paths(commit), lambda path: repo.objects.blob(f"{commit}:{path}") or b"")


def _detected(item: Item) -> list[ProjectCheck]:
    """In the plan's own spelling, where a task runs the same suite."""
    if not (command := detect_check_at(item.project.repo, item.tip)):
        return []
    own = (check for task in item.plan.tasks for check in task.checks if is_same_suite(check, command))
    return [ProjectCheck(next(own, command), "evident")]


def weakenings(old: Planned, new: Planned) -> Iterator[Flag]:
    for mutant in old.mutants:
        if mutant not in new.mutants:
            yield Flag("check-changed", f"the mutant {mutant} was changed or removed")
    if len(new.focus) < len(old.focus):
        gone = listing([focus for focus in old.focus if focus not in new.focus])
        yield Flag("check-changed", f"this was removed from the Review Focus: {gone}")
    project = {check.command for check in new.project_checks}
    for check in old.project_checks:
        if check.command not in project and check.source != "evident":
            yield Flag("check-changed", f"the project check `{check.command}` was changed or removed")
    # A check that is only under another id, after a renumbering, is still there.
    fewer = Counter(chain(*old.task_checks.values())) - Counter(chain(*new.task_checks.values()))
    for task, commands in old.task_checks.items():
        for command in commands:
            if command in fewer and command not in project and command not in new.task_checks.get(task, ()):
                yield Flag("check-changed", f"its check `{command}` was changed or removed", task)


def _portable(command: str, secrets: Secrets) -> str:
    """A check as it is recorded. It does the same here, and names neither the checkout nor home."""
    for value, name in secrets.names().items():
        if value in command and not value.isalpha():
            message = f"a check holds the value of {name}, and checks are committed"
            raise InputError("secret-in-check", message, hint=f"Write ${name} in its place, inside single quotes.")
    for folder, variable in ((secrets.checkout, "PHASEGATE_CHECKOUT"), (Path.home(), "HOME")):
        if folder.name:
            command = _with_variable(command, folder, variable)
    return command


def _with_variable(command: str, folder: Path, variable: str) -> str:
    place = re.compile(rf"(?<![\w.~}}/$-]){re.escape(str(folder))}(?![\w.-])")
    spellings = {"'": f"'\"${{{variable}}}\"'", '"': f"${{{variable}}}"}
    return _QUOTED.sub(lambda part: place.sub(spellings.get(part[0][0], f'"${{{variable}}}"'), part[0]), command)
