"""The `tasks` phase: over once every task has landed or been skipped."""

from orchestrator.checks.baseline import take_baseline
from orchestrator.engine.context import Outcome, Run
from orchestrator.items.item import Item
from orchestrator.tasks.scheduler import Scheduler, answer_findings
from orchestrator.text import count, listing


def advance(run: Run) -> Outcome | None:
    answer_findings(run)
    if run.item.unsaved:
        run.ledger.commit(f"enter {run.item.state.phase}")
    if run.item.board.open():
        take_baseline(run)
    Scheduler(run).drain()
    item = run.item
    if item.board.open() or run.options.task:
        return None
    skipped = item.state.skipped.keys() & item.board.tasks.keys()
    done = f"{count(len(item.board.tasks) - len(skipped), 'task')} done"
    return Outcome("pass", f"{done}, {len(skipped)} skipped" if skipped else done)


def why_stale(item: Item, phase: str) -> str | None:
    open_tasks = [task.id for task in item.board.open()]
    return f"open again: task {listing(open_tasks)}" if open_tasks else None
