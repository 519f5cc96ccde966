import shlex
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from orchestrator.ci.results import tell_ending
from orchestrator.cli.boundary import Exit
from orchestrator.cli.options import baseline_option, complete_task, json_option, new_item_options, target_argument
from orchestrator.cli.output import Terminal, emit, show_rows, show_status
from orchestrator.commands.preview import Preview, preview
from orchestrator.commands.run import order, run_all, run_item
from orchestrator.errors import Waiting
from orchestrator.items.options import Options
from orchestrator.items.order import ItemOrder
from orchestrator.items.project import Project
from orchestrator.status.overview import row_of
from orchestrator.text import count, listing

_EXITS = {"done": Exit.DONE, "failed": Exit.FAILED, "waiting": Exit.WAITING, "paused": Exit.PAUSED}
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
@baseline_option
@click.option("--task", metavar="ID", shell_complete=complete_task, help="Run this task alone.")
@click.option("--infer-parallel", is_flag=True, help="Also run tasks at once that share no file. Stays with the item.")
@click.option("--by-group", is_flag=True, help="Give the tasks of one phase or heading to one agent call.")
@click.option(
    "--mutate", is_flag=True, help="At verification, undo each hunk of code in turn and see if a check notices."
)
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
def command(target: str | None, every: bool, dry_run: bool, as_json: bool, **given: Any) -> int:
    """Take a plan as far as it can go. Always safe to repeat.

    TARGET is a plan's path or an item's id.

    \b
    Examples:
      phasegate run plan.md --dry-run
      phasegate run plan.md --agent claude --reviewer codex
      phasegate run plan.md --agent-cmd 'my-agent --yes' --check 'pytest -q'
      phasegate run --all --agent-cmd 'my-agent --yes'
    """
    options = Options(**given)
    if sum(map(bool, (options.no_agent, options.agent, options.agent_command))) > 1:
        raise click.UsageError("--agent, --agent-cmd and --no-agent contradict each other")
    if (options.lane or options.no_wait) and not options.remote:
        raise click.UsageError("--lane and --no-wait go with --remote")
    if every and (target or options.task):
        raise click.UsageError("--all takes every item, so it goes with no TARGET and no --task")
    project = Project(Path.cwd())
    try:
        if every:
            return _list_all(project, as_json) if dry_run else _run_all(project, options, as_json)
        if dry_run:
            (emit if as_json else _show_preview)(preview(project, target, options))
            return Exit.DONE
        return _run_one(project, target, options, as_json)
    except Waiting as error:
        error.hint = _with_crew(error.hint, options)
        raise


def _run_one(project: Project, target: str | None, options: Options, as_json: bool) -> int:
    terminal = Terminal(stderr=as_json)
    with terminal.watching() as listener:
        ending = run_item(project, target, options, listener)
    tell_ending(project, ending)
    if not as_json:
        terminal.line()
    show_status(replace(ending.status, next=_with_crew(ending.status.next, options)), as_json=as_json)
    return _EXITS[ending.result]


def _run_all(project: Project, options: Options, as_json: bool) -> int:
    terminal = Terminal(stderr=as_json)
    with terminal.watching() as listener:
        summary = run_all(project, options, listener)
    items = [replace(row, next=_with_crew(row.next, options)) for row in summary.items]
    command = _with_crew(summary.next or "phasegate status", options)
    if as_json:
        emit(replace(summary, items=items, next=command))
    else:
        terminal.line()
        show_rows(terminal, items)
        complete = sum(row.standing == "complete" for row in items)
        tally = f"{complete} of {count(len(items), 'item')} complete"
        terminal.line(*(["\n", tally] if items else ["No item is left to run."]))
        terminal.line("next: ", (command, "bold"))
    return _EXITS[summary.result]


def _list_all(project: Project, as_json: bool) -> int:
    roster = ItemOrder(project)
    entries = dict.fromkeys([*order(roster), *(entry for entry in roster.entries if not entry.is_complete)])
    items = [row_of(roster, entry) for entry in entries]
    if as_json:
        emit({"items": items})
    else:
        terminal = Terminal()
        terminal.line(*(["The items would be taken in this order:", "\n"] if items else ["No item is left to run."]))
        show_rows(terminal, items)
        terminal.line("\n", "Nothing was run or changed.")
    return Exit.DONE


def _with_crew(command: str, options: Options) -> str:
    """No record keeps an agent, so a `run` that we suggest must name it again."""
    if not command.startswith("phasegate run "):
        return command
    flags = [("--reviewer", name) for name in options.reviewers] + [("--reviewer-cmd", options.reviewer_command or "")]
    flags += [("--remote", options.remote or ""), ("--lane", options.lane or "")]
    if not command.endswith(" --no-agent"):
        flags[:0] = [("--agent", options.agent or ""), ("--agent-cmd", options.agent_command or "")]
        command += " --no-agent" if options.no_agent else ""
    return " ".join([command, *(shlex.join(flag) for flag in flags if flag[1])])


def _show_preview(plan: Preview) -> None:
    line = Terminal().line
    line((plan.item, "bold"), f" would run on branch {plan.branch}, up to {plan.jobs} at once")
    line(f"Phases: {' -> '.join(plan.phases) or 'none, since it is complete'}")
    line(f"Agent: {plan.agent or 'none given'}")
    for name, reviewer in plan.reviewers.items():
        line(f"Reviewer {name}: {reviewer or 'not defined, so it would not run'}")
    for remark in plan.remarks:
        line((f"Note: {remark}", "yellow"))
    for check in plan.project_checks:
        line(f"Project check: {check.command}", (f"  (from {_SOURCES[check.source]})", "dim"))
    for task in plan.tasks:
        after = f", after {listing(task.after)}" if task.after else ""
        line("\n", (f"Task {task.id}: {task.title}", "bold"), (f"  (wave {task.wave}{after})", "dim"))
        for check_command in task.checks:
            also = "  (and without the change, where it must fail)" if check_command in task.falsifiers else ""
            line(f"  $ {check_command}", (also, "dim"))
        if not task.checks:
            line(("  no check: it would land flagged", "yellow"))
        line(f"  commit: {task.commit}")
    _show_ending(plan)


def _show_ending(plan: Preview) -> None:
    line = Terminal().line
    if plan.held:
        line("\n", f"Blocked, or waiting for a task that is: {listing(plan.held)}")
    if plan.final_checks:
        line("\n", ("Then, on the final code", "bold"))
    for check_command in plan.final_checks:
        line(f"  $ {check_command}")
    for mutant in plan.mutants:
        line(f"  mutant {mutant}")
    line("\n", "Nothing was run or changed.")
