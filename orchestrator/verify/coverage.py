"""The code is what the items ended with. Blobs are compared, so a rebase or a squash makes no difference."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from posixpath import basename, dirname
from typing import NamedTuple

from orchestrator.items.change import commit_of, own_change
from orchestrator.items.item import Item
from orchestrator.items.project import Project
from orchestrator.journal.evidence import Change
from orchestrator.journal.records import Completed
from orchestrator.repo.history import History
from orchestrator.review.sameness import on_older_base
from orchestrator.text import printable
from orchestrator.verify.commit import CommittedItems
from orchestrator.verify.report import Violation, first_difference
from orchestrator.verify.scope import Span

Version = tuple[str, str]
"""A blob and its mode. Both are empty where there is no such file."""


class FileStep(NamedTuple):
    """An item's change to the file or, with two sources, a merge that git made unaided."""

    sources: tuple[Version, ...]
    result: Version
    rank: int
    """Its place in history. After a squash, several have the same."""
    item: str = ""


class Coverage:
    def __init__(self, project: Project, span: Span, items: Sequence[Item]) -> None:
        """`items` are those that were worked on in `span`, as its head has them."""
        history = History(project.repo, span.head)
        self._project, self._span, self._items = project, span, {item.id: item for item in items}
        self._parents = history.parents(span.base)
        self._ranks = {commit: rank for rank, commit in enumerate(self._parents)}
        self._changes = {printable(change.path): change for change in project.repo.changes(span.base, span.head)}
        self._base = CommittedItems(project, span.base)
        self._steps: dict[str, list[FileStep]] = defaultdict(list)
        for item in items:
            self._add_item(item)
        for commit, parents in self._parents.items():
            if len(parents) == 2:
                self._add_merge(commit, parents)

    def violations(self) -> Iterator[Violation]:
        forks = {parent for parents in self._parents.values() for parent in parents} - self._parents.keys()
        for path in sorted(filter(self._is_code, {*self._changes, *self._steps})):
            base, now = self._ends(path)
            steps, older = self._steps[path], [self._version(fork, path) for fork in forks]
            stale = broken(steps, base, now, older)
            if stale is not None and not self._is_carried_over(path, older):
                yield from filter(None, [self._violation(path, stale)])

    def _is_carried_over(self, path: str, older: list[Version]) -> bool:
        """Whether a squash or a rebase has put each item's very change on a base that had changed the file too."""
        repo, ends, steps = self._project.repo, self._ends(path), self._steps[path]
        commits = History(repo, self._span.head).commits(self._span.base, paths=[path], options=["--no-merges"])
        moves = [
            ((self._version(f"{commit}^", path), self._version(commit, path)), self._ranks[commit])
            for commit in commits
        ]
        merges = []
        for (before, after), rank in [*moves, (ends, len(self._ranks))]:
            sources = {step.sources[0] for step in steps if step.item and step.sources[0][1] == before[1]}
            for source in sources - {before}:
                theirs = on_older_base(repo, before[0], after[0], source[0]), after[1]
                if theirs[0] and theirs != source and _leads(FileStep((), source, -1), theirs, steps):
                    merges.append(FileStep((before, theirs), after, rank))
        starts = [*older, *(merge.sources[1] for merge in merges)]
        return bool(merges) and broken([*steps, *merges], *ends, starts) is None

    def _rank(self, item: Item) -> int:
        """How late in the history it was completed."""
        commit = commit_of(item, item.state.last_record(Completed)) if item.state.completed else None
        return self._ranks.get(commit or "", len(self._ranks))

    def _add_item(self, item: Item) -> None:
        completed, rank = item.state.completed, self._rank(item)
        ends = {change.path: change for change in (completed.files if completed else own_change(item).files)}
        # What an earlier round changed, and this one does not, it has put back.
        earlier = (change for each in item.state.events(Completed) for change in each.files if change.path not in ends)
        began_before = not self._span.is_whole or self._base.has(item, item.state.records[0])
        for change in [*ends.values(), *(earlier if began_before else ())]:
            old, new = _versions(change)
            source = self._ends(change.path)[0] if began_before else old
            self._steps[change.path].append(FileStep((source,), new if change.path in ends else old, rank, item.id))

    def _add_merge(self, commit: str, parents: list[str]) -> None:
        repo = self._project.repo
        one, other = ({change.path: change for change in repo.changes(parent, commit)} for parent in parents)
        if paths := set(filter(self._is_code, one.keys() & other.keys())):
            for path in paths - History(repo, commit).merged_by_hand():
                (ours, result), (theirs, _) = _versions(one[path]), _versions(other[path])
                self._steps[printable(path)].append(FileStep((ours, theirs), result, self._ranks[commit]))

    def _is_code(self, path: str) -> bool:
        """The path of a plan is the item's own while it holds that plan, or nothing."""
        owners = (item for item in self._items.values() if path in (item.state.started.plan, item.state.plan))
        is_plan = any(item.read(path) in (None, item.plan_data) for item in owners)
        return not is_plan and not path.startswith(f"{self._project.work}/")

    def _ends(self, path: str) -> tuple[Version, Version]:
        if change := self._changes.get(path):
            return _versions(change)
        return (same := self._version(self._span.head, path)), same

    def _version(self, commit: str, path: str) -> Version:
        entry = self._project.repo.objects.tree(f"{commit}:{dirname(path)}").get(basename(path))
        return (entry.id, entry.mode) if entry and not entry.is_folder else ("", "")

    def _violation(self, path: str, stale: list[FileStep]) -> Violation | None:
        blob, (base, now) = self._project.repo.objects.blob, self._ends(path)
        complete = [item for item in self._items.values() if item.state.completed]
        steps = stale or [step for step in self._steps[path] if step.item]
        step = max(steps, key=lambda step: step.rank, default=None)
        line = first_difference(blob((step.result if stale and step else base)[0]), blob(now[0]))
        if step and (item := self._items[step.item]).state.completed:
            how = "approved" if item.state.decided() else "completed"
            message = f"this file is not as it was when {item.id} was {how}"
            if not stale:
                message = f"this file has a change that was not part of {item.id} when it was {how}"
            return Violation("approval", path, line, message, f"phasegate reopen {item.target}", item.id)
        if complete:
            last = max(complete, key=self._rank)
            message = f"this change is no part of {last.id} as it was completed, nor of another item"
            return Violation("uncovered", path, line, message, f"phasegate reopen {last.target}")
        if self._project.settings.require.all_code and not step:
            message = "this change belongs to no item, and `require.all_code` is set"
            return Violation("uncovered", path, line, message, "Make it the work of a plan: phasegate new NAME")
        return None


