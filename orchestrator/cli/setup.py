"""The commands that set a project up, or try phasegate out."""

import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from textwrap import indent

import click

from orchestrator.ci.workflows import FOLDER, WorkflowFiles, write_workflows
from orchestrator.cli.boundary import Exit
from orchestrator.cli.options import json_option
from orchestrator.cli.output import STYLES, Output
from orchestrator.commands.doctor import clean, examine
from orchestrator.commands.init import HOMES, teach, write_settings
from orchestrator.demo import Demo
from orchestrator.errors import InputError
from orchestrator.items.project import Project
from orchestrator.render.schemas import KINDS, schema
from orchestrator.settings import FILE

_TONES = {"ok": "good", "warn": "warn", "fail": "bad"}
_OUTCOMES = {"written": ("wrote", "green"), "extended": ("added to", "green"), "kept": ("kept your", "yellow")}
_WORKFLOW_OUTCOMES = {
    "written": ("wrote", "green"),
    "unchanged": ("already there:", "dim"),
    "kept": ("kept yours, which differs (remove it to get a new one):", "yellow"),
}


@click.command("demo")
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--stop", is_flag=True, help="Stop at the review, and leave it to you.")
def demo_command(folder: Path | None, stop: bool) -> int:
    """Run a sample plan in a new repository. Needs no key and no network.

    The repository goes in FOLDER, or in a temporary one, and is left for you to look at.

    \b
    Example:
      phasegate demo
    """
    demo, out = Demo(folder or Path(tempfile.mkdtemp(prefix="phasegate-demo-"))), Output()
    out.line(("A sample repository and a plan of four tasks are in ", "bold"), str(demo.folder))
    out.line(
        "The agent and its reviewer are a scripted stand-in, not a model. The tests and the commits are real.", "\n"
    )
    with out.watching() as listener:
        review = demo.run(listener)
    out.line("\n", (f"A person has the last word, in {review.file.relative_to(demo.folder)}", "bold"), "\n")
    for text in indent(review.file.read_text(encoding="utf-8"), "    ").split("\n"):
        out.line(text)
    if stop:
        out.line(f"It is yours to review: cd {demo.folder} && phasegate review")
        return Exit.WAITING
    out.line(("The demo now ticks PASS in your place, as `phasegate approve` does", "bold"))
    status = review.give("PASS", [])
    out.status(status, in_full=True, after_gap=True)
    out.line("\n", ("The commits", "bold"))
    for commit in demo.commits():
        out.line(f"  {commit}")
    out.line("\n", ("The archive", "bold"))
    for path in demo.files(status.folder):
        out.line(f"  {path}")
    out.line("\n", f"Look around: cd {demo.folder} && git log --stat")
    return Exit.DONE if status.completion else Exit.FAILED


@click.command("init")
@click.option("--agent", type=click.Choice(list(HOMES)), help="Also give this agent a skill and the MCP server.")
@click.option("--github", is_flag=True, help="Write the workflows for GitHub Actions instead.")
@click.option("--uses", metavar="ACTION", help="With --github: where the action is, as OWNER/REPOSITORY@REF.")
@json_option
def init_command(agent: str | None, github: bool, uses: str | None, out: Output) -> None:
    """Write a short phasegate.yaml. It never replaces a file of yours.

    \b
    Examples:
      phasegate init
      phasegate init --agent claude
      phasegate init --github
    """
    if (github and agent) or (uses and not github):
        raise click.UsageError("--uses goes with --github, and --agent without it")
    project = Project(Path.cwd())
    if github:
        _show_workflows(out, write_workflows(project, uses))
        return
    may_ask = sys.stdin.isatty() and not out.is_json and not (project.root / FILE).exists()
    stays = may_ask and click.confirm("Should a run leave your checkout on its branch, so that you can keep working?")
    files = [write_settings(project, agent, switch=not stays), *(teach(project, agent) if agent else ())]
    if out.as_json({"files": files}):
        return
    for file in files:
        todo, *to_paste = file.todo.split("\n")
        out.line(_OUTCOMES[file.outcome], f" {file.path}", todo and f": {todo}")
        for text in to_paste:
            out.line(text)
    out.line("Read and commit what is new. Then write a plan, or run one that you have.")
    out.next("phasegate new NAME")


def _show_workflows(out: Output, setup: WorkflowFiles) -> None:
    if out.as_json(setup):
        return
    for file in setup.files:
        out.line(_WORKFLOW_OUTCOMES[file.outcome], f" {file.path}")
    if setup.is_guess and any(file.outcome == "written" for file in setup.files):
        out.line("\n", ("note: ", "yellow"), f"they say `uses: {setup.uses}`, which is a guess.")
        out.line("Put a copy of phasegate there, or correct those lines. --uses OWNER/REPOSITORY@REF sets them.")
    out.line("\n", "On GitHub, make the job `verify` a required check.")
    secret = f"add the secret {setup.secret}"
    out.line(f"For an agent to do the tasks there, {secret} and run `phasegate waves` under Actions.")
    out.next(f"git add {FOLDER} && git commit -m 'Add the phasegate workflows'")


@click.command("doctor")
@click.option("--clean", "cleaning", is_flag=True, help="Only remove leftover worktrees and old attempt refs.")
@json_option
def doctor_command(cleaning: bool, out: Output) -> int:
    """Check git, the settings, the agents and the set-up of a worktree.

    It makes a real worktree, and so runs your `setup` command. It calls no model. Exit 1 means that a line failed.

    \b
    Examples:
      phasegate doctor
      phasegate doctor --clean
    """
    findings = []
    for finding in clean(Project(Path.cwd())) if cleaning else examine(Path.cwd(), out.say):
        findings.append(finding)
        if not out.is_json:
            text, _, output = finding.text.partition("\n")
            out.line((f"{finding.state:6}", STYLES[_TONES[finding.state]]), (f"{finding.name:11}", "bold"), text)
            out.output(output)
            if finding.remedy:
                out.line(f"{'':17}hint: {finding.remedy}")
    is_well = all(finding.state != "fail" for finding in findings)
    out.as_json({"ok": is_well, "findings": findings})
    return Exit.DONE if is_well else Exit.FAILED


@click.command("schema")
@click.argument("kind", type=click.Choice(list(KINDS)))
def schema_command(kind: str) -> None:
    """Print the JSON Schema of phasegate.yaml or of a workflow.

    \b
    Example:
      phasegate schema settings > phasegate.schema.json
    """
    click.echo(schema(kind), nl=False)


@click.command("mcp")
def mcp_command() -> None:
    """Serve tasks to an interactive agent, over MCP on stdio.

    An agent's client starts this for you. It has no tool that approves.

    \b
    Example:
      phasegate init --agent claude
    """
    if not find_spec("mcp"):
        hint = "Install phasegate with its extra, as in: pipx install --force '.[mcp]'"
        raise InputError("missing-extra", "the MCP SDK is not installed", hint=hint)
    from orchestrator.mcp import serve

    serve()
