from pathlib import Path

import click

from orchestrator.cli.boundary import Exit
from orchestrator.cli.options import complete_target, json_option
from orchestrator.cli.output import emit
from orchestrator.commands.lint import LintReport, lint
from orchestrator.plan.problems import SEVERITIES
from orchestrator.text import count


@click.command("lint")
@click.argument("targets", metavar="[TARGET]...", nargs=-1, shell_complete=complete_target)
@click.option("--strict", is_flag=True, help="Exit 1 on a warning too.")
@click.option(
    "--ignore", type=click.Choice(list(SEVERITIES)), metavar="CODE", multiple=True, help="Leave a code out. Repeatable."
)
@json_option
def command(targets: tuple[str, ...], strict: bool, ignore: tuple[str, ...], as_json: bool) -> Exit:
    """Report what is wrong with plans. Runs nothing.

    With no TARGET, the plan of every item that is not archived. Exits 1 if there is an error.

    \b
    Examples:
      phasegate lint plan.md
      phasegate lint --strict --ignore no-check docs/plans/*.md
    """
    result = lint(Path.cwd(), targets, ignore)
    (emit if as_json else _show)(result)
    return Exit.FAILED if result.errors or (strict and result.warnings) else Exit.DONE


def _show(result: LintReport) -> None:
    from orchestrator.cli.output import Terminal

    line, hinted = Terminal().line, set()
    for each in result.problems:
        severity = (each.severity, "red" if each.severity == "error" else "yellow")
        line((f"{each.file}:{each.line}: ", "bold"), severity, f": {each.message} ", (f"[{each.code}]", "dim"))
        if each.hint not in hinted:
            hinted.add(each.hint)
            line((f"    hint: {each.hint}", "dim"))
    found = f"{count(result.errors, 'error')}, {count(result.warnings, 'warning')}"
    line(*(["\n", found] if result.problems else ["No problems"]), f" in {count(len(result.plans), 'plan')}.")
