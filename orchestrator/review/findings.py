"""What people and agents write about work: findings, a reviewer's verdict, an implementer's remarks and question."""

import json
import re
from contextlib import suppress
from itertools import takewhile
from typing import Annotated, NamedTuple

import msgspec
from msgspec.structs import replace

from orchestrator.journal.evidence import Finding, Verdict
from orchestrator.review.blocks import gist
from orchestrator.text import one_line, printable

VERDICTS: tuple[Verdict, ...] = ("PASS", "WARN", "FAIL")

_GRAVE = "critical|blockers?|blocking|fatal|severe|major|high|important|medium|required|p[012]"
_SLIGHT = "minor|nitpick|nit|low|suggestion|suggested|info|note|trivial|optional|style|warning|p[34]"
_PLACE = r"`?(?P<file>(?=[\d@./+-]*+[^\W\d])[\w@./+-]++):(?P<line>\d{1,9})(?:[-:]\d+)?`?"
_SEVERITY = re.compile(
    rf"[*_\\\[(`]*(?P<word>{_GRAVE}|{_SLIGHT})(?P<end>[*_\\\])`:：,]+|\s+[-–—]+|\b)\s*", re.IGNORECASE
)
_LABEL = re.compile(rf"severity\W+({_GRAVE})\b|\b({_GRAVE})[*_`]*[:：\])]", re.IGNORECASE)
_LEADING_PLACE = re.compile(rf"\(?{_PLACE}\)?[\s:,–—-]*")
_ANY_PLACE = re.compile(rf"(?<![\w@./:+-]){_PLACE}")
_NOTHING = {"", "none", "na", "nothing", "nofindings", "noneyet", "nonefound"}
_LONGEST = 20_000
_SHORT_REPORT = 300

_REMARK_LABEL = re.compile(
    r"[\s#*_>-]*(?:(?P<deviations>deviations?(?: from (?:the )?plan)?)|(?:key )?(?:design )?decisions?)"
    r"[*_]*\s*(?:[:：][*_]*\s*(?P<rest>.*))?",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"^[ #*_>-]*(?:BLOCKED|QUESTION)[*_]*:[*_]*\s*(?=(.*))", re.MULTILINE)
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+(.*)")


class AgentReview(msgspec.Struct, frozen=True):
    """What a reviewing agent answers."""

    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    back_to: str = ""


class NoVerdict(Exception):
    """Why a reviewing agent's call counts for nothing."""


class Remarks(NamedTuple):
    deviations: list[str]
    decisions: list[str]


class _WrittenFinding(msgspec.Struct):
    text: Annotated[str, msgspec.Meta(pattern=r"\S")]
    severity: str | None = None
    file: str | None = None
    line: int | None = None


class _WrittenReview(msgspec.Struct):
    verdict: str
    findings: list[_WrittenFinding | str] | None = None
    back_to: str | None = None


def says_nothing(text: str) -> bool:
    return gist(text) in _NOTHING


def is_grave(finding: Finding) -> bool:
    """Whether it rules out a PASS. Any other finding is deferred by one. A severity that we do not know is grave."""
    return bool(finding.severity) and not re.fullmatch(_SLIGHT, finding.severity)


def identity(finding: Finding) -> tuple[str, str]:
    """What makes two findings the same one. A fix elsewhere in the file moves its line."""
    return finding.file, gist(finding.text)


def read_finding(text: str, file: str = "") -> Finding:
    """`major: app.py:3 the text`, where the severity and the place are optional and can come in either order."""
    text = printable(text).strip()[:_LONGEST]
    severity, rest = _severity(text)
    if place := _LEADING_PLACE.match(rest):
        rest = rest[place.end() :]
        if not severity:
            severity, rest = _severity(rest)
    place = place or _ANY_PLACE.search(rest)
    # A grave label counts wherever it stands, unless it is in the very line that was called slight.
    is_slight = re.fullmatch(_SLIGHT, severity)
    if (is_slight or not severity) and (label := _LABEL.search(rest.partition("\n")[2] if is_slight else rest)):
        severity = (label[1] or label[2]).lower()
    return Finding(rest or text, severity, place["file"] if place else file, int(place["line"]) if place else 0)


def _severity(text: str) -> tuple[str, str]:
    if not (match := _SEVERITY.match(text)):
        return "", text
    word, rest = match["word"].lower(), text[match.end() :].lstrip(":–—- ")
    if match["end"] or _LEADING_PLACE.match(rest):
        return word, rest
    # "Major leak here" has a severity. "Low numbers overflow" does not.
    return word if word in ("critical", "blocker", "major", "minor") else "", text


def read_report(output: str) -> AgentReview:
    """From the JSON object that ends a reviewer's output. One that prose goes on to discuss is not its answer."""
    text = output.strip().removesuffix("```").rstrip()
    for start in reversed([match.end() for match in re.finditer(r"^ *(?=\{)", text, re.MULTILINE)][-200:]):
        with suppress(ValueError, RecursionError):
            return _review_of(json.loads(text[start:]))
    raise NoVerdict(f"it printed no verdict as JSON: {one_line(text[-200:]) or 'nothing at all'}")


def weighed(report: AgentReview) -> AgentReview:
    is_overruled = report.verdict == "PASS" and any(map(is_grave, report.findings))
    return replace(report, verdict="WARN") if is_overruled else report


def _review_of(value: dict[str, object]) -> AgentReview:
    try:
        answer = msgspec.convert(value, _WrittenReview, strict=False)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise NoVerdict(f"its JSON has another shape: {one_line(str(error), 200)}") from None
    if not (verdict := next((known for known in VERDICTS if known == answer.verdict.strip().upper()), None)):
        raise NoVerdict(f"its verdict {one_line(answer.verdict, 40)!r} is not PASS, WARN or FAIL")
    if answer.findings is None and any(isinstance(other, list) and other for other in value.values()):
        raise NoVerdict("its JSON has a list, and no `findings`")
    return weighed(AgentReview(verdict, tuple(map(_finding, answer.findings or ())), answer.back_to or ""))


def _finding(found: _WrittenFinding | str) -> Finding:
    if isinstance(found, str):
        return read_finding(found)
    text = printable(found.text).strip()[:_LONGEST]
    severity = one_line(found.severity or "", 20).lower() or read_finding(text).severity
    return Finding(text, severity, one_line(found.file or "", 300), max(found.line or 0, 0))


def read_remarks(report: str) -> Remarks:
    remarks = Remarks([], [])
    entries: list[str] | None = None
    is_open = False
    for line in report.split("\n"):
        if label := _REMARK_LABEL.fullmatch(line.rstrip()):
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


def in_short(report: str) -> str:
    """What the journal keeps of a report on work that lands: how it begins, and its remarks."""
    if len(report) <= _SHORT_REPORT:
        return report
    lines = report.split("\n")
    opening = takewhile(lambda line: not _REMARK_LABEL.fullmatch(line.rstrip()), lines)
    parts = [one_line(" ".join(opening), _SHORT_REPORT)]
    for label, texts in zip(("Deviations:", "Decisions:"), read_remarks(report), strict=True):
        parts += [label, *(f"- {text}" for text in texts)] if texts else []
    return "\n".join(parts).strip()


def read_question(report: str) -> str:
    """What an agent needs from a person, with any options that it went on to list."""
    asked = next((match for match in _QUESTION.finditer(report) if not says_nothing(match[1])), None)
    return one_line(report[asked.end() :], 1000) if asked else ""
