"""Which failures of a project check are not the work's fault: those from before it, and those that are owed."""

from collections.abc import Iterable, Iterator, Sequence

from orchestrator.journal import records
from orchestrator.journal.evidence import CheckResult, Debt, Flag
from orchestrator.journal.state import State
from orchestrator.text import count


def not_run(results: Iterable[CheckResult]) -> Iterator[Flag]:
    """An excuse is for the cases that failed, and not for what they kept from running."""
    for result in results:
        if result.excuse and result.cases and result.cases.left_out:
            text = f"`{result.command}` stops at an excused failure, so {result.cases.left_out} may not have run"
            yield Flag("not-run", text, check=result.command)


class Allowance:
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

    def excuse(self, result: CheckResult, debts: Sequence[Debt] = ()) -> str:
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

    def new_failures(self, result: CheckResult, debts: Iterable[Debt] = ()) -> list[str]:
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

    def _is_still_mixed(self, result: CheckResult) -> bool:
        return result.command in self.mixed and bool(result.besides)

    def _narrow(self, results: Iterable[CheckResult]) -> None:
        for result in results:
            if result.passed or (result.proves and not self._is_still_mixed(result)):
                self.red.discard(result.command)
            if not result.is_hollow:
                self.empty.discard(result.command)
            if result.cases and result.command in self.known:
                self.known[result.command] &= set(result.cases.failing)
