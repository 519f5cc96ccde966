"""Findings, as people and agents write them."""

import json
import re
from typing import Annotated

import msgspec

from orchestrator.journal.evidence import Finding, Verdict
from orchestrator.review.blocks import gist
from orchestrator.text import one_line

VERDICTS: tuple[Verdict, ...] = ("PASS", "WARN", "FAIL")

_GRAVE = "critical|blocker|blocking|major|high|important|medium|required"
_SLIGHT = "minor|nitpick|nit|low|suggestion|suggested|info"
_PLACE = r"`?(?P<file>[\w@./+-]*[^\W\d][\w@./+-]*):(?P<line>\d{1,9})(?:[-:]\d+)?`?"
_SEVERITY = re.compile(
    rf"[*_\\\[(`]*(?P<word>{_GRAVE}|{_SLIGHT})(?P<end>[*_\\\])`:：,]+|\s+[-–—]+|\b)\s*", re.IGNORECASE
)
_LEADING_PLACE = re.compile(rf"\(?{_PLACE}\)?[\s:,–—-]*")
_ANY_PLACE = re.compile(rf"(?<![\w@./:+-]){_PLACE}")
_NOTHING = {"", "none", "na", "nothing", "nofindings", "noneyet", "nonefound"}
_LONGEST = 2000


class Report(msgspec.Struct, frozen=True):
    """What a reviewing agent answers."""

    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    back_to: str = ""


class _Found(msgspec.Struct):
    text: Annotated[str, msgspec.Meta(pattern=r"\S")]
    severity: str | None = None
    file: str | None = None
    line: int | None = None


class _Answer(msgspec.Struct):
    verdict: str
    findings: list[_Found | str] | None = None
    back_to: str | None = None


def says_nothing(text: str) -> bool:
    return gist(text) in _NOTHING


def is_grave(finding: Finding) -> bool:
    """Whether it rules out a PASS. Any other finding is deferred by one."""
    return finding.severity in _GRAVE.split("|")


def identity(finding: Finding) -> tuple[str, str]:
    """What makes two findings the same one. A fix elsewhere in the file moves its line."""
    return finding.file, gist(finding.text)


def read_finding(text: str, file: str = "") -> Finding:
    """`major: app.py:3 the text`, where the severity and the place are optional and can come in either order."""
    text = one_line(text, _LONGEST)
    severity, rest = _severity(text)
    if place := _LEADING_PLACE.match(rest):
        rest = rest[place.end() :]
        if not severity:
            severity, rest = _severity(rest)
    place = place or _ANY_PLACE.search(rest)
    return Finding(rest or text, severity, place["file"] if place else file, int(place["line"]) if place else 0)


def _severity(text: str) -> tuple[str, str]:
    if not (match := _SEVERITY.match(text)):
        return "", text
    word, rest = match["word"].lower(), text[match.end() :].lstrip(":–—- ")
    if match["end"] or _LEADING_PLACE.match(rest):
        return word, rest
    # "Major leak here" has a severity. "Low numbers overflow" does not.
    return word if word in ("critical", "blocker", "major", "minor") else "", text


def read_report(output: str) -> Report | None:
    """The JSON object that ends a reviewer's output. One that prose goes on to discuss is not its answer."""
    text = output.strip().removesuffix("```").rstrip()
    for start in reversed([match.end() for match in re.finditer(r"^ *(?=\{)", text, re.MULTILINE)][-200:]):
        try:
            answer = msgspec.convert(json.loads(text[start:]), _Answer, strict=False)
        except (ValueError, RecursionError, msgspec.ValidationError):
            continue
        findings = tuple(map(_finding, answer.findings or ()))
        verdict = next((verdict for verdict in VERDICTS if verdict == answer.verdict.strip().upper()), None)
        if verdict == "PASS" and any(map(is_grave, findings)):
            verdict = "WARN"
        return Report(verdict, findings, answer.back_to or "") if verdict else None
    return None


def _finding(found: _Found | str) -> Finding:
    if isinstance(found, str):
        return read_finding(found)
    severity = one_line(found.severity or "", 20).lower()
    return Finding(one_line(found.text, _LONGEST), severity, one_line(found.file or "", 300), max(found.line or 0, 0))