def _versions(change: Change) -> tuple[Version, Version]:
    return (change.old, change.old_mode), (change.new, change.new_mode)


def broken(steps: list[FileStep], base: Version, now: Version, older: Iterable[Version] = ()) -> list[FileStep] | None:
    """None if the steps account for `now`. Otherwise those that it does not bear out, of which there may be none.

    `older` are earlier versions of the base's, from which a branch may have set out.
    """
    stale = [step for step in steps if step.item and not _is_replaced(step, steps) and not _leads(step, now, steps)]
    is_sound = now in _derived({base, *older}, steps) and _leads(FileStep((), base, -1), now, steps)
    return stale if stale or not is_sound else None


def _is_replaced(step: FileStep, steps: list[FileStep]) -> bool:
    """Whether a later item has had its own say on the file, and answers for it from then on."""
    others = (other for other in steps if other.item not in ("", step.item))
    return any(
        other.rank > step.rank or (other.rank == step.rank and other.sources == step.sources) for other in others
    )


def _leads(start: FileStep, goal: Version, steps: list[FileStep]) -> bool:
    reached = [start.result]
    for version in reached:
        reached += {s.result for s in steps if s.rank >= start.rank and version in s.sources} - set(reached)
    return goal in reached


def _derived(known: set[Version], steps: list[FileStep]) -> set[Version]:
    more = {step.result for step in steps if known.issuperset(step.sources)} - known
    return _derived(known | more, steps) if more else known
