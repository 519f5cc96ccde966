"""The ways in which a task spells out what it waits for."""

import re

from orchestrator.plan.draft import EVERY_EARLIER_TASK, Reference
from orchestrator.plan.ids import ID, TASK_WORD
from orchestrator.plan.patterns import pattern

LABELS = ("depends on", "depends", "dependencies", "dependency", "blocked by", "prerequisites", "依赖")
"""Besides `After`. These may also name libraries, files or other plans."""

_ASIDE = pattern(r"[(（][^()（）]*+[)）]")
_MARKUP = str.maketrans("", "", "*_`[]\"'")
_NOTHING = pattern(r"\(?(?:(?:none|nothing|n/a|no dependencies)\b|无|なし|[-—–]\W*+$)", re.IGNORECASE)
_EVERYTHING = pattern(r"(?:all|everything)\b(?! (?:of )?tasks? \d)", re.IGNORECASE)
_ITEM = (
    rf"({TASK_WORD}\s?)?#?({ID})"
    rf"(?:\s?(?:[–~]|\.\.\.?|to|through|-(?=\S))\s?(?:{TASK_WORD}\s?)?({ID}))?(?![A-Za-z0-9])"
)
_LISTED = pattern(rf"(?:[\s,;，、+&/]|and\b|和)*+{_ITEM}", re.IGNORECASE)
_NAMED = pattern(rf"\b{TASK_WORD}\s?#?\d", re.IGNORECASE)
_WORDS = pattern(r"\w++(?:(?:[.-]|, ?)\w++)*+", re.ASCII)
_REMARK = pattern(r"[.;]\s|\s[—–-]\s|\b(?:not|but|parallel|independent)\b", re.IGNORECASE)


def read_references(value: str, line: int, *, only_tasks: bool) -> list[Reference] | None:
    """The prerequisites in a field's value, or None if it is about something other than tasks.

    With `only_tasks`, a list of bare words is a list of ids, so that a misspelt one is reported.
    """
    if value.isdecimal():
        return [Reference(value, line)]
    text = value.translate(_MARKUP).strip()
    if _NOTHING.match(text) or value == "[]":
        return []
    if _EVERYTHING.match(text):
        return [Reference(EVERY_EARLIER_TASK, line)]
    text = _ASIDE.sub(" ", text)
    references, position = _listed(text, 0, line)
    if text[position:].strip(". ") and _WORDS.fullmatch(value):
        return [Reference(word.strip(), line, certain=only_tasks) for word in value.split(",")]
    remark = _REMARK.search(text, position)
    while named := _NAMED.search(text, position, remark.start() if remark else len(text)):
        more, position = _listed(text, named.start(), line)
        references += more
        position = max(position, named.end())
    return references or None


def _listed(text: str, position: int, line: int) -> tuple[list[Reference], int]:
    matches = []
    while match := _LISTED.match(text, position):
        matches.append(match)
        position = match.end()
    runs_on = text[position : position + 2].strip()[:1].isalpha()
    certain = not runs_on or any(match[1] for match in matches)
    return [Reference(match[2], line, match[3] or "", certain) for match in matches], position
