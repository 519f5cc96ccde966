from pathlib import Path

import click

from orchestrator.cli.boundary import Exit
from orchestrator.cli.options import json_option
from orchestrator.cli.output import STYLES, Terminal, emit
from orchestrator.commands.doctor import Diagnosis, clean, examine
from orchestrator.items.project import Project

_TONES = {"ok": "good", "warn": "warn", "fail": "bad"}


@click.command("doctor")
@click.option("--clean", "cleaning", is_flag=True, help="Only remove leftover worktrees and old attempt refs.")
@json_option
def command(cleaning: bool, as_json: bool) -> int:
    """Check git, the settings, the agents and the set-up of a worktree.

    It makes a real worktree, and so runs your `setup` command. It calls no model. Exit 1 means that a line failed.

    \b
    Examples:
      phasegate doctor
      phasegate doctor --clean
    """
    terminal, findings = Terminal(stderr=as_json), []
    for finding in clean(Project(Path.cwd())) if cleaning else examine(Path.cwd(), terminal.progress):
        findings.append(finding)
        if not as_json:
            _show(terminal, finding)
    is_well = all(finding.state != "fail" for finding in findings)
    if as_json:
        emit({"ok": is_well, "findings": findings})
    return Exit.DONE if is_well else Exit.FAILED


def _show(terminal: Terminal, finding: Diagnosis) -> None:
    text, _, output = finding.text.partition("\n")
    terminal.line((f"{finding.state:6}", STYLES[_TONES[finding.state]]), (f"{finding.name:11}", "bold"), text)
    terminal.output(output)
    if finding.remedy:
        terminal.line(f"{'':17}hint: {finding.remedy}")
