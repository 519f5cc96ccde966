"""The ways in which a change makes its own checks easier to pass."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from difflib import unified_diff
from functools import cache, partial
from posixpath import basename
from typing import NamedTuple

from orchestrator.checks.test_files import Unit, as_text, is_test, runner_config, significant, units_of
from orchestrator.checks.weakened_tests import Loss, lost_since, renames, strongest
from orchestrator.items.change import own_change
from orchestrator.items.item import Item
from orchestrator.journal.evidence import Flag
from orchestrator.plan.model import names
from orchestrator.repo.git import split
from orchestrator.repo.history import History
from orchestrator.repo.repository import Repository
from orchestrator.runners.scripts import Invoked, is_shell
from orchestrator.text import count, listing, sha256

_ReadBlob = Callable[[str], bytes | None]
WasRun = Callable[[Unit], bool]
"""Whether a test, as it was, has been run against the new code."""

_CHECKER = re.compile(r"(?i)(?<![a-z])(?:(?:run)?tests?|checks?|verify|validate|lint|smoke|ci)(?![a-z])")
_MOST_LINES, _WIDEST = 24, 160
_ROW_NUMBER = re.compile(r"(?<=[a-z_])\d++\b")
"""pytest numbers a row that has no name, so a new row renames those below it."""
_MOST_DELETIONS = 10
_MOST_MATCHED = 4000
"""Lining up two texts takes time by the square of their lines."""


def _never(unit: Unit) -> bool:
    return False


class Diffed(NamedTuple):
    """The difference between two trees."""

    paths: Sequence[str]
    old: _ReadBlob
    new: _ReadBlob


class Rules(NamedTuple):
    checks: Sequence[str]
    is_declared: Callable[[str], bool]
    tests: tuple[str, ...] = ()
    scrub: Callable[[str], str] = str
    was_run: WasRun = _never


class Weakening(NamedTuple):
    flags: tuple[Flag, ...]
    tests: frozenset[str]
    """The names of the tests that the flags are about."""
    renamed: dict[str, str]
    edited: tuple[Loss, ...] = ()
    """The edits that are no flag, since the tests that they were made to have been run as they were."""

    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(label_of_unit(loss.unit) for loss in self.edited))

    def unexplained(self, lost: Sequence[str], added: Sequence[str]) -> list[str]:
        """Of the cases that a runner has lost, those that are neither flagged here nor running under another name."""
        arrived, edited = Counter(map(test_of, added)), {loss.unit.name for loss in self.edited}
        cases = []
        for case in lost:
            name, parameters = test_of(case)
            if arrived[successor := (self.renamed.get(name, name), parameters)]:
                arrived[successor] -= 1
            elif name not in self.tests and not (parameters and name in edited):
                cases.append(case)
        return cases


def label_of_unit(unit: Unit) -> str:
    return f"{unit.path}: {unit.name}" if unit.name else unit.path


def weakened_by(item: Item, was_run: WasRun = _never) -> Weakening:
    """By the item as it stands, whoever made the commits. What one of its tasks added counts from then on."""
    own, repo = own_change(item), item.project.repo
    # Once the item is merged, others' work lies between its start and its tip too.
    changed = {change.path for change in repo.changes(own.start, item.tip)} if own.base == own.start else set()
    foreign = changed - {change.path for change in own.files}
    commits = item.commits()
    landings = [commits[task] for task in item.state.landed if task in commits]
    return weakened_between(item, own.start, item.tip, landings, foreign, was_run)


def weakened_between(
    item: Item,
    before: str,
    after: str,
    landings: Sequence[str] = (),
    foreign: Collection[str] = (),
    was_run: WasRun = _never,
) -> Weakening:
    """By the change between any two commits or trees, given the item's checks and the files that its tasks name."""
    repo = item.project.repo
    # A landing may be older than `before`, if the base branch was merged in since.
    later = History(repo, after).descendants(before) if landings else set()
    forks = [before if commit in later else repo.merge_base(before, commit) or before for commit in landings]
    change, *stages = map(partial(_diffed, item, foreign=foreign), [before, *forks], [after, *landings])
    found = repo.git.run("diff-tree", "-r", "-z", "--find-renames", "--diff-filter=D", "--name-only", before, after)
    deleted = [path for path in split(found) if not item.owns(path) and path not in foreign]
    return weakening(change, deleted, stages, _rules_of(item, was_run))


