"""Lines up two sequences, in time that keeps in step with their length."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

Hunk = tuple[int, int, int, int]
"""Where a difference starts and ends in the old sequence, and then in the new."""

_PASSES = 6


def hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Hunk]:
    """If things were only added, no hunk takes anything away."""
    return _refined(old, new, (0, len(old), 0, len(new)), _PASSES)


def _refined(old: Sequence[Hashable], new: Sequence[Hashable], hunk: Hunk, passes: int) -> Iterator[Hunk]:
    start, end, first, last = hunk
    while start < end and first < last and old[start] == new[first]:
        start, first = start + 1, first + 1
    while start < end and first < last and old[end - 1] == new[last - 1]:
        end, last = end - 1, last - 1
    gone, come = old[start:end], new[first:last]
    pairs = (_embedded(gone, come) or _anchors(gone, come)) if passes and gone and come else []
    if not pairs:
        yield from [(start, end, first, last)] if gone or come else []
        return
    before = after = 0
    for here, there in (*pairs, (len(gone), len(come))):
        if (here, there) != (before, after):
            yield from _refined(old, new, (start + before, start + here, first + after, first + there), passes - 1)
        before, after = here + 1, there + 1


def _embedded(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    pairs: list[tuple[int, int]] = []
    for index, each in enumerate(new):
        if len(pairs) < len(old) and each == old[len(pairs)]:
            pairs.append((len(pairs), index))
    return pairs if len(pairs) == len(old) else []


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """As in patience diff: the most that can be kept in order, of what is on each side once if anything is."""
    places = {each: index for index, each in enumerate(_numbered(new))}
    pairs = [(index, places[each]) for index, each in enumerate(_numbered(old)) if each in places]
    pairs = [(a, b) for a, b in pairs if (new[b], 2) not in places] or pairs
    piles, tops, below = list[int](), list[int](), list[int]()
    for index, (_, there) in enumerate(pairs):
        pile = bisect_left(piles, there)
        below.append(tops[pile - 1] if pile else -1)
        piles[pile : pile + 1], tops[pile : pile + 1] = [there], [index]
    chain, index = [], tops[-1] if tops else -1
    while index >= 0:
        chain.append(pairs[index])
        index = below[index]
    return chain[::-1]


def _numbered(things: Sequence[Hashable]) -> Iterator[tuple[Hashable, int]]:
    seen = Counter[Hashable]()
    for each in things:
        seen[each] += 1
        yield each, seen[each]
