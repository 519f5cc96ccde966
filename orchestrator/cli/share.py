"""The commands that share an item: with its base branch, with reviewers, or among machines."""

import shlex
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from orchestrator.ci.results import tell_ending
from orchestrator.ci.step import Annotation
from orchestrator.cli.boundary import EXITS, Exit
from orchestrator.cli.options import (
    baseline_option,
    item_option,
    json_option,
    require_one_agent,
    target_argument,
    task_argument,
)
from orchestrator.cli.output import Output
from orchestrator.commands.merge import merge
from orchestrator.commands.pr import post_pull_request
from orchestrator.commands.sync import sync
from orchestrator.commands.waves import MOST_JOBS, attempt_task, land_wave, matrix_of
from orchestrator.errors import Paused
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.items.workspace import Workspace
from orchestrator.tasks.waves import shared_item
from orchestrator.text import count, listing, one_line


@click.command("sync")
@target_argument
@click.option("--rebase", is_flag=True, help="Put the item's commits on top of the base, in place of a merge.")
@click.option("--base", metavar="REF", help="Move the item onto REF, without what it built on. It is a rebase.")
@click.option("--agent", metavar="NAME", help="Who settles a conflict. As for `phasegate run`.")
@click.option("--agent-cmd", "agent_command", metavar="COMMAND", help="As for `phasegate run`.")
@click.option("--no-agent", is_flag=True, help="On a conflict, name the files and change nothing.")
@baseline_option
@json_option
def sync_command(target: str | None, rebase: bool, out: Output, **given: Any) -> None:
    """Bring the base branch into an item, active or archived.

    The item's branch moves only if the checks pass on the result. An approval stands where the item's own change is
    the same. Nothing is fetched or pushed. Safe to repeat.

    \b
    Examples:
      git fetch && phasegate sync
      phasegate sync rate-limit --rebase --no-agent
      phasegate sync rate-limit --base main
    """
    require_one_agent(options := Options(**given))
    with out.watching() as listener:
        status, synced = sync(Project(Path.cwd()), target, options, listener, rebase=rebase)
    out.status(status, {"synced": synced})


@click.command("pr")
@target_argument
@click.option("--remote", default="origin", metavar="NAME", show_default=True, help="The remote that is on GitHub.")
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@json_option
def pr_command(target: str | None, remote: str, draft: bool, out: Output) -> None:
    """Push an item's branch, and open or update its pull request.

    The body is a reviewer's briefing, made from the evidence. It needs GITHUB_TOKEN or GH_TOKEN. Safe to repeat.

    \b
    Example:
      GITHUB_TOKEN=$(gh auth token) phasegate pr rate-limit
    """
    if not out.as_json(posted := post_pull_request(Project(Path.cwd()), target, remote, out.say, draft=draft)):
        out.line((posted.action, "green"), f" pull request {posted.number}: {one_line(posted.url)}")
        out.next(posted.next)


@click.command("merge")
@target_argument
@click.option("--squash", is_flag=True, help="Make one commit of it, with a message written from the plan.")
@json_option
def merge_command(target: str | None, squash: bool, out: Output) -> None:
    """Bring a completed item into its base branch.

    The branch moves only if the item's checks pass on the merged code. Nothing is pushed. Safe to repeat.

    \b
    Examples:
      phasegate merge rate-limit
      phasegate merge --squash
    """
    if out.as_json(merged := merge(Project(Path.cwd()), target, out.say, squash=squash)):
        return
    if merged.commit:
        proof = f"{count(len(merged.checks), 'check')} passed" if merged.checks else "there was no check to run"
        out.line(("merged", "green"), f" {listing(merged.items)} into {merged.into} as {merged.commit[:8]}; {proof}")
    else:
        out.line(f"{merged.into} already has {merged.item}")
    out.next(merged.next)


