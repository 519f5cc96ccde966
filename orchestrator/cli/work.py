"""The commands that do one task by hand, or steer one."""

import sys
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from orchestrator.cli.boundary import Exit
from orchestrator.cli.options import (
    as_option,
    baseline_option,
    complete_task,
    item_option,
    json_option,
    new_item_options,
    task_argument,
    tasks_option,
    with_chosen_base,
)
from orchestrator.cli.output import Output, Terminal
from orchestrator.commands.by_hand import OwnWork, WorkPreview, release, take
from orchestrator.commands.run import run_item
from orchestrator.commands.steering import note, retry_task, skip, undo
from orchestrator.items.claims import running_tasks
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.items.target import resolve_started
from orchestrator.plan.model import HowToRead
from orchestrator.progress import Progress, Update
from orchestrator.status.status import status_of
from orchestrator.text import count, listing, one_line, printable

_LISTS = ("files", "new", "unnamed")


@click.command("start")
@task_argument
@as_option
@click.option("--release", "releasing", is_flag=True, help="Give the task back. Your files stay as they are.")
@item_option
@new_item_options
@tasks_option
@json_option
def start_command(task: str, by: str, releasing: bool, target: str | None, out: Output, **given: Any) -> None:
    """Claim a task to do in this checkout, and print its brief.

    \b
    Examples:
      phasegate start 2 --item plan.md
      phasegate start 2 --release
    """
    if releasing:
        out.status(status_of(release(Project(Path.cwd()), target, task)), headline=f"Task {task} is free again.")
    else:
        take_and_brief(out, target, task, by, **given)


def take_and_brief(out: Output, target: str | None, task: str | None, by: str, heading: str = "", **given: Any) -> None:
    """Only the brief goes to stdout, so that it can be piped to an agent."""
    project = Project(Path.cwd(), how_to_read=HowToRead(heading=heading))
    options = with_chosen_base(project, target, Options(**given))
    taken = take(project, target, task, by, options, Terminal(stderr=True).say)
    if not out.as_json(taken):
        click.echo(printable(taken.brief), nl=False)


@click.command("done")
@task_argument
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option("--all", "everything", is_flag=True, help="Take every uncommitted change.")
@click.option("-m", "--message", default="", help="A report for the reviewer, as an agent would give.")
@item_option
@new_item_options
@baseline_option
@click.option("--dry-run", is_flag=True, help="List the files that it would commit, and run nothing.")
@json_option
def done_command(
    task: str, paths: tuple[Path, ...], everything: bool, target: str | None, out: Output, **given: Any
) -> None:
    """Check a task's work, and commit it if the checks pass.

    The work is what changed after `start`, or else PATHS. In a terminal, it asks about each new file that neither
    the task nor PATHS names.

    \b
    Examples:
      phasegate done 2
      phasegate done 2 app/login.py tests/
    """
    if paths and everything:
        raise click.UsageError("--all takes every change, so it goes with no paths")

    def say(update: Update) -> None:
        # The error that follows a failure has the whole of its output.
        out.say(update._replace(output="") if isinstance(update, Progress) else update)

    project, message, dry_run = Project(Path.cwd()), given.pop("message"), given.pop("dry_run")
    options = Options(**given) if dry_run else with_chosen_base(project, target, Options(**given))
    work = OwnWork(project, target, task, options, say)
    preview = work.preview(work.choose(paths, everything=everything))
    if dry_run:
        _show_work(out, preview)
        return
    left_out = _declined([path for path in preview.unnamed if path not in map(project.relative, paths)])
    item = work.land([path for path in preview.files if path not in left_out], message)
    status = status_of(item)
    if status.standing == "ready" and item.board.ready():
        status = replace(status, next=f"phasegate next {item.target} --start")
    out.status(status)


def _show_work(out: Output, preview: WorkPreview) -> None:
    if out.as_json(replace(preview, **{key: [*map(printable, getattr(preview, key))] for key in _LISTS})):
        return
    for path in preview.files:
        aside = "  (the task does not name it)" if path in preview.unnamed else ""
        out.line(("new      ", "green") if path in preview.new else "changed  ", path, (aside, "yellow"))
    out.line(f"Task {preview.task} would commit {count(len(preview.files), 'file')}. Nothing was run or changed.")


