"""A suite's results, case by case."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.journal.evidence import CaseDiff, Cases, CheckResult
from orchestrator.runners import BUILD, PARENT, CaseOutcome

Outcomes = Mapping[str, CaseOutcome]
FAILING = ("failed", "unloaded")


class Observation(NamedTuple):
    """A result, and the outcome of every case. Only the result is recorded."""

    result: CheckResult
    outcomes: dict[str, CaseOutcome] | None
    after: tuple[str, ...]
    """The commands that had run in its worktree since that was clean."""


def summary(outcomes: Outcomes) -> Cases:
    every = list(outcomes.values())
    failing = tuple(case for case, outcome in outcomes.items() if outcome in FAILING)
    return Cases(every.count("passed"), every.count("skipped"), failing)


def with_difference(seen: Observation, earlier: Observation) -> CheckResult:
    """A suite that had cases, and passes with no report, has lost them all."""
    result = seen.result
    cases = result.cases or (Cases(0, 0) if result.passed and earlier.outcomes else None)
    if cases is None:
        return result
    return replace(result, cases=replace(cases, diff=difference(earlier.outcomes or {}, seen.outcomes or {})))


def failed_twice(first: Observation, second: Observation) -> Observation:
    """Two tries on the base as one. A case that passed in either is no old failure."""
    if first.result.passed or second.result.passed or not (first.outcomes and second.outcomes and second.result.cases):
        return second if second.result.passed else first
    once = [case for case in summary(second.outcomes).failing if first.outcomes.get(case) == "passed"]
    outcomes = second.outcomes | {case: first.outcomes[case] for case in once}
    counted = summary(outcomes)
    cases = replace(second.result.cases, passed=counted.passed, failing=counted.failing)
    exit_code = 0 if once and not (cases.failing or cases.besides) else second.result.exit_code
    return Observation(replace(second.result, exit_code=exit_code, cases=cases), outcomes, second.after)


def has_failed_cases(result: CheckResult) -> bool:
    return not result.passed and bool(result.cases and result.cases.failing)


def difference(before: Outcomes, after: Outcomes) -> CaseDiff:
    added = tuple(case for case in after if case not in before)
    has_loaded = any(after[case] != "unloaded" for case in added)
    # What does not compile has failed, and stands in for its cases. In Go and Rust, that is how a red task begins.
    behind = tuple("" if case == BUILD else f"{case}::" for case in after if after[case] == "unloaded")
    gone = (case for case in before if case not in after and not case.endswith(PARENT) and not case.startswith(behind))
    return CaseDiff(
        added=added,
        removed=tuple(c for c in gone if not (before[c] == "unloaded" and has_loaded)),
        newly_failing=tuple(c for c in after if after[c] in FAILING and before.get(c) not in FAILING),
        newly_passing=tuple(c for c in after if after[c] == "passed" and before.get(c, "passed") != "passed"),
        newly_skipped=tuple(c for c in after if after[c] == "skipped" and before.get(c, "skipped") != "skipped"),
    )
