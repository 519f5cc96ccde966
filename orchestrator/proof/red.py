"""Red tasks: those whose job is to write tests that later tasks make pass."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from orchestrator.journal.evidence import CheckResult, Debt
from orchestrator.plan.model import Task
from orchestrator.proof.allowance import Allowance
from orchestrator.proof.cases import PARENT, Outcomes

_TESTS = re.compile(r"(?<![a-z])(?:tests?|specs?|tdd|e2e)(?![a-z])|テスト|测试|測試|테스트", re.IGNORECASE)
_FAILING = re.compile(
    r"\b(?:failing|red)\b.{0,40}\btests?\b"
    r"|\btests?\b.{0,80}\b(?:must|should|that|they|to) fail\b(?! (?:when|if|on|with|for))"
    r"|[(\[]red[)\]]|^red:|失敗する.{0,12}テスト|失败的?测试",
    re.IGNORECASE,
)
_MENDS = re.compile(r"\b(?:implement|fix|repair|make\b.{0,60}\b(?:pass|green))\b", re.IGNORECASE)


class Licence(NamedTuple):
    """What a task may leave failing, and until the end of which group."""

    task: str
    group: str
    only_tests: bool


def licence_for(task: Task, others: Sequence[Task], *, only_tests: bool) -> Licence | None:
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
    return Licence(task.id, group, only_tests)


def debts_after(result: CheckResult, allowance: Allowance, licence: Licence | None) -> list[Debt]:
    """What is owed on one check, once a task has landed with this result."""
    if result.passed or result.fault:
        return []
    before = [debt for debt in allowance.debts if debt.command == result.command]
    if not result.cases or not result.cases.failing:
        is_new = licence and licence.only_tests and not before and result.command not in allowance.red
        return (
            [Debt(result.command, "", licence.task, licence.group)]
            if licence and is_new and not result.is_hollow
            else before
        )
    kept = [debt for debt in before if debt.case in result.cases.failing or (result.besides and not debt.case)]
    new, diff = allowance.new_failures(result, kept), result.cases.diff
    added = [case for case in new if not diff or case in diff.added]
    if licence:
        # Tests of what is not there yet may fail a type checker or a coverage floor too.
        is_new = bool(result.besides) and result.command not in allowance.red and all(debt.case for debt in kept)
        owed = [*(new if licence.only_tests else added), *[""] * bool(is_new)]
        return [*kept, *_owed(result, owed, licence.task, licence.group)]
    # A file that could not be loaded was owed in place of its cases, which show up once it can be.
    gone = [debt for debt in before if diff and debt not in kept and debt.case not in diff.newly_passing]
    heirs = {case: debt for debt in gone for case in _standing_for(debt, added)}
    kept += (Debt(result.command, case, debt.task, debt.group) for case, debt in heirs.items())
    # What else fails may have been hidden until now by a file that did not load.
    if result.besides and before and all(debt.case for debt in kept) and result.command not in allowance.red:
        kept += _owed(result, [""], before[0].task, before[0].group)
    return kept


def unpaid(debts: Iterable[Debt], result: CheckResult, outcomes: Outcomes | None) -> list[str]:
    """The owed cases that no longer fail, and have not passed either."""
    outcomes, lost = outcomes or {}, []
    added = result.cases.diff.added if result.cases and result.cases.diff else ()
    for debt in debts:
        if debt.command == result.command and debt.case and not debt.case.endswith(PARENT):
            cases = [debt.case] if debt.case in outcomes else _standing_for(debt, added)
            lost += [case for case in cases if outcomes[case] == "skipped"] if cases else [debt.case]
    return lost


def _standing_for(debt: Debt, added: Sequence[str]) -> list[str]:
    """The new cases of what was owed as a whole. Node does not say which file a case is in."""
    if not debt.case or re.search(r"\.[cm]?[jt]sx?$", debt.case):
        return list(added)
    return [case for case in added if case.startswith((f"{debt.case}::", f"{debt.case}."))]


def not_due(debts: Iterable[Debt], landing: Sequence[Task], others: Sequence[Task]) -> list[Debt]:
    ending = {task.group for task in landing} - {task.group for task in others}
    return [debt for debt in debts if debt.group not in ending or debt.task == landing[0].id]


def _owed(result: CheckResult, cases: Iterable[str], task: str, group: str) -> list[Debt]:
    return [Debt(result.command, case, task, group) for case in cases]


def _is_about_tests(task: Task) -> bool:
    return bool(_TESTS.search(task.title)) and not _MENDS.match(_unquoted(task.title))


def _unquoted(title: str) -> str:
    return re.sub(r"^(?:\W*\[\w+\])*\W*", "", title)
