"""The commands about a plan. Each loads only what it uses, since agents call some of them many times an hour."""

import itertools
import shlex
import sys
from pathlib import Path
from typing import Any

import click

from orchestrator.cli.boundary import EXITS, Exit
from orchestrator.cli.options import (
    as_option,
    complete_target,
    json_option,
    new_item_options,
    target_argument,
    tasks_option,
)
from orchestrator.cli.output import Output
from orchestrator.commands.next import Upcoming, upcoming
from orchestrator.commands.show import TaskOutline, outline
from orchestrator.items.project import Project
from orchestrator.plan.imports.detect import TOOLS
from orchestrator.plan.model import HowToRead
from orchestrator.plan.problems import SEVERITIES
from orchestrator.status.survey import survey
from orchestrator.text import count, listing, one_line

_PATH = click.Path(path_type=Path, readable=False)


@click.command("new")
@click.argument("name")
@click.option("--workflow", metavar="NAME", help="A workflow's name, or a YAML file. `spec` begins with requirements.")
@click.option(
    "--tier", type=click.IntRange(1, 5), metavar="N", help="Its risk tier. At 5, a person reviews each document."
)
@click.option("--goal", default="", metavar="TEXT", help="What is true when the work is done.")
@click.option("--from", "source", type=_PATH, metavar="FILE", help="Have an agent draft the tasks from this file.")
@click.option("--agent", metavar="NAME", help="Have this agent draft the tasks, until `lint` is clean.")
@click.option("--agent-cmd", "agent_command", metavar="COMMAND", help="The same, with a shell command as the agent.")
@json_option
def new_command(name: str, goal: str, tier: int | None, source: Path | None, out: Output, **given: Any) -> int:
    """Write a new plan from the template, or have an agent draft one.

    \b
    Examples:
      phasegate new rate-limit
      phasegate new 'Rate-limit the login route' --agent claude
      phasegate new rate-limit --from notes/design.txt
      phasegate new rate-limit --workflow spec --goal 'Five failed logins in a minute get a 429.'
    """
    from orchestrator.cli.run import agrees_to_plan, run_one, with_agents
    from orchestrator.commands.new import new
    from orchestrator.items.options import Options
    from orchestrator.status.status import status_of

    options = Options(**given)
    item = new(project := Project(Path.cwd()), name, goal, options, out.say, tier, source)
    path, is_drafted = str(project.root / item.plan_path), bool(options.agent or options.agent_command or source)
    if is_drafted and sys.stdin.isatty() and not out.is_json and agrees_to_plan(out, project, path, options):
        return EXITS[run_one(out, project, path, options)]
    advice = "Read it before you run it." if is_drafted else "Put your tasks in it."
    status = status_of(item)
    status.next = with_agents(status.next, options)
    out.status(status, headline="" if item.is_started else f"Wrote {item.plan_path}. {advice}")
    return Exit.DONE


@click.command("add")
@click.argument("title")
@click.option("--item", "target", metavar="TARGET", help="The plan's path or the item, where there are several.")
@click.option("--after", multiple=True, metavar="IDS", help="Ids, a range, all or none. The task above by default.")
@click.option("--check", "checks", multiple=True, metavar="COMMAND", help="A check that must pass. Repeatable.")
@click.option("--files", multiple=True, metavar="PATHS", help="Files that it changes, with commas. Repeatable.")
@json_option
def add_command(
    title: str, target: str | None, after: list[str], checks: list[str], files: list[str], out: Output
) -> None:
    """Append a task to a plan, in the plan's own style.

    \b
    Examples:
      phasegate add 'Token bucket' --files app/bucket.py --check 'pytest -q tests/test_bucket.py'
      phasegate add 'Document the limit' --item specs/001-login/tasks.md --after T003,T004
    """
    from orchestrator.commands.add import add
    from orchestrator.plan.append import NewTask

    if not all(map(one_line, (title, *after, *checks, *files))):
        raise click.UsageError("the title, --after, --check and --files cannot be empty")
    new = NewTask(one_line(title), _parts(after), [check.strip() for check in checks], _parts(files))
    if out.as_json(added := add(Path.cwd(), target, new)):
        return
    task = added.task
    waits = f"waits for {listing(task.after)}" if task.after else "waits for nothing"
    out.line("Added ", (f"{task.id}: {task.title}", "bold"), f" at {added.plan}:{task.line}. It {waits}.")
    if added.committed:
        out.line("The change to the plan is committed.")
    for flag in added.flags:
        out.line((f"flag: {flag}", "yellow"))
    out.next(f"phasegate run {shlex.quote(added.plan)}")


