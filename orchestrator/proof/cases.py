"""A suite's results, case by case."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from orchestrator.journal.evidence import CaseDiff, Cases, CheckResult

Outcome = Literal["passed", "failed", "skipped", "unloaded"]
"""A file that could not be loaded stands in for the cases that are in it."""

Outcomes = Mapping[str, Outcome]
FAILING = ("failed", "unloaded")


class Observation(NamedTuple):
    """A result, and the outcome of every case. Only the result is recorded."""

    result: CheckResult
    outcomes: dict[str, Outcome] | None


def summary(outcomes: Outcomes) -> Cases:
    every = list(outcomes.values())
    failing = tuple(case for case, outcome in outcomes.items() if outcome in FAILING)
    return Cases(every.count("passed"), every.count("skipped"), failing)


def difference(before: Outcomes, after: Outcomes) -> CaseDiff:
    added = tuple(case for case in after if case not in before)
    has_loaded = any(after[case] != "unloaded" for case in added)
    return CaseDiff(
        added=added,
        removed=tuple(c for c in before if c not in after and not (before[c] == "unloaded" and has_loaded)),
        newly_failing=tuple(c for c in after if after[c] in FAILING and before.get(c) not in FAILING),
        newly_passing=tuple(c for c in after if after[c] == "passed" and before.get(c, "passed") != "passed"),
        newly_skipped=tuple(c for c in after if after[c] == "skipped" and before.get(c, "skipped") != "skipped"),
    )
