"""Reads the end of an implementer's report: its sections of a review, and any question."""

import re
from typing import NamedTuple

from orchestrator.review.findings import says_nothing
from orchestrator.text import one_line

_LABEL = re.compile(
    r"[\s#*_>-]*(?:(?P<deviations>deviations?(?: from (?:the )?plan)?)|(?:key )?(?:design )?decisions?)"
    r"[*_]*\s*(?:[:：][*_]*\s*(?P<rest>.*))?",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"^[ #*_>-]*(?:BLOCKED|QUESTION)[*_]*:[*_]*\s*(?=(.*))", re.MULTILINE)
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+(.*)")


class Remarks(NamedTuple):
    deviations: list[str]
    decisions: list[str]


def read_remarks(report: str) -> Remarks:
    remarks = Remarks([], [])
    entries: list[str] | None = None
    is_open = False
    for line in report.split("\n"):
        if label := _LABEL.fullmatch(line.rstrip()):
            entries = remarks.deviations if label["deviations"] else remarks.decisions
            entries += filter(None, [label["rest"]])
            is_open = not label["rest"]
        elif entries is None or not line.strip():
            continue
        elif (bullet := _BULLET.fullmatch(line)) or (is_open and not line.startswith("#")):
            entries.append(bullet[1] if bullet else line.strip())
            is_open = False
        elif line[0].isspace() and entries:
            entries[-1] += f" {line.strip()}"
        else:
            entries = None
    return Remarks(*([text for text in entries if not says_nothing(text)] for entries in remarks))


def read_question(report: str) -> str:
    """What an agent needs from a person, with any options that it went on to list."""
    asked = next((match for match in _QUESTION.finditer(report) if not says_nothing(match[1])), None)
    return one_line(report[asked.end() :], 1000) if asked else ""
