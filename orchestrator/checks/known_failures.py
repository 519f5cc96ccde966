"""Which failures of a project check are not the work's fault: those from before it, and those that are owed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from orchestrator.journal import records
from orchestrator.journal.evidence import CheckResult, ExpectedFailure, Flag
from orchestrator.journal.state import State
from orchestrator.plan.model import Task
from orchestrator.runners import BUILD, PARENT
from orchestrator.runners.cases import Outcomes
from orchestrator.text import count

_TESTS = re.compile(r"(?<![a-z])(?:tests?|specs?|tdd|e2e)(?![a-z])|テスト|测试|測試|테스트", re.IGNORECASE)
_FAILING = re.compile(
    r"\b(?:failing|red)\b.{0,40}\btests?\b"
    r"|\btests?\b.{0,80}\b(?:must|should|that|they|to) fail\b(?! (?:when|if|on|with|for))"
    r"|[(\[]red[)\]]|^red:|失敗する.{0,12}テスト|失败的?测试",
    re.IGNORECASE,
)
_MENDS = re.compile(r"\b(?:implement|fix|repair|make\b.{0,60}\b(?:pass|green))\b", re.IGNORECASE)


class MayFail(NamedTuple):
    """What a task may leave failing, and until the end of which group."""

    task: str
    group: str
    only_tests: bool


class KnownFailures:
    def __init__(self, state: State) -> None:
        self.baseline: records.Baselined | None = None
        self.known: dict[str, set[str]] = {}
        """By check, the cases that failed on the base and have failed ever since."""
        self.red: set[str] = set()
        """The checks that have never passed, not even in one case."""
        self.mixed: set[str] = set()
        """Those of `red` whose cases do pass, and which fail in something that is no case."""
        self._errors: dict[tuple[str, str], str] = {}
        self.empty: set[str] = set()
        """The suites that have never had a test."""
        self.accepted: set[str] = set()
        self.debts: tuple[ExpectedFailure, ...] = ()
        for record in state.records:
            match event := record.event:
                case records.Baselined():
                    self._begin(event)
                case records.Accepted():
                    self.accepted.update(event.commands)
                case records.Landed():
                    self._narrow(event.checks)
                    self.debts = event.debts
                case records.Checked() if event.passed:
                    self._narrow(event.checks)
                    self.debts = ()

    def excuse(self, result: CheckResult, debts: Sequence[ExpectedFailure] = ()) -> str:
        command, owed = result.command, {debt.case for debt in debts if debt.command == result.command}
        if result.passed or result.fault:
            return ""
        new = self.new_failures(result, debts)
        if command in self.red & self.accepted and not (new and command in self.mixed):
            return "failed, as it did before the work"
        if "" in owed and not (new and result.besides):
            return "failed, and a later task has to make it pass"
        if result.is_hollow and command in self.empty:
            return "has no test yet"
        failing = set(result.cases.failing if result.cases else ())
        if not failing or new or result.besides:
            return ""
        if not (result.cases and result.cases.passed) and not failing & owed:
            return ""
        parts = (("that failed before the work", failing - owed), ("owed by a later task", failing & owed))
        return "failed only in " + " and ".join(f"{count(len(cases), 'case')} {why}" for why, cases in parts if cases)

    def new_failures(self, result: CheckResult, debts: Iterable[ExpectedFailure] = ()) -> list[str]:
        owed = {debt.case for debt in debts if debt.command == result.command}
        # An old reason why a file does not load is no excuse for a new one.
        unloaded = result.cases.unloaded if result.cases else ()
        worse = {file for file, error in unloaded if self._errors.get((result.command, file), error) != error}
        allowed = owed | (self.known.get(result.command, set()) - worse)
        return [case for case in (result.cases.failing if result.cases else ()) if case not in allowed]

    def _begin(self, baseline: records.Baselined) -> None:
        self.baseline, self.known, self.red, self.empty = baseline, {}, set(), set()
        self.mixed, self._errors = {result.command for result in baseline.checks if result.besides}, {}
        for result in baseline.checks:
            if result.passed:
                continue
            if result.is_hollow and not result.fault:
                self.empty.add(result.command)
                continue
            if result.cases and result.cases.failing and not result.fault:
                self.known[result.command] = set(result.cases.failing)
                self._errors |= {(result.command, file): error for file, error in result.cases.unloaded}
            if result.command not in self.known or result.besides or not (result.cases and result.cases.passed):
                self.red.add(result.command)

    def _narrow(self, results: Iterable[CheckResult]) -> None:
        for result in results:
            is_still_mixed = result.command in self.mixed and result.besides
            if result.passed or (result.proves and not is_still_mixed):
                self.red.discard(result.command)
            if not result.is_hollow:
                self.empty.discard(result.command)
            if result.cases and result.command in self.known:
                self.known[result.command] &= set(result.cases.failing)


def not_run(results: Iterable[CheckResult]) -> Iterator[Flag]:
    """An excuse is for the cases that failed, and not for what they kept from running."""
    for result in results:
        if result.excuse and result.cases and result.cases.left_out:
            text = f"`{result.command}` stops at an excused failure, so {result.cases.left_out} may not have run"
            yield Flag("not-run", text, check=result.command)


def may_fail(task: Task, others: Sequence[Task], *, only_tests: bool) -> MayFail | None:
    """`others` are the tasks that are still open, in the plan's order.

    A task that says that its tests must fail is red. So is one that is about tests and changes nothing else,
    when there is work ahead that could make them pass.
    """
    builders = [other for other in others if not _is_about_tests(other) and other.line > task.line]
    # A phase of nothing but tests is answered by all the phases after it: models, then services, then routes.
    group = builders[-1].group if builders and builders[0].group != task.group else task.group
    is_declared = _FAILING.search(task.title) and not _MENDS.search(task.title)
    if task.falsifiers or not (is_declared or (only_tests and builders and _is_about_tests(task))):
        return None
    return MayFail(task.id, group, only_tests)


def debts_after(result: CheckResult, known: KnownFailures, permitted: MayFail | None) -> list[ExpectedFailure]:
    """What is owed on one check, once a task has landed with this result."""
    if result.passed or result.fault:
        return []
    before = [debt for debt in known.debts if debt.command == result.command]
    is_red = result.command in known.red
    if not result.cases or not result.cases.failing:
        is_new = not (before or is_red or result.is_hollow)
        return _owed(result, [""], permitted) if permitted and permitted.only_tests and is_new else before
    kept = [debt for debt in before if debt.case in result.cases.failing or (result.besides and not debt.case)]
    new, diff = known.new_failures(result, kept), result.cases.diff
    added = [case for case in new if not diff or case in diff.added]
    if permitted:
        # Tests of what is not there yet may fail a type checker or a coverage floor too.
        is_new = bool(result.besides) and not is_red and all(debt.case for debt in kept)
        owed = [*(new if permitted.only_tests else added), *[""] * bool(is_new)]
        return [*kept, *_owed(result, owed, permitted)]
    # A file that could not be loaded was owed in place of its cases, which show up once it can be.
    gone = [debt for debt in before if diff and debt not in kept and debt.case not in diff.newly_passing]
    heirs = {case: debt for debt in gone for case in _standing_for(debt, added)}
    kept += (ExpectedFailure(result.command, case, debt.task, debt.group) for case, debt in heirs.items())
    # What else fails may have been hidden until now by a file that did not load.
    if result.besides and before and all(debt.case for debt in kept) and not is_red:
        kept += _owed(result, [""], before[0])
    return kept


def unpaid(debts: Iterable[ExpectedFailure], result: CheckResult, outcomes: Outcomes | None) -> list[str]:
    """The owed cases that no longer fail, and have not passed either."""
    outcomes, lost = outcomes or {}, []
    added = result.cases.diff.added if result.cases and result.cases.diff else ()
    for debt in debts:
        if debt.command == result.command and debt.case and not debt.case.endswith(PARENT):
            cases = [debt.case] if debt.case in outcomes else _standing_for(debt, added)
            lost += [case for case in cases if outcomes[case] == "skipped"] if cases else [debt.case]
    return lost


def not_due(debts: Iterable[ExpectedFailure], landing: Sequence[Task], others: Sequence[Task]) -> list[ExpectedFailure]:
    ending = {task.group for task in landing} - {task.group for task in others}
    return [debt for debt in debts if debt.group not in ending or debt.task == landing[0].id]


def _standing_for(debt: ExpectedFailure, added: Sequence[str]) -> list[str]:
    """The new cases of what was owed as a whole. Node does not say which file a case is in."""
    if debt.case in ("", BUILD) or re.search(r"\.[cm]?[jt]sx?$", debt.case):
        return list(added)
    return [case for case in added if case.startswith((f"{debt.case}::", f"{debt.case}."))]


def _owed(result: CheckResult, cases: Iterable[str], by: MayFail | ExpectedFailure) -> list[ExpectedFailure]:
    return [ExpectedFailure(result.command, case, by.task, by.group) for case in cases]


def _is_about_tests(task: Task) -> bool:
    untagged = re.sub(r"^(?:\W*\[\w+\])*\W*", "", task.title)
    return bool(_TESTS.search(task.title)) and not _MENDS.match(untagged)
