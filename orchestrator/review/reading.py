"""Reads an edited review file against its blank sheet, and says what keeps its verdict from counting."""

from collections.abc import Iterator, Sequence
from textwrap import dedent
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.errors import suggest
from orchestrator.journal.evidence import Box
from orchestrator.journal.records import Opened
from orchestrator.review.blocks import Passage, Section, gist, lines_of, parse, unescape
from orchestrator.review.findings import VERDICTS, is_grave, read_finding, says_nothing
from orchestrator.review.sheet import (
    BACK_TO,
    DECISIONS,
    DEVIATIONS,
    FINDINGS,
    Answers,
    BoxFinder,
    as_item,
    findings_in,
    fixed_blocks,
)
from orchestrator.text import one_line

_RESTORE = "`phasegate review` restores it, and keeps your comments"


class SheetProblem(NamedTuple):
    line: int
    text: str
    damage: bool = False
    """Whether the sheet itself is harmed, as opposed to unfinished."""


class Reading(NamedTuple):
    answers: Answers
    problems: list[SheetProblem]
    """The verdict counts only when there are none."""


NO_HEADER = SheetProblem(1, f"the header that names this item, round and code is missing or outdated; {_RESTORE}", True)


def has_header(text: str, opened: Opened) -> bool:
    return gist(opened.sheet.partition("\n")[0]) in map(gist, lines_of(text))


def read_sheet(text: str, opened: Opened, earlier_phases: Sequence[str] = ()) -> Reading:
    reader = _SheetReader(opened)
    for section in parse(text):
        reader.take_section(section)
    answers = reader.answers
    if not has_header(text, opened):
        # Nothing shows which code these ticks were about.
        answers.ticked.clear()
        return Reading(answers, [NO_HEADER])
    return Reading(answers, [*reader.damage(), *reader.unfinished(earlier_phases)])


