"""A review file is a blank sheet, which the journal keeps, plus what people have put on it.

Reading is the difference between the two, and filling in is the way back. So a template never has to
render anybody's answers, and a file can always be made again with nothing lost.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from textwrap import indent

from msgspec import Struct, field
from msgspec.structs import replace

from orchestrator.journal.evidence import Box, Finding, Verdict
from orchestrator.journal.records import Opened
from orchestrator.review.blocks import Section, gist, lines_of, parse
from orchestrator.review.findings import VERDICTS, read_finding, says_nothing
from orchestrator.text import one_line

FINDINGS = "Findings"
DEVIATIONS = "Deviations from the plan"
DECISIONS = "Key design decisions"
BACK_TO = "Back to:"


class Answers(Struct):
    ticked: set[str] = field(default_factory=set)
    """The keys of the ticked boxes, a verdict's among them."""
    comments: dict[str, str] = field(default_factory=dict)
    """What was written under each box."""
    added: dict[str, list[str]] = field(default_factory=dict)
    """The blocks of Markdown that were added under each heading."""
    back_to: str = ""

    @property
    def verdict(self) -> Verdict | None:
        ticked = [verdict for verdict in VERDICTS if verdict in self.ticked]
        return ticked[0] if len(ticked) == 1 else None

    @property
    def notes(self) -> dict[str, list[str]]:
        """The implementer's part."""
        return {title: blocks for title, blocks in self.added.items() if title in (DEVIATIONS, DECISIONS)}

    @property
    def is_begun(self) -> bool:
        """Whether the reviewer has touched their part."""
        return bool(self.ticked or self.comments or len(self.added) > len(self.notes))

    def add(self, title: str, block: str) -> None:
        self.added.setdefault(title, []).append(block)

    def findings(self, boxes: Iterable[Box]) -> list[Finding]:
        found = findings_in("\n\n".join(self.added.get(FINDINGS, ())))
        for box in boxes:
            about = "" if box.kind in ("file", "verdict") else f" (on: {box.label})"
            for finding in findings_in(self.comments.get(box.key, ""), box.path):
                # Under a ticked box, words with no severity only say how it was checked.
                if box.key not in self.ticked or box.kind == "verdict" or finding.severity:
                    found.append(replace(finding, text=finding.text + about))
        return found


def findings_in(text: str, file: str = "") -> list[Finding]:
    """One for each item or paragraph. Code or a table belongs to what stands above it."""
    texts: list[str] = []
    for section in parse(text):
        texts += [section.title] if section.title else []
        for block in section.blocks:
            if texts and block.kind in ("CodeBlock", "Table"):
                texts[-1] += f"\n{block.text}"
            else:
                texts.append(block.text)
    return [read_finding(each, file) for each in texts if not says_nothing(each)]


def header(item: str, round_number: int, code: str) -> str:
    return f"<!-- phasegate-review item={item} round={round_number} code={code[:16]} -->"


def boxes_in(blank: str, wanted: Sequence[Box], stamp: str) -> tuple[Box, ...]:
    """A rendered sheet's boxes, labelled and placed as it has them. Any that the template added are required."""
    unplaced = BoxFinder([*wanted, *(Box(verdict, "verdict", verdict) for verdict in VERDICTS)])
    boxes = []
    for section in parse(blank):
        for block in section.blocks:
            if block.ticked is not None:
                own = Box(f"own:{gist(block.text)}", "own", block.text, stamp, "optional" not in gist(block.text))
                boxes.append(replace(unplaced.take(block.text) or own, label=block.text, line=block.line))
    return tuple(boxes)


class BoxFinder:
    """Hands out each box once, to the first list item that starts with its label."""

    def __init__(self, boxes: Iterable[Box]) -> None:
        self._boxes: dict[str, list[Box]] = {}
        for box in boxes:
            self._boxes.setdefault(gist(box.label), []).append(box)
        self._lengths = sorted(set(map(len, self._boxes)), reverse=True)

    def take(self, text: str) -> Box | None:
        start = gist(text)
        found = next((boxes for length in self._lengths if (boxes := self._boxes.get(start[:length]))), None)
        return found.pop(0) if found else None


def fill(opened: Opened, answers: Answers) -> str:
    lines, sections, boxes = lines_of(opened.sheet), parse(opened.sheet), opened.boxes
    ends = {box.line: box.line for box in boxes}
    ends |= {block.line: block.last_line for section in sections for block in section.blocks}
    for box in boxes:
        if box.key in answers.ticked:
            lines[box.line - 1] = lines[box.line - 1].replace("[ ]", "[x]", 1)
        if comment := answers.comments.get(box.key):
            lines[ends[box.line] - 1] += "\n" + indent(comment, "  ")
    if answers.back_to and BACK_TO in lines:
        lines[lines.index(BACK_TO)] += f" {answers.back_to}"
    elif answers.back_to:
        lines[max(ends[box.line] for box in boxes if box.kind == "verdict") - 1] += f"\n\n{BACK_TO} {answers.back_to}"
    last_lines = dict(_last_lines(sections, lines))
    for title, blocks in answers.added.items():
        heading = "" if gist(title) in last_lines else f"## {title}\n\n"
        lines[last_lines.get(gist(title), max(last_lines.values())) - 1] += f"\n\n{heading}{_join(blocks)}"
    return "\n".join(lines)


def carry(answers: Answers, old: Sequence[Box], new: Sequence[Box]) -> Answers:
    """The answers that belong on a new sheet: every word, and the ticks whose subject has not changed."""
    stamps = {box.key: box.stamp for box in new if box.kind != "verdict"}
    ticked = {box.key for box in old if box.key in answers.ticked and stamps.get(box.key) == box.stamp}
    carried = Answers(ticked, {}, {title: list(blocks) for title, blocks in answers.added.items()})
    for box in old:
        if comment := answers.comments.get(box.key):
            if box.key in stamps:
                carried.comments[box.key] = comment
            else:
                about = "" if box.kind == "verdict" else f"On {box.label}:\n"
                carried.add(FINDINGS, as_item(about + comment))
    return carried


def as_item(text: str) -> str:
    return "- " + indent(text, "  ").lstrip()


def as_label(text: str) -> str:
    """One line, out of which a reader of Markdown takes no comment."""
    return one_line(text).replace("<!--", "<! --")


def as_typed(text: str) -> str:
    """The text of one list item, in which nothing reads as a box, a comment or a block of another kind."""
    return as_label(text).lstrip("#>-+=~ ").replace("```", "`")


def fixed_blocks(blank: Sequence[Section]) -> Counter[tuple[str, str]]:
    """What the sheet itself says, by section, boxes aside."""
    return Counter((section.key, gist(b.text)) for section in blank for b in section.blocks if b.ticked is None)


def _last_lines(sections: Sequence[Section], lines: Sequence[str]) -> Iterator[tuple[str, int]]:
    for section, end in zip(sections, [*(later.line - 1 for later in sections[1:]), len(lines)], strict=True):
        yield section.key, next((n for n in range(end, section.line, -1) if lines[n - 1].strip()), section.line)


def _join(blocks: Sequence[str]) -> str:
    """List items stay one list."""
    text = blocks[0]
    for previous, block in pairwise(blocks):
        text += ("\n" if re.match(r"[-*+] ", previous) and previous[:2] == block[:2] else "\n\n") + block
    return text
