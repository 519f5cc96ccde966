import shlex
from pathlib import Path

import click

from orchestrator.cli.options import json_option
from orchestrator.cli.output import Terminal, emit
from orchestrator.commands.add import AddedTask, add
from orchestrator.plan.append import NewTask
from orchestrator.text import listing, one_line


@click.command("add")
@click.argument("title")
@click.option("--item", "target", metavar="TARGET", help="The plan's path or the item, where there are several.")
@click.option("--after", multiple=True, metavar="IDS", help="Ids, a range, all or none. The task above by default.")
@click.option("--check", "checks", multiple=True, metavar="COMMAND", help="A check that must pass. Repeatable.")
@click.option("--files", multiple=True, metavar="PATHS", help="Files that it changes, with commas. Repeatable.")
@json_option
def command(
    title: str, target: str | None, after: list[str], checks: list[str], files: list[str], as_json: bool
) -> None:
    """Append a task to a plan, in the plan's own style.

    \b
    Examples:
      phasegate add 'Token bucket' --files app/bucket.py --check 'pytest -q tests/test_bucket.py'
      phasegate add 'Document the limit' --item specs/001-login/tasks.md --after T003,T004
    """
    if not all(map(one_line, (title, *after, *checks, *files))):
        raise click.UsageError("the title, --after, --check and --files cannot be empty")
    new = NewTask(one_line(title), _parts(after), [check.strip() for check in checks], _parts(files))
    (emit if as_json else _show)(add(Path.cwd(), target, new))


def _show(added: AddedTask) -> None:
    task, line = added.task, Terminal().line
    waits = f"waits for {listing(task.after)}" if task.after else "waits for nothing"
    line("Added ", (f"{task.id}: {task.title}", "bold"), f" at {added.plan}:{task.line}. It {waits}.")
    if added.committed:
        line("The change to the plan is committed.")
    for flag in added.flags:
        line((f"flag: {flag}", "yellow"))
    line("next: ", (f"phasegate run {shlex.quote(added.plan)}", "bold"))


def _parts(values: list[str]) -> list[str]:
    return [one_line(part) for value in values for part in value.split(",") if part.strip()]
