"""All that the result of a sync has to show before the branch moves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from orchestrator.checks.baseline import acceptance, hold_baseline
from orchestrator.checks.known_failures import KnownFailures
from orchestrator.checks.runner import checking
from orchestrator.checks.task import Rejected
from orchestrator.items.faults import provide_for_change
from orchestrator.items.item import Item
from orchestrator.items.options import NO_OPTIONS
from orchestrator.items.rules import with_current_rules
from orchestrator.items.transaction import Transaction
from orchestrator.journal.evidence import Change, CheckResult, Failure
from orchestrator.journal.records import SYNC_TASK
from orchestrator.runners.cases import Observation
from orchestrator.sync.combining import Sides
from orchestrator.tasks.leaks import find_local_paths


class Proved(NamedTuple):
    trial: Transaction
    """The item at a scratch commit that has the result, holding what was found. It is never published."""
    parents: list[str]
    checks: tuple[CheckResult, ...]


def prove(sides: Sides, tree: str, written: Sequence[Change]) -> Proved:
    """`written` is what an agent changed."""
    space, project, parents = sides.space, sides.item.project, sides.parents(tree)
    item = replace(sides.item, tip=project.repo.scratch_commit(tree, *parents))
    with space.pool.lease(sides.base.commit, tree=tree, bare=True) as worktree:
        if failure := find_local_paths(project, worktree, written) or provide_for_change(worktree, sides.base.commit):
            raise Rejected(failure)

    item = item.with_plan(item.read(item.plan_path) or b"").after(*filter(None, [sides.moved]))
    trial = Transaction(with_current_rules(item, NO_OPTIONS), space)
    hold_baseline(trial)
    trial.hold(*acceptance(trial.item) if space.options.accept_baseline else ())
    item, known = trial.item, KnownFailures(trial.item.state)

    def weigh(seen: Observation) -> CheckResult:
        return structs.replace(seen.result, excuse=known.excuse(seen.result, known.debts))

    with checking(space, item, item.tip, SYNC_TASK) as runner:
        results = [runner.check(command, weigh) for command in checks_so_far(item)]
    return Proved(trial, parents, tuple(each if each.holds else _unless_old(sides, item, each) for each in results))


def checks_so_far(item: Item) -> list[str]:
    """The project's, and those of the tasks that are done, bar any that later work is known to have broken."""
    done = {command for task in item.board.not_skipped() if task.id in item.board.settled for command in task.checks}
    done -= {flag.check for flag in item.state.raised if flag.kind == "check-broken"}
    return [command for command in item.board.final_checks() if command in item.project_checks or command in done]


def _unless_old(sides: Sides, item: Item, result: CheckResult) -> CheckResult:
    """No agent is asked to mend what was broken before the two sides met."""
    command, summary = result.command, f"`{result.command}` {result.outcome}"
    if command in KnownFailures(item.state).red:
        raise Rejected(Failure("baseline", f"{summary}, and is red on {sides.base.name} itself", result.output))
    if command not in item.project_checks and not sides.has_base:
        with checking(sides.space, sides.item, sides.item.tip, SYNC_TASK, aside="before the sync") as runner:
            if not runner.check(command, lambda seen: seen.result).holds:
                return structs.replace(result, excuse="failed, as it did before the sync")
    raise Rejected(Failure("check", summary, result.output))
