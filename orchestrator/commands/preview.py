"""`run --dry-run`: the order of the work and every command, with nothing run and nothing changed."""

from msgspec import Struct

from orchestrator.agents.choosing import agents_for, remarks_on, why_missing, with_installed_agent
from orchestrator.commands.opening import item_to_run, require_turn
from orchestrator.items.item import Item
from orchestrator.items.messages import task_message
from orchestrator.items.new import start_point_for
from orchestrator.items.options import Options
from orchestrator.items.order import ItemOrder
from orchestrator.items.project import Project
from orchestrator.items.rules import remarks_on_folder
from orchestrator.items.start import remarks_on_reading, remarks_on_stack
from orchestrator.items.target import PlanFile, resolve_in
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import ProjectCheck
from orchestrator.plan.graph import remaining_path, waves
from orchestrator.plan.model import ByPerson, Task
from orchestrator.settings import FILE


class PlannedTask(Struct):
    id: str
    title: str
    wave: int
    """Tasks of one wave can run side by side."""
    after: tuple[str, ...]
    checks: list[str]
    commit: str
    falsifiers: tuple[str, ...]
    by_person: ByPerson


class Preview(Struct):
    item: str
    branch: str
    workflow: str
    phases: list[str]
    agent: str | None
    reviewers: dict[str, str | None]
    remarks: list[str]
    """Where checks run, if that is in doubt; which agent was picked, and any that is untested or not installed."""
    jobs: int
    project_checks: tuple[ProjectCheck, ...]
    tasks: list[PlannedTask]
    held: list[str]
    """Blocked tasks, and those that wait for them."""
    final_checks: list[str]
    mutants: list[str]
    setup: list[str]
    """How worktrees get their dependencies, where that is not by a copy alone."""


def preview(project: Project, target: str | None, options: Options) -> Preview:
    order = ItemOrder(project)
    found = resolve_in(order.store, target)
    earlier = require_turn(order, found)
    start_point = start_point_for(order.store, earlier, options) if isinstance(found, PlanFile) else None
    item = item_to_run(project, found, options, start_point)
    tasks = [task for task in item.board.open() if options.task in (None, task.id)]
    length, planned = remaining_path(tasks), []
    held: set[str] = set()
    for number, wave in enumerate(waves(tasks), 1):
        for task in sorted(wave, key=lambda task: -length[task.id]):
            if task.id in item.state.blocked or not held.isdisjoint(task.after):
                held.add(task.id)
            else:
                planned.append(_planned(item, task, number))
    phases = [] if item.state.completed else item.workflow.path(item.state.phase)
    if options.until:
        phases = [name for name in phases if name not in item.workflow.path(options.until)]
        planned = planned if any(item.workflow.phases[name].do == "tasks" for name in phases) else []
    verifies = not (options.task or held) and any(item.workflow.phases[name].do == "checks" for name in phases)
    options = with_installed_agent(item, options)
    agent, reviewers, _ = agents = agents_for(item, options)
    hunters = [mutant.check for mutant in item.plan.every_mutant if mutant.check]
    return Preview(
        item=item.id,
        branch=item.branch,
        workflow=item.workflow.name,
        phases=phases,
        agent=agent.command_for("implementer") if agent else None,
        reviewers={name: each.command_for("reviewer") if each else None for name, each in reviewers.items()},
        remarks=[
            *(() if item.is_started else remarks_on_stack(item, earlier)),
            *remarks_on_reading(item.plan),
            *remarks_on_folder(item),
            *remarks_on(agents, options),
            *(why_missing(each) for each in agents.clients if not each.is_installed),
        ],
        jobs=options.limits(project).jobs,
        project_checks=item.state.rules.project_checks,
        tasks=planned,
        setup=_setup(item, options),
        held=[task.id for task in tasks if task.id in held],
        mutants=list(map(str, item.plan.every_mutant)) if verifies else [],
        final_checks=list(dict.fromkeys([*item.board.final_checks(), *hunters])) if verifies else [],
    )


def _planned(item: Item, task: Task, wave: int) -> PlannedTask:
    checks, subject = item.board.checks_for(task), task_message(item, task).partition("\n")[0]
    return PlannedTask(task.id, task.title, wave, task.after, checks, subject, task.falsifiers, task.by_person)


def _setup(item: Item, options: Options) -> list[str]:
    if command := item.project.settings.setup:
        return [f"`{command}`, from {FILE}"]
    (space := Workspace(item.project, options=options)).work_on(item.state.started.base)
    return space.pool.installs.described(item.tip)
