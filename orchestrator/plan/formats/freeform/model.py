"""A list in a free-form plan that could be its tasks."""

from bisect import bisect_right
from typing import Literal

from msgspec import Struct

from orchestrator.plan.entries import Entry
from orchestrator.plan.formats.freeform.outline import Chapter, Number

Kind = Literal["steps", "series", "numbered", "headings", "items", "bullets", "rows", "boxes"]
"""Headings such as `Step 2`, `Issue 2` or `2.`, plain headings, items such as `2.`, and so on."""

SERIES = ("steps", "series", "numbered")


class Member(Struct, frozen=True):
    """It spans the blocks from `position` to `end`. The rows of a table all span that table."""

    position: int
    end: int
    line: int
    id: str
    title: str
    chapter: Chapter | None = None
    group: str = ""

    @property
    def number(self) -> Number | None:
        return self.chapter.number if self.chapter else None

    @property
    def word(self) -> str:
        """Such as `step` or `phase`."""
        return self.number.word if self.number else ""


class TaskList(Struct, eq=False):
    kind: Kind
    members: list[Member]
    under: Chapter
    style: str = ""
    """Lists of one kind and style may be parts of one list."""
    remarks: list[Member] = []
    """What stands among its members, and asks for no work."""
    boxes: list[Entry] = []
    parts: "list[TaskList]" = []
    """If it goes on under later headings, what stands under each."""
    counts_afresh: bool = False
    """Whether its parts are the areas of the work, such as Backend and Frontend."""
    is_whole_file: bool = False
    """Whether it is all that a to-do file holds."""
    points: float = 0

    @property
    def is_of_headings(self) -> bool:
        return self.kind == "headings" or self.kind in SERIES

    @property
    def start(self) -> int:
        return self.members[0].position

    @property
    def end(self) -> int:
        return self.members[-1].end

    def holds(self, position: int) -> bool:
        """What stands between two of its members is no part of it."""
        index = bisect_right(self.members, position, key=lambda each: each.position)
        return index > 0 and position < self.members[index - 1].end


def as_member(chapter: Chapter, count: int = 0) -> Member:
    assert chapter.block
    id = chapter.number.id if chapter.number else str(count)
    return Member(chapter.position, chapter.end, chapter.block.line, id, chapter.title, chapter)
