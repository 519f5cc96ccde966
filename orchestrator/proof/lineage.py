"""How one file came to be as it is, going by the changes that something vouches for."""

from collections.abc import Iterable
from typing import NamedTuple

Version = tuple[str, str]
"""A blob and its mode. Both are empty where there is no such file."""


class Step(NamedTuple):
    """An item's change to the file or, with two sources, a merge that git made unaided."""

    sources: tuple[Version, ...]
    result: Version
    rank: int
    """Its place in history. After a squash, several have the same."""
    item: str = ""


def broken(steps: list[Step], base: Version, now: Version, older: Iterable[Version] = ()) -> list[Step] | None:
    """None if the steps account for `now`. Otherwise those that it does not bear out, of which there may be none.

    `older` are earlier versions of the base's, from which a branch may have set out.
    """
    stale = [step for step in steps if step.item and not _is_replaced(step, steps) and not _leads(step, now, steps)]
    is_sound = now in _derived({base, *older}, steps) and _leads(Step((), base, -1), now, steps)
    return stale if stale or not is_sound else None


def _is_replaced(step: Step, steps: list[Step]) -> bool:
    """Whether a later item has had its own say on the file, and answers for it from then on."""
    others = (other for other in steps if other.item not in ("", step.item))
    return any(
        other.rank > step.rank or (other.rank == step.rank and other.sources == step.sources) for other in others
    )


def _leads(start: Step, goal: Version, steps: list[Step]) -> bool:
    reached = [start.result]
    for version in reached:
        reached += {s.result for s in steps if s.rank >= start.rank and version in s.sources} - set(reached)
    return goal in reached


def _derived(known: set[Version], steps: list[Step]) -> set[Version]:
    more = {step.result for step in steps if known.issuperset(step.sources)} - known
    return _derived(known | more, steps) if more else known
