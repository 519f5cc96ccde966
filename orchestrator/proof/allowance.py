"""Which failures of a project check are not the work's fault: those from before it, and those that are owed."""

from collections.abc import Iterable

from orchestrator.journal import records
from orchestrator.journal.evidence import CheckResult, Debt
from orchestrator.journal.state import State
from orchestrator.text import count


class Allowance:
    def __init__(self, state: State) -> None:
        self.baseline: records.Baselined | None = None
        self.known: dict[str, set[str]] = {}
        """By check, the cases that failed on the base and have failed ever since."""
        self.red: set[str] = set()
        """The checks that have never passed, not even in one case."""
        self.empty: set[str] = set()
        """The suites that have never had a test."""
        self.accepted: set[str] = set()
        self.debts: tuple[Debt, ...] = ()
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

    def excuse(self, result: CheckResult, debts: Iterable[Debt] = ()) -> str:
        command, owed = result.command, {debt.case for debt in debts if debt.command == result.command}
        if result.passed or result.fault:
            return ""
        if command in self.red & self.accepted:
            return "failed, as it did before the work"
        if "" in owed:
            return "failed, and a later task has to make it pass"
        if result.is_hollow and command in self.empty:
            return "has no test yet"
        failing = set(result.cases.failing if result.cases else ())
        if not failing or not failing <= owed | self.known.get(command, set()):
            return ""
        if not (result.cases and result.cases.passed) and not failing & owed:
            return ""
        parts = (("that failed before the work", failing - owed), ("owed by a later task", failing & owed))
        return "failed only in " + " and ".join(f"{count(len(cases), 'case')} {why}" for why, cases in parts if cases)

    def new_failures(self, result: CheckResult, debts: Iterable[Debt] = ()) -> list[str]:
        owed = {debt.case for debt in debts if debt.command == result.command}
        allowed = owed | self.known.get(result.command, set())
        return [case for case in (result.cases.failing if result.cases else ()) if case not in allowed]

    def _begin(self, baseline: records.Baselined) -> None:
        self.baseline, self.known, self.red, self.empty = baseline, {}, set(), set()
        for result in baseline.checks:
            if result.passed:
                continue
            if result.is_hollow and not result.fault:
                self.empty.add(result.command)
                continue
            if result.cases and result.cases.failing and not result.fault:
                self.known[result.command] = set(result.cases.failing)
            if result.command not in self.known or not (result.cases and result.cases.passed):
                self.red.add(result.command)

    def _narrow(self, results: Iterable[CheckResult]) -> None:
        for result in results:
            if result.passed or result.proves:
                self.red.discard(result.command)
            if not result.is_hollow:
                self.empty.discard(result.command)
            if result.cases and result.command in self.known:
                self.known[result.command] &= set(result.cases.failing)
