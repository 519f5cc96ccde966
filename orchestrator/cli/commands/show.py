from pathlib import Path

import click

from orchestrator.cli.output import emit, json_option, target_argument
from orchestrator.engine.actions.outline import Outline, outline
from orchestrator.text import count


@click.command("show")
@target_argument
@json_option
def command(target: str | None, as_json: bool) -> None:
    """Show a plan as phasegate reads it. Runs nothing.

    \b
    Example:
      phasegate show docs/plans/login.md
    """
    (emit if as_json else _show)(outline(Path.cwd(), target))


def _show(plan: Outline) -> None:
    from orchestrator.cli.terminal import Terminal

    line = Terminal().line
    line((plan.title, "bold"), (f"  ({plan.dialect} plan, {count(len(plan.tasks), 'task')})", "dim"))
    if plan.goal:
        line(f"Goal: {plan.goal}")
    for check in plan.checks:
        line(f"Project check: {check}")
    for task in plan.tasks:
        line("\n", ("[x] ", "green") if task.done else "[ ] ", (f"{task.id}: {task.title}", "bold"))
        facts = [
            ("after", ", ".join(task.after)),
            ("files", ", ".join(task.files)),
            *(("check", check) for check in task.checks),
            *(("manual", step) for step in task.manual),
            ("commit", (task.commit or "").partition("\n")[0]),
        ]
        for label, value in facts:
            if value:
                line((f"    {label:7}", "dim"), value)
