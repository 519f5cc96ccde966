"""The commands that review an item, or audit one."""

import os
import shlex
import sys
from pathlib import Path

import click
import msgspec

from orchestrator.cli.boundary import EXITS, Exit
from orchestrator.cli.options import json_option, target_argument
from orchestrator.cli.output import Output, styled
from orchestrator.commands.ending import abandon, reopen
from orchestrator.commands.review import OpenReview, patch_to_review
from orchestrator.errors import InputError
from orchestrator.items.change import destination_of
from orchestrator.items.project import Project
from orchestrator.items.target import resolve_started
from orchestrator.review.sheet import as_typed
from orchestrator.status.status import status_of
from orchestrator.text import count, listing, one_line, printable
from orchestrator.verify.audit import verify
from orchestrator.verify.report import Audited, AuditReport

_COLOURS = {"+": "green", "-": "red", "@": "cyan", "d": "yellow"}
_MOST_SHOWN = 50


@click.command("review")
@target_argument
@click.option("--diff", is_flag=True, help="Show the change or, after a WARN, the part since that round.")
@click.option("--full", is_flag=True, help="Show the whole change, whatever was reviewed before.")
@json_option
def review_command(target: str | None, diff: bool, full: bool, out: Output) -> None:
    """Open the review file in your editor, then act on its verdict.

    A file that has lost its header or a box is restored first, with your comments kept.

    \b
    Examples:
      phasegate review --diff
      EDITOR=nano phasegate review plan.md
    """
    project = Project(Path.cwd())
    if diff or full:
        _show_patch(out, printable(patch_to_review(resolve_started(project, target), whole=full)))
        return
    review = OpenReview(project, target, "review", out.say)
    path = os.path.relpath(review.file)
    if review.restore():
        out.line(f"Restored {path}, with your comments kept.")
    if not out.is_json and (sys.stdin.isatty() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        _edit(review.file)
    else:
        out.line(f"The review is in {path}. Edit it, or use `phasegate approve` or `phasegate reject -m FINDING`.")
    out.status(review.go_on())


def _edit(file: Path) -> None:
    try:
        click.edit(filename=str(file))
    except click.ClickException as error:
        hint = "What was saved is still in the file. Check $VISUAL and $EDITOR, then: phasegate review"
        raise InputError("editor-failed", f"{error.message}, so nothing was acted on", hint=hint) from None


def _show_patch(out: Output, patch: str) -> None:
    if out.as_json({"diff": patch}):
        return
    if patch:
        lines = patch.removesuffix("\n").split("\n")
        click.echo_via_pager("\n".join(click.style(line, fg=_COLOURS.get(line[:1])) for line in lines))
    else:
        click.echo("No code has changed.")


@click.command("approve")
@target_argument
@click.option("-m", "--message", "findings", multiple=True, help="A minor finding, kept as deferred. Repeatable.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before ticking the required boxes.")
@json_option
def approve_command(target: str | None, findings: tuple[str, ...], yes: bool, out: Output) -> int:
    """Tick the open review's required boxes and PASS, and go on.

    \b
    Example:
      phasegate approve plan.md -m 'minor: app.py:12 could be named better'
    """
    review = OpenReview(Project(Path.cwd()), target, "approve", out.say)
    for box in (boxes := review.unticked()):
        out.line(("you confirm: ", "yellow"), box.label)
    if boxes and not yes and sys.stdin.isatty() and not click.confirm("Is all of that so?", err=True):
        out.line("Nothing was approved.")
        return Exit.WAITING
    out.status(review.give("PASS", findings))
    return Exit.DONE


@click.command("reject")
@target_argument
@click.option("-m", "--message", "findings", multiple=True, required=True, help="A finding. Repeatable.")
@click.option("--warn", is_flag=True, help="WARN, not FAIL: the next round covers only the fix.")
@click.option("--to", "back_to", metavar="PHASE", default="", help="Send the item back to this earlier phase.")
@json_option
def reject_command(target: str | None, findings: tuple[str, ...], warn: bool, back_to: str, out: Output) -> None:
    """Reject the open review, and add a task to fix the findings.

    \b
    Examples:
      phasegate reject -m 'major: app/login.py:42 the counter is never reset'
      phasegate reject --to design -m 'This cannot work with two servers'
    """
    if not all(map(as_typed, findings)):
        raise click.UsageError("-m needs a few words on what is wrong")
    review = OpenReview(Project(Path.cwd()), target, "reject", out.say)
    out.status(review.give("WARN" if warn else "FAIL", findings, back_to))


@click.command("reopen")
@target_argument
@json_option
def reopen_command(target: str | None, out: Output) -> None:
    """Bring back an abandoned item, or an archived one for another review.

    \b
    Example:
      phasegate reopen rate-limit
    """
    out.status(status_of(reopen(Project(Path.cwd()), target, out.say)))


@click.command("abandon")
@target_argument
@click.option("--reason", required=True, metavar="WHY", help="It goes in the log.")
@json_option
def abandon_command(target: str | None, reason: str, out: Output) -> None:
    """End an item that will not be finished. Its branch stays.

    `reopen` takes it up again.

    \b
    Example:
      phasegate abandon rate-limit --reason 'The proxy does this now.'
    """
    item = abandon(Project(Path.cwd()), target, reason)
    home, command = destination_of(item), "phasegate status"
    if item.project.repo.branch() == item.branch != home:
        command = f"git switch {shlex.quote(home)}"
    headline = f"{item.id} is abandoned. Its work stays on {item.branch}, and `phasegate reopen` takes it up again."
    out.status(msgspec.structs.replace(status_of(item), next=command), headline=headline)


@click.command("verify")
@target_argument
@click.option("--base", metavar="REF", help="Audit what has changed since REF, by REF's settings and workflows.")
@click.option("--no-rerun", is_flag=True, help="Do not run the checks again.")
@json_option
def verify_command(target: str | None, base: str | None, no_rerun: bool, out: Output) -> int:
    """Audit the checked-out commit: ticks, records, approvals, checks.

    It needs no agent and changes nothing. Exit 0 is complete and proved, 3 is honest but unfinished, and 1 is a
    violation.

    \b
    Examples:
      phasegate verify
      phasegate verify --base origin/main
    """
    report = verify(Path.cwd(), target, base, out.say, rerun=not no_rerun)
    if out.step:
        from orchestrator.ci.results import tell_audit

        tell_audit(out.step, Path.cwd(), report)
    if not out.as_json(report):
        _show_audit(out, report, no_rerun)
    return EXITS[report.result]


def _show_audit(out: Output, report: AuditReport, no_rerun: bool) -> None:
    accused = {violation.item for violation in report.violations}
    for item in report.items:
        if item.item not in accused:
            _show_item(out, item)
    for note in report.notes:
        out.line(("note: ", "yellow"), one_line(note))
    for violation in report.violations[:_MOST_SHOWN]:
        out.line((f"{violation.file}:{violation.line}: ", "bold"), (one_line(violation.message), "red"))
        failed = (check for check in report.checks if not check.holds and f"`{check.command}`" in violation.message)
        out.output(next((check.output for check in failed if violation.rule == "check"), ""))
    if report.violations:
        rest = "; --json lists them all" if len(report.violations) > _MOST_SHOWN else ""
        out.line(("failed", "red"), f": {count(len(report.violations), 'violation')}{rest}")
    elif report.result != "proved":
        rest = "a person is needed" if report.result == "waiting" else "there is work left"
        out.line((report.result, "yellow"), f": no violation, and {rest}")
    elif report.items:
        checks = "the checks were not run again" if no_rerun else f"{count(len(report.checks), 'check')} run again"
        out.line(("proved", "green"), f": {count(len(report.items), 'item')} complete, {checks}")
    else:
        out.line("no item has changed since the base" if report.base else "no item is active or new here")
    if report.next:
        out.next(report.next)


def _show_item(out: Output, item: Audited) -> None:
    facts = [item.reason]
    facts += [f"approved by {item.approved_by}"] if item.approved_by else []
    facts += [f"judged as it was merged, in {item.merged_in[:8]}"] if item.merged_in else []
    out.line((item.item, "bold"), ": ", styled(item.standing), f": {one_line('; '.join(facts))}")
    if item.unproved:
        out.line(("  unproved: ", "yellow"), f"task {listing(item.unproved)}, ticked before the start")
    if item.owed:
        out.line(("  owed: ", "yellow"), one_line(listing([str(debt) for debt in item.owed])))
    for flag in item.flags:
        out.line(("  flag: ", "yellow"), one_line(str(flag)))