def _declined(new: list[str]) -> set[str]:
    """Those that a person at a terminal wants left uncommitted."""
    if not new or not sys.stdin.isatty():
        return set()
    if len(new) > 1:
        click.echo("\n  ".join(["New files that the task does not name:", *map(one_line, new)]), err=True)
        if click.confirm("Commit them all?", err=True):
            return set()
    asked = ((path, f"{one_line(path)} is new, and the task does not name it. Commit it?") for path in new)
    return {path for path, question in asked if not click.confirm(question, err=True)}


@click.command("retry")
@task_argument
@click.option("-m", "--message", default="", help="Advice for the agent, put in its next brief.")
@click.option("--recheck", is_flag=True, help="First check its last work again, now and with no agent.")
@item_option
@json_option
def retry_command(task: str, message: str, recheck: bool, target: str | None, out: Output) -> int:
    """Give a blocked or skipped task new attempts.

    \b
    Examples:
      phasegate retry 3 -m 'The fixture is in tests/data.'
      phasegate retry 3 --recheck
    """
    item = retry_task(project := Project(Path.cwd()), target, task, message, recheck=recheck)
    # A run that is under way does it itself.
    if is_tried := recheck and running_tasks(item) is None:
        run_item(project, item.id, Options(no_agent=True, task=task), out.say)
        item = resolve_started(project, item.id)
    has_landed = task in item.state.landed
    out.status(status_of(item), headline=f"Task {task} {'has landed' if has_landed else 'is open again'}.")
    return Exit.FAILED if is_tried and not has_landed else Exit.DONE


@click.command("skip")
@task_argument
@click.option("--reason", required=True, help="Why. It goes in the log, as a flag.")
@item_option
@json_option
def skip_command(task: str, reason: str, target: str | None, out: Output) -> None:
    """Leave a task undone, and free the tasks that wait for it.

    \b
    Example:
      phasegate skip 3 --reason 'Moved to the next release.'
    """
    item = skip(Project(Path.cwd()), target, task, reason)
    out.status(
        status_of(item),
        headline=f"Task {task} is skipped. Your skip is a flag, which the review will ask you to confirm.",
    )


@click.command("undo")
@task_argument
@item_option
@json_option
def undo_command(task: str, target: str | None, out: Output) -> None:
    """Revert a landed task in a new commit, and open it again.

    \b
    Example:
      phasegate undo 2
    """
    item, tasks, reverted, dependents = undo(Project(Path.cwd()), target, task, out.say)
    if dependents and not out.is_json:
        named = [f"{other} ({item.board.state(item.board.tasks[other])})" for other in dependents]
        out.line(("These depend on it, and stay as they are: ", "yellow"), listing(named, 20))
    did = "Its commit held no code, and any commits of your own stay as they are"
    if reverted:
        did = f"Reverted {listing(reverted)}"
    more = {"undone": tasks, "reverted": reverted, "dependents": dependents}
    out.status(status_of(item), more, headline=f"{did}. Task {listing(tasks)} is open again.")


@click.command("note")
@click.argument("text")
@click.option("--decision", is_flag=True, help="It is a decision. Later agents are told of it.")
@click.option("--question", is_flag=True, help="It is an open question.")
@click.option("--task", metavar="ID", shell_complete=complete_task, help="The task that it is about.")
@item_option
@json_option
def note_command(text: str, decision: bool, question: bool, task: str | None, target: str | None, out: Output) -> None:
    """Add a progress note, a decision or an open question to the log.

    It works during a run too, and from inside an agent's worktree.

    \b
    Example:
      phasegate note --decision 'Counters live in Redis, not in memory.'
    """
    if decision and question:
        raise click.UsageError("a note is a --decision or a --question, not both")
    kind = "decision" if decision else "question" if question else "note"
    item = note(Project(Path.cwd()), target, kind, text, task)
    out.status(status_of(item), headline=f"The {kind} is in the log of {item.id}.")