def runners_changed(item: Item, before: str, after: str) -> list[str]:
    """The files that a change is flagged for because they run the tests. The tests themselves are not compared."""
    change, rules = _diffed(item, before, after), _rules_of(item)

    def had_tests(path: str) -> bool:
        return any(unit.kind == "test" for unit in _units_by_stage(change, [path], (), rules.tests)[0])

    return [flag.path for flag in _runner_flags(change, change.paths, (), rules, had_tests)]


def _diffed(item: Item, old: str, new: str, foreign: Collection[str] = ()) -> Diffed:
    repo = item.project.repo
    paths = [each.path for each in repo.changes(old, new) if not item.owns(each.path) and each.path not in foreign]
    return Diffed(paths, partial(_read, repo, old), partial(_read, repo, new))


def _rules_of(item: Item, was_run: WasRun = _never) -> Rules:
    return Rules(
        [*item.project_checks, *(command for task in item.plan.tasks for command in task.checks)],
        lambda path: any(names(task, path) for task in item.plan.tasks),
        item.project.settings.tests,
        item.project.secrets.scrub,
        was_run,
    )


def weakening(change: Diffed, deleted: Collection[str], stages: Sequence[Diffed], rules: Rules) -> Weakening:
    """At most one flag for a file. `stages` lead from the base to each task's landing; `deleted` has no rename."""
    paths = sorted({*change.paths, *(path for stage in stages for path in stage.paths)})
    base, *brought, final = _units_by_stage(change, paths, stages, rules.tests)
    owed = strongest(base, brought)
    losses, edited = defaultdict[str, list[Loss]](list), list[Loss]()
    for loss in lost_since(base, owed, final):
        (edited if loss.how == "changed" and rules.was_run(loss.unit) else losses[loss.unit.path]).append(loss)
    found = {path: _test_flag(path, lost) for path, lost in losses.items()}
    with_tests = {unit.path for unit in owed if unit.kind == "test"}
    for flag in _runner_flags(change, paths, stages, rules, with_tests.__contains__):
        earlier = found.get(flag.path) if flag.path in with_tests else None
        found[flag.path] = earlier or flag
    gone = [path for path in deleted if path not in found and path not in with_tests and not rules.is_declared(path)]
    flags = [*(found[path] for path in sorted(found)), *_deletion_flags(gone, change.old)]
    tests = frozenset(loss.unit.name for lost in losses.values() for loss in lost if loss.unit.kind == "test")
    fitted = tuple(fit_to_commit(flag, rules.scrub) for flag in flags)
    return Weakening(fitted, tests, renames(base, final), tuple(edited))


def _units_by_stage(
    change: Diffed, paths: Sequence[str], stages: Sequence[Diffed], patterns: tuple[str, ...]
) -> list[list[Unit]]:
    """Those of the base, those that each stage brought, and the final ones."""
    # Most files are the same at most stages.
    parsed = cache(units_of)

    def units_in(paths: Sequence[str], read: _ReadBlob) -> Iterator[Unit]:
        for path in paths:
            is_whole = is_test(path, patterns)
            # Rust keeps its tests beside the code.
            if (is_whole or path.endswith(".rs")) and (data := read(path)):
                yield from (unit for unit in parsed(path, data) if is_whole or unit.kind == "test")

    def brought_by(stage: Diffed) -> list[Unit]:
        old = set(units_in(stage.paths, stage.old))
        return [unit for unit in units_in(stage.paths, stage.new) if unit not in old]

    return [list(units_in(paths, change.old)), *map(brought_by, stages), list(units_in(paths, change.new))]


