"""Places spans of time on one axis. A long pause is cut short, so that a night's wait does not hide the work."""

import time
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec import Struct

from orchestrator.text import duration

_SHORTEST_PAUSE = 300
_TICKS = (0, 25, 50, 75, 100)
_THINNEST = 0.15


class Period(Struct, frozen=True):
    start: float
    end: float
    label: str
    kind: str = ""
    detail: str = ""
    task: str = ""


class Bar(Struct, frozen=True):
    span: Period
    left: float
    width: float
    """This and `left` are percentages."""


class Timeline(Struct, frozen=True):
    phases: list[Bar]
    lanes: list[list[Bar]]
    """The calls, in as many lanes as ran at once."""
    pauses: list[Bar]
    ticks: dict[int, str]
    seconds: float


def timeline(phases: Sequence[Period], calls: Sequence[Period], moments: Iterable[float]) -> Timeline:
    """Nothing is known to have happened between `calls` and `moments`, of which there is at least one."""
    busy = _merged([*((call.start, call.end) for call in calls), *((moment, moment) for moment in moments)])
    axis = _Axis(busy)
    lanes: list[list[Bar]] = []
    for call in sorted(calls, key=lambda call: call.start):
        if (lane := next((lane for lane in lanes if lane[-1].span.end <= call.start), None)) is None:
            lanes.append(lane := [])
        lane.append(axis.bar(call))
    seconds = busy[-1][1] - busy[0][0]
    times = {tick: axis.time_at(tick) for tick in _TICKS}
    is_close = any(later - earlier < 60 for earlier, later in pairwise(times.values()))
    form = ("%b %d " if seconds >= 86400 else "") + ("%H:%M:%S" if is_close else "%H:%M")
    ticks = {tick: time.strftime(form, time.gmtime(moment)) for tick, moment in times.items()}
    return Timeline([axis.bar(span) for span in phases], lanes, [axis.bar(s) for s in axis.pauses], ticks, seconds)


class _Axis:
    def __init__(self, busy: Sequence[tuple[float, float]]) -> None:
        gaps = [(one[1], other[0]) for one, other in pairwise(busy)]
        longest = max(_SHORTEST_PAUSE, sum(end - start for start, end in busy) / 10)
        self.pauses = [Period(start, end, duration(end - start)) for start, end in gaps if end - start > longest]
        first, last = busy[0][0], max(busy[-1][1], busy[0][0] + 1)
        kept = max(last - first - sum(pause.end - pause.start for pause in self.pauses), 1)
        self._times = [first, *(edge for pause in self.pauses for edge in (pause.start, pause.end)), last]
        places = [0.0]
        for number, (start, end) in enumerate(pairwise(self._times)):
            places.append(places[-1] + (kept / 12 if number % 2 else end - start))
        self._places = [100 * place / places[-1] for place in places]

    def bar(self, span: Period) -> Bar:
        left, right = (_between(self._times, self._places, moment) for moment in (span.start, span.end))
        return Bar(span, round(min(left, 100 - _THINNEST), 2), round(max(right - left, _THINNEST), 2))

    def time_at(self, place: float) -> float:
        return _between(self._places, self._times, place)


def _between(known: Sequence[float], values: Sequence[float], point: float) -> float:
    after = bisect_right(known, point)
    if after in (0, len(known)):
        return values[-1 if after else 0]
    share = (point - known[after - 1]) / (known[after] - known[after - 1])
    return values[after - 1] + share * (values[after] - values[after - 1])


def _merged(spans: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged
