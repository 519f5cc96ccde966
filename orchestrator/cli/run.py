"""The `run` command."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from orchestrator.cli.boundary import EXITS, Exit
from orchestrator.cli.options import (
    baseline_option,
    complete_task,
    json_option,
    new_item_options,
    require_one_agent,
    target_argument,
    tasks_option,
    with_chosen_base,
)
from orchestrator.cli.output import Output
from orchestrator.commands.preview import Preview, preview
from orchestrator.commands.run import run_all, run_item, run_order
from orchestrator.errors import Waiting
from orchestrator.items.new import item_to_look_at
from orchestrator.items.options import Options
from orchestrator.items.order import ItemOrder
from orchestrator.items.project import Project
from orchestrator.plan.model import HowToRead
from orchestrator.status.overview import row_of
from orchestrator.text import count, listing

_SOURCES = {
    "option": "--check",
    "settings": "phasegate.yaml",
    "plan": "the plan",
    "evident": "this repository's files",
}
_POSITIVE = click.IntRange(min=1)


@click.command("run")
@target_argument
@click.option("--all", "every", is_flag=True, help="Take every item that is ready, in order.")
@click.option(
    "--agent",
    metavar="NAME",
    help="claude, codex, gemini, opencode, or a name in phasegate.yaml. By default, the one that is installed.",
)
@click.option(
    "--agent-cmd",
    "agent_command",
    metavar="COMMAND",
    help="The agent: gets each task on stdin, in a worktree.",
)
@click.option("--reviewer", "reviewers", multiple=True, metavar="NAME", help="A reviewing agent. Repeatable.")
@click.option(
    "--reviewer-cmd",
    "reviewer_command",
    metavar="COMMAND",
    help="A reviewing agent: gets the change on stdin, and prints a verdict as JSON.",
)
@click.option("--no-agent", is_flag=True, help="Call no agent; check the tasks that were ticked by hand.")
@new_item_options
@tasks_option
@click.option(
    "--switch/--no-switch",
    default=None,
    help="Check out the item's branch, as by default, or leave your checkout alone. Stays with the item.",
)
@baseline_option
@click.option("--until", metavar="PHASE", help="Stop before this phase, with exit 3.")
@click.option("--task", metavar="ID", shell_complete=complete_task, help="Run this task alone.")
@click.option("--infer-parallel", is_flag=True, help="Also run tasks at once that share no file. Stays with the item.")
@click.option("--by-group", is_flag=True, help="Give the tasks of one phase or heading to one agent call.")
@click.option(
    "--mutate", is_flag=True, help="At verification, undo each hunk of code in turn and see if a check notices."
)
@click.option("--sandbox", is_flag=True, help="Confine agents, checks, hooks and set-up. Stays with the item.")
@click.option("--keep-plan", is_flag=True, help="Archive a copy of the plan, and leave it where it is.")
@click.option("--jobs", type=_POSITIVE, metavar="N", help="Tasks at once. 4 by default.")
@click.option("--attempts", type=_POSITIVE, metavar="N", help="Attempts before a task is blocked. 3 by default.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, max=30 * 86400, min_open=True),
    metavar="SECONDS",
    help="For one agent call, and for one check. 3600 by default.",
)
@click.option("--remote", metavar="NAME", help="Share the item with other clones, through this remote.")
@click.option("--lane", metavar="NAME", help="With --remote: what the others call this clone.")
@click.option("--no-wait", is_flag=True, help="With --remote: exit 4 when there is nothing to claim.")
@click.option("--dry-run", is_flag=True, help="List the order and every command, and run nothing.")
@json_option
def run_command(target: str | None, every: bool, dry_run: bool, heading: str, out: Output, **given: Any) -> int:
    """Take a plan as far as it can go. Always safe to repeat.

    TARGET is a plan's path or an item's id.

    \b
    Examples:
      phasegate run plan.md --dry-run
      phasegate run plan.md --agent claude --reviewer codex
      phasegate run plan.md --agent-cmd 'my-agent --yes' --check 'pytest -q'
      phasegate run --all --agent-cmd 'my-agent --yes'
    """
    require_one_agent(options := Options(**given))
    if (options.lane or options.no_wait) and not options.remote:
        raise click.UsageError("--lane and --no-wait go with --remote")
    if every and (target or options.task or options.base):
        raise click.UsageError("--all takes every item, so it goes with no TARGET, no --task and no --base")
    if every and heading:
        raise click.UsageError("--tasks is about one plan, so it does not go with --all")
    project = Project(Path.cwd(), how_to_read=HowToRead(heading=heading))
    try:
        if not dry_run:
            return EXITS[_run_all(out, project, options) if every else run_one(out, project, target, options)]
        if every:
            _list_all(out, ItemOrder(project))
        elif not out.as_json(plan := preview(project, target, options)):
            _show_preview(out, plan)
    except Waiting as error:
        error.hint = with_agents(error.hint, options)
        raise
    return Exit.DONE


def run_one(out: Output, project: Project, target: str | None, options: Options) -> str:
    options = with_chosen_base(project, target, options)
    options = replace(options, seen_plan=options.seen_plan or ("" if sys.stdin.isatty() else None))
    while True:
        with out.watching() as listener:
            ending = run_item(project, target, options, listener)
        if not ending.draft or not agrees_to_plan(out, project, target, options):
            break
        options = replace(options, seen_plan=item_to_look_at(project, target).digest(ending.draft))
    if out.step:
        from orchestrator.ci.results import tell_ending

        tell_ending(out.step, project, ending)
    out.status(replace(ending.status, next=with_agents(ending.status.next, options)), in_full=True, after_gap=True)
    return ending.result


def agrees_to_plan(out: Output, project: Project, target: str | None, options: Options) -> bool:
    """An agent has written the commands that would run next, so a person reads them first."""
    item = item_to_look_at(project, target)
    out.line("\n", (f"An agent drafted {item.plan_path}", "bold"), "\n")
    for text in item.plan_data.decode(errors="replace").splitlines():
        out.line(f"    {text}")
    out.line()
    _show_preview(out, preview(project, target, options))
    return click.confirm("Run this plan?", err=True)


def _run_all(out: Output, project: Project, options: Options) -> str:
    with out.watching() as listener:
        summary = run_all(project, options, listener)
    items = [replace(row, next=with_agents(row.next, options)) for row in summary.items]
    command = with_agents(summary.next or "phasegate status", options)
    if not out.as_json(replace(summary, items=items, next=command)):
        out.line()
        out.rows(items)
        tally = f"{sum(row.standing == 'complete' for row in items)} of {count(len(items), 'item')} complete"
        out.line(*(["\n", tally] if items else ["No item is left to run."]))
        out.next(command)
    return summary.result


def _list_all(out: Output, order: ItemOrder) -> None:
    entries = dict.fromkeys([*run_order(order), *(entry for entry in order.entries if not entry.has_ended)])
    items = [row_of(order, entry) for entry in entries]
    if not out.as_json({"items": items}):
        out.line(*(["The items would be taken in this order:", "\n"] if items else ["No item is left to run."]))
        out.rows(items)
        out.line("\n", "Nothing was run or changed.")


def with_agents(command: str, options: Options) -> str:
    """A `run` that we suggest names them again, so that it works for another item, or in another clone."""
    if not command.startswith("phasegate run "):
        return command
    flags = [("--reviewer", name) for name in options.reviewers] + [("--reviewer-cmd", options.reviewer_command or "")]
    flags += [("--remote", options.remote or ""), ("--lane", options.lane or "")]
    if not command.endswith(" --no-agent"):
        flags[:0] = [("--agent", options.agent or ""), ("--agent-cmd", options.agent_command or "")]
        command += " --no-agent" if options.no_agent else ""
    return " ".join([command, *(shlex.join(flag) for flag in flags if flag[1])])


def _show_preview(out: Output, plan: Preview) -> None:
    out.line((plan.item, "bold"), f" would run on branch {plan.branch}, up to {plan.jobs} at once")
    out.line(f"Phases: {' -> '.join(plan.phases) or 'none, since it is complete'}")
    out.line(f"Agent: {plan.agent or 'none given'}")
    for name, reviewer in plan.reviewers.items():
        out.line(f"Reviewer {name}: {reviewer or 'not defined, so it would not run'}")
    for setup in plan.setup:
        out.line(f"Set-up: {setup}")
    for remark in plan.remarks:
        out.line((f"Note: {remark}", "yellow"))
    for check in plan.project_checks:
        out.line(f"Project check: {check.command}", (f"  (from {_SOURCES[check.source]})", "dim"))
    for task in plan.tasks:
        after = f", after {listing(task.after)}" if task.after else ""
        out.line("\n", (f"Task {task.id}: {task.title}", "bold"), (f"  (wave {task.wave}{after})", "dim"))
        for check_command in task.checks:
            also = "  (and without the change, where it must fail)" if check_command in task.falsifiers else ""
            out.line(f"  $ {check_command}", (also, "dim"))
        if task.by_person:
            out.line((f"  for a person to {task.by_person}: no agent takes it", "yellow"))
        elif not task.checks:
            out.line(("  no check: it would land flagged", "yellow"))
        out.line(f"  commit: {task.commit}")
    _show_ending(out, plan)


def _show_ending(out: Output, plan: Preview) -> None:
    if plan.held:
        out.line("\n", f"Blocked, or waiting for a task that is: {listing(plan.held)}")
    if plan.final_checks:
        out.line("\n", ("Then, on the final code", "bold"))
    for check_command in plan.final_checks:
        out.line(f"  $ {check_command}")
    for mutant in plan.mutants:
        out.line(f"  mutant {mutant}")
    out.line("\n", "Nothing was run or changed.")
