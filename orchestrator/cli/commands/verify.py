from pathlib import Path

import click

from orchestrator.ci.results import tell_audit
from orchestrator.cli.boundary import Exit
from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import Terminal, emit, styled
from orchestrator.text import count, listing, one_line
from orchestrator.verify.audit import verify
from orchestrator.verify.report import Audited, AuditReport

_EXITS = {"proved": Exit.DONE, "violated": Exit.FAILED, "waiting": Exit.WAITING, "unfinished": Exit.WAITING}
_MOST_SHOWN = 50


@click.command("verify")
@target_argument
@click.option("--base", metavar="REF", help="Audit what has changed since REF, by REF's settings and workflows.")
@click.option("--no-rerun", is_flag=True, help="Do not run the checks again.")
@json_option
def command(target: str | None, base: str | None, no_rerun: bool, as_json: bool) -> int:
    """Audit the checked-out commit: ticks, records, approvals, checks.

    It needs no agent and changes nothing. Exit 0 is complete and proved, 3 is honest but unfinished, and 1 is a
    violation.

    \b
    Examples:
      phasegate verify
      phasegate verify --base origin/main
    """
    terminal = Terminal(stderr=as_json)
    report = verify(Path.cwd(), target, base, terminal.progress, rerun=not no_rerun)
    tell_audit(Path.cwd(), report)
    if as_json:
        emit(report)
    else:
        _show(terminal, report, no_rerun)
    return _EXITS[report.result]


def _show(terminal: Terminal, report: AuditReport, no_rerun: bool) -> None:
    accused = {violation.item for violation in report.violations}
    for item in report.items:
        if item.item not in accused:
            _show_item(terminal, item)
    for note in report.notes:
        terminal.line(("note: ", "yellow"), one_line(note))
    for violation in report.violations[:_MOST_SHOWN]:
        terminal.line((f"{violation.file}:{violation.line}: ", "bold"), (one_line(violation.message), "red"))
        failed = (check for check in report.checks if not check.holds and f"`{check.command}`" in violation.message)
        terminal.output(next((check.output for check in failed if violation.rule == "check"), ""))
    if report.violations:
        rest = "; --json lists them all" if len(report.violations) > _MOST_SHOWN else ""
        terminal.line(("failed", "red"), f": {count(len(report.violations), 'violation')}{rest}")
    elif report.result != "proved":
        rest = "a person is needed" if report.result == "waiting" else "there is work left"
        terminal.line((report.result, "yellow"), f": no violation, and {rest}")
    elif report.items:
        checks = "the checks were not run again" if no_rerun else f"{count(len(report.checks), 'check')} run again"
        terminal.line(("proved", "green"), f": {count(len(report.items), 'item')} complete, {checks}")
    else:
        terminal.line("no item has changed since the base" if report.base else "no item is active or new here")
    if report.next:
        terminal.line("next: ", (report.next, "bold"))


def _show_item(terminal: Terminal, item: Audited) -> None:
    facts = [item.reason]
    facts += [f"approved by {item.approved_by}"] if item.approved_by else []
    facts += [f"judged as it was merged, in {item.merged_in[:8]}"] if item.merged_in else []
    terminal.line((item.item, "bold"), ": ", styled(item.standing), f": {one_line('; '.join(facts))}")
    if item.unproved:
        terminal.line(("  unproved: ", "yellow"), f"task {listing(item.unproved)}, ticked before the start")
    if item.owed:
        terminal.line(("  owed: ", "yellow"), one_line(listing([str(debt) for debt in item.owed])))
    for flag in item.flags:
        terminal.line(("  flag: ", "yellow"), one_line(str(flag)))