def _parts(values: list[str]) -> list[str]:
    return [one_line(part) for value in values for part in value.split(",") if part.strip()]


@click.command("import")
@click.argument("source", type=_PATH)
@click.option("-o", "--output", type=_PATH, metavar="FILE", help="The plan to write. It must not exist yet.")
@click.option("--tag", metavar="NAME", help="Which of Task Master's tags; master by default.")
@json_option
def import_command(source: Path, output: Path | None, tag: str | None, out: Output) -> None:
    """Write Task Master, beads or Backlog.md tasks as a plan.

    Ids, order, text and done state are kept, and SOURCE is not changed. A Markdown plan needs no import.

    \b
    Examples:
      phasegate import .taskmaster/tasks/tasks.json --output plan.md
      phasegate import .beads/issues.jsonl
      phasegate import backlog/
    """
    from orchestrator.commands.importing import import_plan

    if out.as_json(result := import_plan(source, output, tag)):
        return
    out.line(f"Wrote {result.plan}: {count(result.tasks, 'task')} from {TOOLS[result.dialect]}, {result.done} done.")
    for warning in result.warnings:
        out.line(("warning: ", "yellow"), warning)
    out.next(result.next)


@click.command("show")
@target_argument
@click.option("--infer-parallel", is_flag=True, help="Also free the tasks that share no file and consume nothing.")
@tasks_option
@json_option
def show_command(target: str | None, infer_parallel: bool, heading: str, out: Output) -> None:
    """Show a plan as phasegate reads it, and why each task waits. Runs nothing.

    \b
    Examples:
      phasegate show docs/plans/login.md
      phasegate show specs/001-login/tasks.md --infer-parallel
    """
    if out.as_json(plan := outline(Path.cwd(), target, infer_parallel=infer_parallel, how=HowToRead(heading=heading))):
        return
    out.line((plan.title, "bold"), (f"  ({plan.dialect} plan, {count(len(plan.tasks), 'task')})", "dim"))
    if plan.read_as:
        out.line(f"Read as the tasks: {plan.read_as}")
    for other in plan.left_out:
        out.line((f"Left out: {other}", "yellow"))
    if plan.goal:
        out.line(f"Goal: {plan.goal}")
    for check in plan.checks:
        out.line(f"Project check: {check}")
    for group, tasks in itertools.groupby(plan.tasks, lambda task: task.group):
        if group:
            out.line("\n", (group, "underline"))
        for task in tasks:
            _show_task(out, task)


def _show_task(out: Output, task: TaskOutline) -> None:
    title = (f"{task.id}: {task.title}", "bold")
    out.line("\n", ("[x] ", "green") if task.done else "[ ] ", title, ("  (optional)" if task.optional else "", "dim"))
    by_reason: dict[str, list[str]] = {}
    for other, reason in task.why.items():
        by_reason.setdefault(reason, []).append(other)
    facts = [
        *(("after", f"{', '.join(ids)}  ({reason})") for reason, ids in by_reason.items()),
        ("files", ", ".join(task.files)),
        *(("check", check) for check in task.checks),
        *(("manual", step) for step in task.manual),
        ("manual", task.by_person and f"for a person to {task.by_person}"),
        ("commit", (task.commit or "").partition("\n")[0]),
    ]
    for label, value in facts:
        if value:
            out.line((f"    {label:7}", "dim"), value)


