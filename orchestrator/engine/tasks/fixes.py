"""Going back to the tasks adds one, which carries what has to be fixed."""

from collections.abc import Sequence
from itertools import count

from orchestrator.engine.context import Run
from orchestrator.journal.records import Added, Blocked


def add_fix(run: Run, title: str, text: str, checks: Sequence[str] = ()) -> None:
    task = next(name for number in count(1) if (name := f"fix-{number}") not in run.item.board.tasks)
    run.ledger.hold(Added(task, title, text, run.item.code(), tuple(checks)))
    if run.item.state.setbacks > run.limits.rounds:
        run.ledger.hold(Blocked(task, f"the limit of {run.limits.rounds} rounds of fixes is reached"))
