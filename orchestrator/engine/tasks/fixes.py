"""Going back to the tasks adds one, which carries what has to be fixed."""

from collections.abc import Sequence
from itertools import count

from orchestrator.engine.context import Run
from orchestrator.engine.logs import final_results
from orchestrator.journal.records import Added, Blocked


def add_fix(run: Run, title: str, text: str, checks: Sequence[str] = ()) -> None:
    task = next(name for number in count(1) if (name := f"fix-{number}") not in run.item.board.tasks)
    run.ledger.hold(Added(task, title, text, run.item.code(), tuple(checks)))
    if run.item.state.setbacks > run.limits.rounds:
        run.ledger.hold(Blocked(task, f"the limit of {run.limits.rounds} rounds of fixes is reached"))


def answer_findings(run: Run) -> None:
    """If a review has sent the item back. Where it went further back and the plan gained tasks, those answer it."""
    item = run.item
    rejection = item.state.owed.get(item.state.phase)
    if rejection and (rejection.returns_to == item.state.phase or not item.board.open()):
        text = item.project.templates.prompt("findings.md", rejection=rejection)
        checks = [] if item.project_checks else [result.command for result in final_results(item) if result.passed]
        add_fix(run, f"answer the findings of review round {rejection.round}", text, checks)