class _SheetReader:
    def __init__(self, opened: Opened) -> None:
        blank = parse(opened.sheet)
        self.answers = Answers()
        self._boxes = opened.boxes
        self._finder = BoxFinder(opened.boxes)
        self._fixed = fixed_blocks(blank)
        self._sections = {section.key: section for section in blank}
        verdict_line = next(box.line for box in opened.boxes if box.kind == "verdict")
        self._verdict_section = [section for section in blank if section.line <= verdict_line][-1].key
        free = {gist(title) for title in (FINDINGS, DEVIATIONS, DECISIONS)}
        self._owned = {s.key for s in blank if s.blocks or s.level < 2} - free - {self._verdict_section}
        # Words from these go onto the next sheet, where a tick among them must not count.
        self._boxless = {s.key for s in blank if all(block.ticked is None for block in s.blocks)} - self._owned
        self._blank_lines = set(map(gist, lines_of(opened.sheet)))
        self._under = blank[0]
        self._seen: dict[str, int] = {}
        self._lines: dict[str, int] = {}
        self._intrusions: list[tuple[Section, Passage]] = []
        self._prose: list[int] = []
        self._grave: list[int] = []

    def take_section(self, section: Section) -> None:
        """What stands under a heading of the reviewer's own is a finding, unless it is in the implementer's part."""
        if section.key in self._sections:
            self._under = self._sections[section.key]
            self._seen.setdefault(section.key, section.line)
            for block in section.blocks:
                self._take(section, block)
        elif self._under.title in (DEVIATIONS, DECISIONS) and section.level > self._under.level:
            for block in section.blocks:
                self.answers.add(self._under.title, block.source)
        else:
            heading = Passage("Paragraph", section.line, section.line, section.title, section.title)
            for block in section.blocks or ([heading] if self._under.key == gist(FINDINGS) else []):
                self._take_stray(section, block)

    def _take_stray(self, section: Section, block: Passage) -> None:
        if block.ticked is not None and (box := self._finder.take(block.text)):
            self._take_box(box, block)
        elif self._fixed[self._under.key, gist(block.text)] > 0:
            self._fixed[self._under.key, gist(block.text)] -= 1
        elif not says_nothing(block.text) and gist(block.text) not in self._blank_lines:
            text = block.text if block.text == section.title else f"{section.title}: {block.text}"
            self._take_finding(replace(block, text=text, source=as_item(text)), in_place=True)

    def _take(self, section: Section, block: Passage) -> None:
        in_findings = section.key == gist(FINDINGS)
        could_be_box = block.ticked is not None and section.key not in self._boxless
        if could_be_box and (box := self._finder.take(block.text)):
            self._take_box(box, block)
        elif self._fixed[section.key, gist(block.text)] > 0:
            self._fixed[section.key, gist(block.text)] -= 1
        elif section.key == self._verdict_section and block.text.lower().startswith(BACK_TO.lower()):
            self.answers.back_to = block.text[len(BACK_TO) :].strip(" `.").lower()
            self._lines[BACK_TO] = block.line
        elif in_findings or section.key == self._verdict_section:
            self._take_finding(block, in_place=in_findings)
        elif section.key in self._owned:
            self._intrusions.append((section, block))
            if typed := [line for line in block.source.split("\n") if gist(line) not in self._blank_lines]:
                self.answers.add(FINDINGS, as_item(block.text if block.kind == "Item" else "\n".join(typed)))
        else:
            self.answers.add(self._sections[section.key].title, block.source)

    def _take_box(self, box: Box, block: Passage) -> None:
        self._lines[box.key] = block.line
        if block.ticked:
            self.answers.ticked.add(box.key)
        if comment := _after_label(block.text, box.label):
            self.answers.comments[box.key] = comment
            if box.kind == "verdict":
                self._prose.append(block.line)
            elif any(map(is_grave, findings_in(comment))):
                self._grave.append(block.line)

    def _take_finding(self, block: Passage, *, in_place: bool) -> None:
        if says_nothing(block.text):
            return
        self.answers.add(FINDINGS, block.source if in_place else as_item(block.text))
        if block.kind not in ("Item", "CodeBlock") or not in_place:
            self._prose.append(block.line)
        elif is_grave(read_finding(block.text)):
            self._grave.append(block.line)

    def damage(self) -> Iterator[SheetProblem]:
        for section, block in self._intrusions:
            yield self._not_yours(section.key, block.line)
        for key, _ in +self._fixed:
            if key in self._owned:
                yield self._not_yours(key, self._seen.get(key, self._sections[key].line))

    def _not_yours(self, key: str, line: int) -> SheetProblem:
        title = self._sections[key].title or "The top of the file"
        return SheetProblem(line, f'"{title}" was changed, and it is phasegate\'s to write; {_RESTORE}', damage=True)

    def unfinished(self, earlier_phases: Sequence[str]) -> Iterator[SheetProblem]:
        answers = self.answers
        ticked = [verdict for verdict in VERDICTS if verdict in answers.ticked]
        if len(ticked) > 1:
            yield SheetProblem(self._lines[ticked[1]], f"{' and '.join(ticked)} are ticked; keep one verdict")
        elif not ticked:
            yield self._no_verdict()
        elif ticked == ["PASS"]:
            yield from self._against_pass()
        elif answers.back_to and answers.back_to not in earlier_phases:
            problem = f"there is no earlier phase {answers.back_to!r}. {suggest(answers.back_to, earlier_phases)}"
            yield SheetProblem(self._lines[BACK_TO], problem)

    def _no_verdict(self) -> SheetProblem:
        line = self._lines.get("PASS") or self._seen.get(self._verdict_section, 1)
        if any(verdict not in self._lines for verdict in VERDICTS):
            problem = "a verdict's box is missing, is not written `- [x]`, or is inside an open fence"
            return SheetProblem(line, f"{problem}; {_RESTORE}", damage=True)
        if self._prose:
            return SheetProblem(self._prose[0], "words are not a verdict; tick PASS, WARN or FAIL")
        return SheetProblem(line, "tick one verdict: PASS, WARN or FAIL")

    def _against_pass(self) -> Iterator[SheetProblem]:
        for box in self._boxes:
            label = one_line(box.label, 60)
            if box.required and box.key not in self._lines:
                yield SheetProblem(box.line, f'the required box "{label}" is gone; {_RESTORE}', damage=True)
            elif box.required and box.key not in self.answers.ticked:
                yield SheetProblem(self._lines[box.key], f'PASS needs this box ticked: "{label}"')
        for line in self._prose:
            yield SheetProblem(line, "PASS has words beside it; make them a list item under Findings, or remove them")
        for line in self._grave:
            yield SheetProblem(line, "PASS cannot stand with a major finding; tick WARN or FAIL, or call it minor")
        if self.answers.back_to:
            yield SheetProblem(self._lines[BACK_TO], "PASS cannot send the item back; tick WARN or FAIL, or clear this")


def _after_label(text: str, label: str) -> str:
    """What a reviewer wrote after a box's own words, on its line or under it."""
    text, left, position = unescape(text), len(gist(label)), 0
    while left > 0:
        left -= len(gist(text[position]))
        position += 1
    same_line, _, below = text[position:].partition("\n")
    remark = same_line.lstrip(" \t.,:;!?`*_\\)]>\"'”’–—-") if gist(same_line) else ""
    return "\n".join(filter(None, [remark.strip(), dedent(below).strip("\n")]))
