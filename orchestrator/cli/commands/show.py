from pathlib import Path

import click

from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import emit
from orchestrator.commands.show import Outline, outline
from orchestrator.text import count


@click.command("show")
@target_argument
@click.option("--infer-parallel", is_flag=True, help="Also free the tasks that share no file and consume nothing.")
@json_option
def command(target: str | None, infer_parallel: bool, as_json: bool) -> None:
    """Show a plan as phasegate reads it, and why each task waits. Runs nothing.

    \b
    Examples:
      phasegate show docs/plans/login.md
      phasegate show specs/001-login/tasks.md --infer-parallel
    """
    (emit if as_json else _show)(outline(Path.cwd(), target, infer_parallel=infer_parallel))


def _show(plan: Outline) -> None:
    from orchestrator.cli.output import Terminal

    line = Terminal().line
    line((plan.title, "bold"), (f"  ({plan.dialect} plan, {count(len(plan.tasks), 'task')})", "dim"))
    if plan.goal:
        line(f"Goal: {plan.goal}")
    for check in plan.checks:
        line(f"Project check: {check}")
    group = ""
    for task in plan.tasks:
        if task.group not in (group, ""):
            line("\n", (task.group, "underline"))
        group = task.group
        title = (f"{task.id}: {task.title}", "bold")
        line("\n", ("[x] ", "green") if task.done else "[ ] ", title, ("  (optional)" if task.optional else "", "dim"))
        facts = [
            *(("after", f"{', '.join(ids)}  ({reason})") for reason, ids in _by_reason(task.why).items()),
            ("files", ", ".join(task.files)),
            *(("check", check) for check in task.checks),
            *(("manual", step) for step in task.manual),
            ("commit", (task.commit or "").partition("\n")[0]),
        ]
        for label, value in facts:
            if value:
                line((f"    {label:7}", "dim"), value)


def _by_reason(why: dict[str, str]) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for id, reason in why.items():
        ids.setdefault(reason, []).append(id)
    return ids
