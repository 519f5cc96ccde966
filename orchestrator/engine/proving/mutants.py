"""Breaks the finished code on purpose, in a scratch worktree, to see whether the checks notice."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from msgspec.structs import replace

from orchestrator.engine.context import Run
from orchestrator.engine.item import Item
from orchestrator.engine.progress import Progress
from orchestrator.engine.proving.bench import Bench
from orchestrator.engine.proving.whole import check_whole
from orchestrator.engine.reviews.subject import own_change
from orchestrator.journal.evidence import CheckResult, Flag, MutantResult
from orchestrator.plan.model import Mutant, Task
from orchestrator.proof.allowance import Allowance
from orchestrator.proof.cases import Outcomes
from orchestrator.proof.mutation import NotApplied, mutated, reversals
from orchestrator.proof.testfiles import is_test
from orchestrator.text import count, listing

_MOST_AUTOMATIC = 200
_LEAST_SECONDS = 10
_SLOWER = 10


def listed_mutants(item: Item) -> list[tuple[Mutant, Task | None]]:
    tasks = (task for task in item.plan.tasks if task.id not in item.state.skipped)
    return [*((mutant, None) for mutant in item.plan.mutants), *((m, task) for task in tasks for m in task.mutants)]


def try_mutants(run: Run, results: Sequence[CheckResult]) -> tuple[MutantResult, ...]:
    """`results` are those of the code as it is. Only a check that holds on it can kill a mutant."""
    sound = [result for result in results if result.proves]
    tried = [_try_listed(run, mutant, task, sound) for mutant, task in listed_mutants(run.item)]
    return (*tried, *(_try_automatic(run, sound) if run.item.state.rules.mutate else ()))


def mutant_flags(results: Sequence[MutantResult]) -> Iterator[Flag]:
    for result in results:
        if result.listed and result.outcome != "killed":
            why = "survived" if result.outcome == "survived" else f"was {result.outcome}: {result.detail}"
            yield Flag("mutant", f"the mutant {result.name} {why}", result.task)


def _try_listed(run: Run, mutant: Mutant, task: Task | None, sound: Sequence[CheckResult]) -> MutantResult:
    item = run.item
    result = MutantResult(str(mutant), "not applied", task=task.id if task else "", listed=True)
    try:
        content = mutated(item.read(mutant.file), mutant)
    except NotApplied as reason:
        return _say(run, replace(result, detail=str(reason)))
    if mutant.check:
        sound = [each for each in check_whole(run, item.tip, [mutant.check]) if each.proves]
    elif task:
        sound = [each for each in sound if each.command in item.checks_for(task)]
    return _try(run, result, mutant.file, content, sound)


def _try_automatic(run: Run, sound: Sequence[CheckResult]) -> Iterator[MutantResult]:
    project, deadline = run.item.project, time.monotonic() + run.limits.mutation
    blob = project.repo.objects.blob
    by_file = [
        [(change.path, each) for each in reversals(change.path, blob(change.old), blob(change.new) or b"")]
        for change in own_change(run.item).files
        if change.new_mode.startswith("100") and not is_test(change.path, project.settings.tests)
    ]
    # Files take turns, so that a short budget reaches each of them.
    queue = list(filter(None, chain(*zip_longest(*by_file))))
    for number, (path, reversal) in enumerate(queue):
        if time.monotonic() > deadline or number == _MOST_AUTOMATIC:
            yield _say(run, MutantResult(count(len(queue) - number, "more hunk"), "not tried", "the budget ran out"))
            return
        yield _try(run, MutantResult(reversal.name, "not tried"), path, reversal.content, sound)


def _try(
    run: Run, result: MutantResult, path: str, content: bytes | None, sound: Sequence[CheckResult]
) -> MutantResult:
    if not sound:
        return _say(run, replace(result, outcome="not tried", detail="no check for it passes on the code as it is"))
    allowance = Allowance(run.item.state)
    # A mutant can turn a loop into an endless one.
    seconds = max(_LEAST_SECONDS, _SLOWER * max(each.seconds for each in sound))
    launcher = run.launcher.within(min(run.launcher.timeout, seconds))
    with run.ledger.pool.lease(run.item.tip) as worktree:
        worktree.rewrite(path, content)
        bench = Bench(run, worktree, worktree.tree(), aside="mutant", launcher=launcher)
        for command in (each.command for each in sound):
            seen, outcomes, _ = bench.recall(command) or bench.observe(command)
            if not (seen.passed or allowance.excuse(seen)):
                return _say(run, _caught(result, seen, allowance.new_failures(seen), outcomes or {}))
    return _say(run, replace(result, outcome="survived"))


def _caught(result: MutantResult, seen: CheckResult, cases: Sequence[str], outcomes: Outcomes) -> MutantResult:
    if result.listed and cases and all(outcomes.get(case) == "unloaded" for case in cases):
        return replace(
            result, outcome="not tried", detail="it keeps the code from loading, which any test would notice"
        )
    how = seen.fault or listing(cases, 2) or seen.last_line
    return replace(result, outcome="killed", detail=f"`{seen.command}`" + (f": {how}" if how else ""))


def _say(run: Run, result: MutantResult) -> MutantResult:
    text = f"mutant {result.name}: {result.outcome}" + (f" ({result.detail})" if result.detail else "")
    run.say(Progress("info" if result.outcome == "killed" else "warn", text, result.task))
    return result