@click.command("lint")
@click.argument("targets", metavar="[TARGET]...", nargs=-1, shell_complete=complete_target)
@click.option("--strict", is_flag=True, help="Exit 1 on a warning too.")
@click.option(
    "--ignore", type=click.Choice(list(SEVERITIES)), metavar="CODE", multiple=True, help="Leave a code out. Repeatable."
)
@json_option
def lint_command(targets: tuple[str, ...], strict: bool, ignore: tuple[str, ...], out: Output) -> Exit:
    """Report what is wrong with plans. Runs nothing.

    With no TARGET, the plan of every item that is not archived. Exits 1 if there is an error.

    \b
    Examples:
      phasegate lint plan.md
      phasegate lint --strict --ignore no-check docs/plans/*.md
    """
    from orchestrator.commands.lint import lint

    if not out.as_json(result := lint(Path.cwd(), targets, ignore)):
        hinted = set()
        for each in result.problems:
            severity = (each.severity, "red" if each.severity == "error" else "yellow")
            out.line((f"{each.file}:{each.line}: ", "bold"), severity, f": {each.message} ", (f"[{each.code}]", "dim"))
            if each.hint not in hinted:
                hinted.add(each.hint)
                out.line((f"    hint: {each.hint}", "dim"))
        found = f"{count(result.errors, 'error')}, {count(result.warnings, 'warning')}"
        out.line(*(["\n", found] if result.problems else ["No problems"]), f" in {count(len(result.plans), 'plan')}.")
    return Exit.FAILED if result.errors or (strict and result.warnings) else Exit.DONE


@click.command("graph")
@target_argument
@click.option(
    "--workflow",
    metavar="[NAME]",
    is_flag=False,
    flag_value="",
    help="Draw a workflow: a name, a YAML file or, with neither, the one that TARGET follows.",
)
@click.option(
    "--format", "form", type=click.Choice(["text", "mermaid", "dot"]), default="text", help="text by default."
)
@json_option
def graph_command(target: str | None, workflow: str | None, form: str, out: Output) -> None:
    """Draw a plan's tasks and critical path, or a workflow.

    \b
    Examples:
      phasegate graph plan.md
      phasegate graph plan.md --format dot | dot -Tsvg > plan.svg
      phasegate graph plan.md --workflow
      phasegate graph --workflow spec
    """
    from orchestrator.commands.graph import named_workflow, task_graph, workflow_of
    from orchestrator.render.graph import digraph, fits, flowchart, sketch

    if target and workflow:
        raise click.UsageError("give TARGET or a workflow's name, not both")
    if workflow is not None:
        project = Project(Path.cwd())
        graph = named_workflow(project, workflow) if workflow else workflow_of(project, target)
    elif form == "text" and not out.is_json:
        from orchestrator.cli.drawing import draw

        return draw(out, survey(Path.cwd(), target))
    else:
        graph = task_graph(survey(Path.cwd(), target))
    if not out.as_json(graph):
        click.echo(text := {"text": sketch, "mermaid": flowchart, "dot": digraph}[form](graph))
        if form == "mermaid" and not fits(text):
            click.echo("warning: this is more than Mermaid draws by default. Try --format dot.", err=True)
    return None


@click.command("next")
@target_argument
@click.option("--start", is_flag=True, help="Claim the first, as `start` does, and print its brief.")
@as_option
@new_item_options
@json_option
def next_command(target: str | None, start: bool, by: str, out: Output, **given: Any) -> None:
    """List the tasks that can start now, and what each unblocks.

    The task with the longest chain of work behind it comes first. Runs nothing, and needs no repository.

    \b
    Examples:
      phasegate next docs/plans/login.md
      phasegate next --start --as pat
      phasegate next --json | jq -r '.ready[0].id'
    """
    if start:
        from orchestrator.cli.work import take_and_brief

        take_and_brief(out, target, None, by, **given)
    elif not out.as_json(answer := upcoming(survey(Path.cwd(), target))):
        _show_upcoming(out, answer)


def _show_upcoming(out: Output, answer: Upcoming) -> None:
    for task in answer.ready:
        out.line((task.id, "bold cyan"), f": {one_line(task.title, 200)}")
        if task.unblocks:
            out.line((f"    unblocks {listing(task.unblocks)}; starts a chain of {count(task.path, 'task')}", "dim"))
    if answer.ready:
        others = (("running", answer.running), ("blocked", answer.blocked))
        asides = "".join(f"; {state}: {listing(ids)}" for state, ids in others if ids)
        out.line("\n", f"{answer.reason}, of {answer.open} open{asides}")
    else:
        out.line(f"No task is ready: {answer.reason}")
    out.next(answer.next)
