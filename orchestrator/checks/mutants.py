"""Breaks the finished code on purpose, in a scratch worktree, to see whether the checks notice."""

import re
import time
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain, zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.checks.baseline import check_whole
from orchestrator.checks.known_failures import KnownFailures
from orchestrator.checks.runner import CheckRunner
from orchestrator.checks.test_files import is_test
from orchestrator.items.change import own_change
from orchestrator.items.item import Item
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import CheckResult, Flag, MutantResult
from orchestrator.plan.model import Mutant, Task
from orchestrator.progress import Progress
from orchestrator.runners.cases import Outcomes
from orchestrator.text import count, listing, one_line

_MOST_AUTOMATIC = 200
_LEAST_SECONDS = 10
_SLOWER = 10

_NOT_CODE = re.compile(r"\.(?:md|rst|adoc|txt|lock|sum|svg)$|-lock\.\w+$|(?:^|/)(?:\.|LICEN[CS]E|CHANGE)[^/]*$")
_COMMENT = re.compile(rb"\s*(?:#(?: |$)|//|/\*|\*(?: |/|$)|-- |$)")
_LONGEST = 20_000


class NotApplied(Exception):
    pass


class Reversal(NamedTuple):
    name: str
    content: bytes | None
    """None where the file is gone."""


def try_mutants(space: Workspace, item: Item, results: Sequence[CheckResult]) -> tuple[MutantResult, ...]:
    """`results` are those of the code as it is. Only a check that holds on it can kill a mutant."""
    sound = [result for result in results if result.proves]
    tried = [_try_listed(space, item, mutant, task, sound) for mutant, task in item.board.mutants()]
    return (*tried, *(_try_automatic(space, item, sound) if item.state.rules.mutate else ()))


def mutant_flags(results: Sequence[MutantResult]) -> Iterator[Flag]:
    for result in results:
        if result.listed and result.outcome != "killed":
            why = "survived" if result.outcome == "survived" else f"was {result.outcome}: {result.detail}"
            yield Flag("mutant", f"the mutant {result.name} {why}", result.task)


def _try_listed(
    space: Workspace, item: Item, mutant: Mutant, task: Task | None, sound: Sequence[CheckResult]
) -> MutantResult:
    result = MutantResult(str(mutant), "not applied", task=task.id if task else "", listed=True)
    try:
        content = mutated(item.read(mutant.file), mutant)
    except NotApplied as reason:
        return _say(space, replace(result, detail=str(reason)))
    if mutant.check:
        sound = [each for each in check_whole(space, item, item.tip, [mutant.check]) if each.proves]
    elif task:
        sound = [each for each in sound if each.command in item.board.checks_for(task)]
    return _try(space, item, result, mutant.file, content, sound)


def _try_automatic(space: Workspace, item: Item, sound: Sequence[CheckResult]) -> Iterator[MutantResult]:
    project, deadline = item.project, time.monotonic() + space.limits.mutation
    blob = project.repo.objects.blob
    by_file = [
        [(change.path, each) for each in reversals(change.path, blob(change.old), blob(change.new) or b"")]
        for change in own_change(item).files
        if change.new_mode.startswith("100") and not is_test(change.path, project.settings.tests)
    ]
    # Files take turns, so that a short budget reaches each of them.
    queue = list(filter(None, chain(*zip_longest(*by_file))))
    for number, (path, reversal) in enumerate(queue):
        if time.monotonic() > deadline or number == _MOST_AUTOMATIC:
            yield _say(space, MutantResult(count(len(queue) - number, "more hunk"), "not tried", "the budget ran out"))
            return
        yield _try(space, item, MutantResult(reversal.name, "not tried"), path, reversal.content, sound)


def _try(
    space: Workspace, item: Item, result: MutantResult, path: str, content: bytes | None, sound: Sequence[CheckResult]
) -> MutantResult:
    if not sound:
        return _say(space, replace(result, outcome="not tried", detail="no check for it passes on the code as it is"))
    known = KnownFailures(item.state)
    # A mutant can turn a loop into an endless one.
    seconds = min(space.launcher.timeout, max(_LEAST_SECONDS, _SLOWER * max(each.seconds for each in sound)))
    with space.pool.lease(item.tip) as worktree:
        worktree.rewrite(path, content)
        runner = CheckRunner(space, item, worktree, worktree.tree(), aside="mutant")
        for command in (each.command for each in sound):
            seen, outcomes, _ = runner.recall(command) or runner.observe(command, seconds)
            if not (seen.passed or known.excuse(seen)):
                return _say(space, _caught(result, seen, known.new_failures(seen), outcomes or {}))
    return _say(space, replace(result, outcome="survived"))


def _caught(result: MutantResult, seen: CheckResult, cases: Sequence[str], outcomes: Outcomes) -> MutantResult:
    if result.listed and cases and all(outcomes.get(case) == "unloaded" for case in cases):
        return replace(
            result, outcome="not tried", detail="it keeps the code from loading, which any test would notice"
        )
    how = seen.fault or listing(cases, 2) or seen.last_line
    return replace(result, outcome="killed", detail=f"`{seen.command}`" + (f": {how}" if how else ""))


def _say(space: Workspace, result: MutantResult) -> MutantResult:
    text = f"mutant {result.name}: {result.outcome}" + (f" ({result.detail})" if result.detail else "")
    space.say(Progress("info" if result.outcome == "killed" else "warn", text, result.task))
    return result


def mutated(content: bytes | None, mutant: Mutant) -> bytes:
    if content is None:
        raise NotApplied("there is no such file")
    lines, old = content.splitlines(keepends=True), mutant.old.encode()
    found = [n for n, line in enumerate(lines) if mutant.line in (0, n + 1) for _ in range(line.count(old))]
    if len(found) != 1:
        advice = f"; name one as `{mutant.file}:{found[0] + 1}`" if len(set(found)) > 1 else ""
        raise NotApplied(f"the text is there {count(len(found), 'time')}{advice}")
    lines[found[0]] = lines[found[0]].replace(old, mutant.new.encode())
    return b"".join(lines)


def reversals(path: str, old: bytes | None, new: bytes) -> Iterator[Reversal]:
    """The file with one hunk undone at a time. Prose, comments and layout are no check's business."""
    before, after = (old or b"").splitlines(keepends=True), new.splitlines(keepends=True)
    if _NOT_CODE.search(path) or b"\0" in new or max(len(before), len(after)) > _LONGEST:
        return
    for _, old_start, old_end, start, end in SequenceMatcher(None, before, after).get_opcodes():
        was, now = _code(before[old_start:old_end]), _code(after[start:end])
        if was != now:
            text = one_line((now or was)[0].decode(errors="replace").replace("`", "'"), 60)
            name = f"{path}: without the new file" if old is None else f"{path}:{start + 1}: undoing `{text}`"
            undone = b"".join([*after[:start], *before[old_start:old_end], *after[end:]])
            yield Reversal(name, None if old is None else undone)


def _code(lines: list[bytes]) -> list[bytes]:
    return [line.rstrip() for line in lines if not _COMMENT.match(line)]