def _test_flag(path: str, losses: Sequence[Loss]) -> Flag:
    names = defaultdict[str, dict[str, None]](dict)
    for unit, how, _ in losses:
        # A sign-off is of the flag's very words, and the first release had one word for both.
        word = how.replace("loosened", "changed")
        names[word][unit.name or ("test data" if unit.kind == "data" else "test code")] = None
    text = "; ".join(
        f"{listing(names[how], 3)} {'was' if len(names[how]) == 1 else 'were'} {how}" for how in sorted(names)
    )
    lines = "\n".join(line for loss in losses for line in loss.lines)
    return Flag("test-weakened", f"in {path}, {text}", path=path, lines=lines)


def _runner_flags(
    change: Diffed, paths: Sequence[str], stages: Sequence[Diffed], rules: Rules, has_tests: Callable[[str], bool]
) -> Iterator[Flag]:
    before, after = (Invoked(rules.checks, _reading(read)) for read in (change.old, change.new))
    for path in paths:
        old, new = _reading(change.old)(path), _reading(change.new)(path)
        was, now = runner_config(path, old or "", before), runner_config(path, new or "", after)
        if was != now:
            how = "changed" if was and now else "added" if now else "removed"
            yield Flag(
                "runner-changed", f"in {path}, what runs the tests was {how}", path=path, lines=diff_of(was, now)
            )
        elif path in before.scripts | after.scripts and not has_tests(path):
            is_checker = bool(_CHECKER.search(path))
            if old is None and is_checker:
                old = next((_reading(stage.new)(path) for stage in stages if path in stage.paths), None)
            is_own_test = is_test(basename(path), rules.tests) and not is_shell(path, old or "")
            is_product = not is_checker and rules.is_declared(path)
            if old is None or is_own_test or is_product:
                continue
            if lines := diff_of(significant(old), significant(new or "")):
                how = "deleted" if new is None else "edited"
                yield Flag("script-changed", f"{path}, which a check runs, was {how}", path=path, lines=lines)


def _deletion_flags(paths: Sequence[str], read: _ReadBlob) -> Iterator[Flag]:
    if len(paths) > _MOST_DELETIONS:
        text = f"{count(len(paths), 'file')} that no task names were deleted"
        yield Flag("file-deleted", text, lines="\n".join(f"-{path}" for path in paths))
        return
    for path in paths:
        lines = diff_of(as_text(read(path) or b"").splitlines(), [])
        yield Flag("file-deleted", f"{path} was deleted, and no task names it", path=path, lines=lines)


def _read(repo: Repository, revision: str, path: str) -> bytes | None:
    # Git takes a path that leaves the repository for a fatal error.
    return None if path.startswith(("/", "../", "./")) else repo.objects.blob(f"{revision}:{path}")


def test_of(case: str) -> tuple[str, str]:
    name, _, parameters = re.sub(r" #\d+$", "", case).partition("[")
    return re.sub("['\"]", "’", name.rpartition("::")[2]), _ROW_NUMBER.sub("", parameters)


def _reading(read: _ReadBlob) -> Callable[[str], str | None]:
    return lambda path: None if (data := read(path)) is None else as_text(data)


def diff_of(old: list[str], new: list[str]) -> str:
    """With no line numbers, so that an edit elsewhere in the file leaves a sign-off standing."""
    if len(old) + len(new) > _MOST_MATCHED:
        gone, come = Counter(old) - Counter(new), Counter(new) - Counter(old)
        return "\n".join([*(f"-{line}" for line in gone.elements()), *(f"+{line}" for line in come.elements())])
    return "\n".join(line for line in list(unified_diff(old, new, n=0))[2:] if not line.startswith("@@"))


def fit_to_commit(flag: Flag, scrub: Callable[[str], str]) -> Flag:
    """A flag is signed off by value, so a digest stands for whatever is cut."""
    whole = [line.rstrip() for line in scrub(flag.lines).split("\n")]
    lines = [line[:_WIDEST].rstrip() for line in whole[:_MOST_LINES]]
    if lines != whole:
        digest = sha256("\n".join(whole).encode())[:12]
        lines.append(f"[cut short: {count(len(whole), 'line')} in all, sha256 {digest}]")
    return Flag(flag.kind, scrub(flag.text), flag.task, flag.check, path=scrub(flag.path), lines="\n".join(lines))
