"""Whether another agent call may be made."""

from collections.abc import Iterator

from msgspec.structs import asdict

from orchestrator.engine.context import Run
from orchestrator.errors import Paused
from orchestrator.journal.spending import Spending, total
from orchestrator.settings import FILE, Budget


def why_spent(run: Run, task: str = "", under_way: int = 0) -> str | None:
    """With no `task`, for a call that is not an attempt. `under_way` are the attempts that have yet to be noted."""
    for who, key, budget, spending in _accounts(run, task):
        for unit, limit in asdict(budget).items():
            used = (getattr(spending, unit) or 0) + (under_way if (key, unit) == ("item", "attempts") else 0)
            if limit is not None and used >= limit and (task or unit != "attempts"):
                return f"{who} has used {used:,} of its {limit:,} {unit} (budget.{key}.{unit})"
    return None


def require_budget(run: Run, task: str = "") -> None:
    if reason := why_spent(run, task):
        raise Paused("budget", reason, hint=f"Raise it in {FILE}, then run again. Finished work is kept.")


def dollars_left(run: Run, task: str) -> float | None:
    left = (b.dollars - (spending.dollars or 0) for _, _, b, spending in _accounts(run, task) if b.dollars is not None)
    return min(left, default=None)


def _accounts(run: Run, task: str) -> Iterator[tuple[str, str, Budget, Spending]]:
    budgets = run.item.project.settings.budget
    if budgets.item != Budget():
        yield run.item.id, "item", budgets.item, total(run.item.spent())
    if task and budgets.task != Budget():
        yield f"task {task}", "task", budgets.task, total([spend for spend in run.item.spent() if spend.task == task])
