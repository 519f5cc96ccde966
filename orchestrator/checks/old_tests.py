"""The mirror of the falsifier: the project's checks on the new code, with the tests as they were.

An old case that fails now shows a change of behaviour, whichever edit it was that made the suite pass.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from posixpath import basename
from types import MappingProxyType
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.checks.inline_tests import with_tests_of
from orchestrator.checks.reasons import error_lines, misses_floor
from orchestrator.checks.runner import CheckRunner
from orchestrator.checks.test_files import Unit, as_text, is_test
from orchestrator.checks.weakening import diff_of, fit_to_commit, runners_changed, test_of
from orchestrator.items.item import Item
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import CheckResult, Flag
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.runners.cases import Observation
from orchestrator.text import count, listing, sentences

ASIDE = "with the tests as they were"

WEAKENINGS = ("test-weakened", "runner-changed", "script-changed")

_MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg")
"""They also name dependencies, which stay as the task left them."""
_LONGEST_EXPLANATION = 300

Files = Mapping[str, bytes | None]


class OldTests(NamedTuple):
    files: Files = MappingProxyType({})
    """Each file that had to be put back, as it was run."""
    seen: Sequence[Observation] = ()
    ran: Collection[str] = ()
    """The names of the tests that passed or failed."""

    def was_run(self, unit: Unit) -> bool:
        return unit.name in self.ran if unit.kind == "test" else bool(self.ran)

    def newly_broken(self, item: Item, now: Sequence[CheckResult]) -> dict[str, list[str]]:
        """Without what was flagged as an earlier task landed."""
        flagged = {case for landed in item.state.landed.values() for case in landed.broke if case}
        every = self.broken(now)
        is_said = any("" in landed.broke for landed in item.state.landed.values()) and not item.board.open()
        return {check: [c for c in cases if c not in flagged and (c or not is_said)] for check, cases in every.items()}

    def broken(self, now: Sequence[CheckResult]) -> dict[str, list[str]]:
        """By check, the cases that fail only as they were. A check with no cases is the case ""."""
        found = {}
        excused = {case for result in now if result.cases for case in result.cases.failing}
        has_edit = any(data is not None for data in self.files.values())
        for result in (each.result for each in self.seen if not each.result.passed):
            if result.cases and result.cases.failing:
                cases = [case for case in result.cases.failing if case not in excused]
            else:
                # With only new tests left out, it may lack a script, or fall short of a coverage floor.
                is_green = any(each.command == result.command and each.passed for each in now)
                is_news = has_edit and is_green and not result.is_hollow
                cases = [""] if is_news and not misses_floor(result) else []
            if cases:
                found[result.command] = cases
        return found


def old_files(item: Item, before: str, after: str) -> dict[str, bytes | None]:
    """What has to be written over `after`, for it to have the tests of `before` and what ran them."""
    objects, files = item.project.repo.objects, dict[str, bytes | None]()
    if item.has_first_rules or not item.project_checks:
        return {}
    changes = [change for change in item.project.repo.changes(before, after) if not item.owns(change.path)]
    for change in (each for each in changes if {each.old_mode, each.new_mode} <= {"", "100644", "100755"}):
        if is_test(change.path, item.project.settings.tests):
            files[change.path] = objects.blob(change.old) if change.old else None
        elif change.old and change.new and change.path.endswith((".py", ".rs")):
            old, new = (objects.blob(blob) or b"" for blob in (change.old, change.new))
            if (mixed := with_tests_of(change.path, new, old)) != new:
                files[change.path] = mixed
    for path in runners_changed(item, before, after) if changes else ():
        if basename(path) not in _MANIFESTS:
            files[path] = objects.blob(f"{before}:{path}")
    return files


def run_old_tests(space: Workspace, item: Item, before: str, after: str, task: str = "") -> OldTests:
    """`before` is a commit. A change that touches no test costs nothing."""
    if not (files := old_files(item, before, after)):
        return OldTests()
    with space.pool.lease(before, tree=after, bare=True) as worktree:
        put_back(worktree, before, files)
        worktree.provide()
        runner = CheckRunner(space, item, worktree, worktree.tree(), task, aside=ASIDE)
        seen = runner.in_turn(item.project_checks)
    return as_run(files, seen)


def put_back(worktree: Worktree, before: str, files: Files) -> None:
    whole = [path for path, data in files.items() if data == worktree.repo.objects.blob(f"{before}:{path}")]
    # Git knows their modes, and their filters.
    worktree.unstage(before, whole)
    worktree.restore(worktree.tree(), before)
    for path in files.keys() - whole:
        worktree.rewrite(path, files[path])


def as_run(files: Files, seen: Sequence[Observation]) -> OldTests:
    cases = (case for each in seen for case, outcome in (each.outcomes or {}).items() if outcome != "skipped")
    return OldTests(files, seen, {name for case in cases for name in _names_of(case)})


def _names_of(case: str) -> Iterator[str]:
    """A runner may put the labels of the groups before a test's own, and a row's after it."""
    name = test_of(case)[0]
    words = name.split(" ")
    yield from (" ".join(words[start:]) for start in range(min(len(words), 30)))
    yield from re.split(r"[/(.]", name)


def behaviour_flags(
    item: Item, old: OldTests, broken: Mapping[str, Sequence[str]], after: str, task: str = ""
) -> Iterator[Flag]:
    """Each has the old cases, how they fail, and the edit that made the check pass."""
    read = item.project.repo.objects.blob
    for result in (each.result for each in old.seen if broken.get(each.result.command)):
        cases = broken[result.command]
        paths = sorted(old.files, key=lambda path: not old.files[path])
        homes = [path for path in paths if _is_home(path, old.files[path], cases)] or paths
        edits = (_edit(path, old.files[path], read(f"{after}:{path}")) for path in homes[:5])
        text = f"behaviour changed: the new code failed {count(len(cases), 'old case')}: {listing(cases, 3)}"
        text = text if cases[0] else f"`{result.command}` fails {ASIDE}"
        lines = "\n".join([*error_lines(result.output)[:4], *edits])
        yield fit_to_commit(
            Flag("test-weakened", text, task, result.command, homes[0], lines), item.project.secrets.scrub
        )


def _edit(path: str, old: bytes | None, new: bytes | None) -> str:
    return f"{path}:\n{diff_of(as_text(old or b'').splitlines(), as_text(new or b'').splitlines())}"


def _is_home(path: str, data: bytes | None, cases: Sequence[str]) -> bool:
    stem = basename(path).partition(".")[0]
    return data is not None and any(_has_case(stem, data, case) for case in cases[:20] if case)


def _has_case(stem: str, data: bytes, case: str) -> bool:
    is_named = re.search(rf"\b{re.escape(stem)}\b", case)
    return bool(is_named or re.search(rb"\b%b\b" % re.escape(test_of(case)[0].encode()), data))


def explanation(flag: Flag, reports: Sequence[str]) -> str:
    """The last words of an agent's on the flag's file, or on a test that the flag names."""
    names = {basename(flag.path), *re.findall(r"\b[Tt]est\w{3,}", flag.text)} - {"", "tests"}
    said = [sentence.strip(" -*") for sentence in sentences(reports) if any(name in sentence for name in names)]
    return " ".join(said[-2:])[:_LONGEST_EXPLANATION]


def explained(flag: Flag, reports: Sequence[str]) -> Flag:
    said = explanation(flag, reports) if flag.kind in WEAKENINGS else ""
    return replace(flag, text=f"{flag.text}. Its agent says: {said}") if said else flag