@click.command("matrix")
@target_argument
@click.option("--jobs", type=click.IntRange(1, MOST_JOBS), metavar="N", help=f"At most N. {MOST_JOBS} by default.")
@click.option("--remote", metavar="NAME", help="Read the item, and its failed attempts, from this remote.")
@json_option
def matrix_command(target: str | None, out: Output, **given: Any) -> None:
    """List the tasks of the next wave, as a job matrix.

    Each goes to `phasegate attempt`, on any machine. `phasegate land` then takes in what they made.

    \b
    Example:
      phasegate matrix plan.md --remote origin --json
    """
    space = Workspace(Project(Path.cwd()), options=Options(**given))
    item = shared_item(space, target)
    matrix = matrix_of(space, item)
    later = f"{count(matrix.later, 'more task')} can start, and must wait for another wave" if matrix.later else ""
    if out.step:
        out.step.items.append(item)
        out.step.outputs |= {"matrix": {"include": matrix.include}, "count": len(matrix.include)}
        untitled = [{"task": job.task, "attempt": job.attempt, "key": job.key} for job in matrix.include]
        out.step.outputs["wave"] = {"include": untitled}
        out.step.conclude("passed", *([Annotation("notice", "this wave is full", later)] if later else []))
    if out.as_json(matrix):
        return
    if matrix.include:
        out.table(["Task", "Attempt", "Title"], ([job.task, str(job.attempt), job.title] for job in matrix.include))
        out.line(*([later, "\n"] if later else []))
        out.next(f"{item.command('attempt', matrix.include[0].task)} --out FOLDER{_remote(space.options)}")
    else:
        out.line("No task is waiting for an attempt.")
        out.next(f"phasegate status {item.target}")


@click.command("attempt")
@task_argument
@item_option
@click.option(
    "--out",
    "folder",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Where the file for `phasegate land` goes.",
)
@click.option("--agent", metavar="NAME", help="As for `phasegate run`.")
@click.option("--agent-cmd", "agent_command", metavar="COMMAND", help="As for `phasegate run`.")
@click.option("--remote", metavar="NAME", help="Read the item, and its failed attempts, from this remote.")
@json_option
def attempt_command(target: str | None, folder: Path, out: Output, **given: Any) -> int:
    """Give one task to an agent, and put its change in a file.

    It commits and pushes nothing. If the checks fail it exits 1, and still writes the file, so that the attempt counts.

    \b
    Example:
      phasegate attempt 2 --item plan --agent claude --out ../attempts
    """
    options = Options(**given)
    if options.agent and options.agent_command:
        raise click.UsageError("--agent and --agent-cmd contradict each other")
    with out.watching() as listener:
        made = attempt_task(Workspace(Project(Path.cwd()), listener, options), target, folder)
    if out.step:
        title = f"task {made.task}, attempt {made.attempt}"
        why = [Annotation("warning", title, f"{made.failure.summary}\n{made.failure.output}")] if made.failure else []
        out.step.outputs |= {"item": made.item, "file": made.file}
        out.step.conclude("failed" if made.failure else "passed", *why)
    if not out.as_json(made):
        verdict = (f"failed: {one_line(made.failure.summary)}", "red") if made.failure else ("passed", "green")
        out.line(f"Attempt {made.attempt} at task {made.task} ", verdict)
        out.next(f"phasegate land {shlex.join([made.file, '--item', made.item])}{_remote(options)}")
    return Exit.FAILED if made.failure else Exit.DONE


@click.command("land")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@item_option
@click.option("--reviewer", "reviewers", multiple=True, metavar="NAME", help="As for `phasegate run`.")
@click.option("--reviewer-cmd", "reviewer_command", metavar="COMMAND", help="As for `phasegate run`.")
@click.option("--remote", metavar="NAME", help="Push the item, and its failed attempts, to this remote.")
@json_option
def land_command(paths: tuple[Path, ...], target: str | None, out: Output, **given: Any) -> int:
    """Check a wave's changes again, and land those that pass.

    PATHS are the files that `phasegate attempt` wrote, or folders of them. Only their code is taken. The item then goes
    as far as it can with no implementer. Exit 0 means that it is complete, or that there is another wave to run.

    \b
    Example:
      phasegate land ../attempts --item plan --remote origin
    """
    project, options = Project(Path.cwd()), Options(no_agent=True, **given)
    with out.watching() as listener:
        ending, more, stalled = land_wave(Workspace(project, listener, options), target, paths)
    status, matrix = ending.status, f"phasegate matrix {shlex.quote(ending.status.item)}{_remote(options)}"
    if more:
        status = replace(status, standing="ready", reason="there is another wave to run", next=matrix)
    if out.step:
        tell_ending(out.step, project, ending)
        out.step.outputs["more"] = more
    if stalled:
        hint = f"See why the attempts made no file, then start the wave again: {matrix}"
        raise Paused("no-attempts", "tasks can start, but no attempt at one was handed over", hint=hint)
    out.status(status, {"more": more}, in_full=True, after_gap=True)
    return Exit.DONE if more else EXITS[ending.result]


def _remote(options: Options) -> str:
    return f" --remote {shlex.quote(options.remote)}" if options.remote else ""
