"""Every check, on the whole of an item's code."""

from collections.abc import Iterable

from msgspec.structs import replace

from orchestrator.engine.context import Run
from orchestrator.engine.proving.baseline import compared
from orchestrator.engine.proving.bench import Bench
from orchestrator.journal.evidence import CheckResult
from orchestrator.proof.allowance import Allowance
from orchestrator.proof.cases import Observation


def check_whole(run: Run, commit: str, commands: Iterable[str], base: str | None = None) -> tuple[CheckResult, ...]:
    """Failures from before the work are excused, and debts are not. With a `base`, cases are compared with it."""
    item, allowance = run.item, Allowance(run.item.state)
    own = {command for task in item.plan.tasks if task.id not in item.state.skipped for command in task.checks}

    def weigh(seen: Observation) -> CheckResult:
        result = compared(run, seen, base) if base and seen.result.command in item.project_checks else seen.result
        return result if result.command in own else replace(result, excuse=allowance.excuse(result))

    with run.ledger.pool.lease(commit) as worktree:
        bench = Bench(run, worktree, commit)
        return tuple(bench.check(command, weigh) for command in commands)
