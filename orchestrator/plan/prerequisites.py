"""The ways in which a task spells out what it waits for."""

import re

from msgspec.structs import replace

from orchestrator.patterns import pattern
from orchestrator.plan.draft import EVERY_EARLIER_TASK, Reference
from orchestrator.plan.ids import GROUP_WORD, ID, TASK_WORD, TICKET
from orchestrator.plan.inline import split_spans

_ASIDE = pattern(r"[(（][^()（）]*+[)）]")
_MARKUP = str.maketrans("", "", "*`[]\"'")
_EMPHASIS = pattern(r"(?<!\d)_|_(?!\d)")
_NOTHING = pattern(r"\(?(?:(?:none|nothing|n/a|no dependencies)\b|无|なし|[-—–](?:\W*+$|\W++\w++:))", re.IGNORECASE)
_EVERYTHING = pattern(rf"(?:all|everything)\b(?! (?:of )?(?:tasks? |t-?|{GROUP_WORD} )\d)", re.IGNORECASE)
_ID = rf"(?:\d{{1,9}}_\d{{1,9}}|{ID})"
_ITEM = (
    rf"(?:({TASK_WORD}\s?)|({GROUP_WORD})s?\s?)?#?({_ID})"
    rf"(?:\s?(?:[–~〜]|\.\.\.?|to|through|-(?=\S)|-\s(?=T-?\d))\s?(?:(?:{TASK_WORD}|{GROUP_WORD})\s?)?({_ID}))?"
    r"(?![A-Za-z0-9])"
)
_JOINER = r"(?:[\s,;，、+&/]|and\b|和|と)*+"
_LISTED = pattern(rf"{_JOINER}(?:all (?:of )?)?{_ITEM}", re.IGNORECASE)
_AND_THE_REST = pattern(rf"{_JOINER}all (?:prior|previous|preceding|earlier|(?:of )?(?:the )?above)\b", re.IGNORECASE)
# A bare id after another word, as in "billing T012", may be that of another plan.
_NAMED = pattern(
    rf"\b(?:{TASK_WORD}\s?#?|(?:(?<=\bfrom )|(?<=\band )|(?<=\bin )|(?<=\bof )|(?<=, ))T-?)\d", re.IGNORECASE
)
_CUE = pattern(
    r"""(?: (?<![a-z])(?<!not\ )(?<!longer\ )(?<!\d\ ) (?:depends[\ _]+on|dependent\ on|blocked\ by)
          | (?<![a-z]) (?:depends|dependenc(?:y|ies)|deps?) (?=[*_]*+\s?[:：]|\ T-?\d)
          | (?<=[(\[（]) (?:after|requires|needs) | 依赖于? | 依存(?=[:：]) )
        [*_]*+ \s?([:：])? [*_\s]*+""",
    re.IGNORECASE | re.VERBOSE,
)
_CUE_BEHIND = pattern(r"((?:T-?\d{1,9}[a-z]?[\s,、と〜~–-]{0,3}){1,20}+)(?:の?完了後|の後|に依存|完成后)")
_PLAIN_WORD = pattern(
    r"(?:nothing|none|all(?: (?:prior|previous|preceding|earlier|other|above))?(?: tasks)?)[*_]*+(?:$|\s?[^\w\s])",
    re.IGNORECASE,
)
_CUE_WORDS = pattern(r"ep(?:end|s?\W)|locked by|fter |equires |eeds |依|後|后")
_LONGEST_CLAUSE = 400
_WORDS = pattern(r"\w++(?:(?:[.-]|, ?)\w++)*+", re.ASCII)
_PLAIN_IDS = pattern(r"(?:T?\d{1,9}+(?:\.\d{1,9}+){0,5}+(?:, (?!$)|$))++", re.ASCII)
_TICKETS = pattern(rf"{TICKET}(?:, {TICKET})*+")
_REMARK = pattern(r"[.;]\s|\s[—–-]\s|\b(?:not|but|parallel|independent)\b", re.IGNORECASE)


def read_references(value: str, line: int, *, only_tasks: bool) -> list[Reference] | None:
    """The prerequisites in a field's value, or None if it is about something other than tasks.

    With `only_tasks`, a list of bare words is a list of ids, so that a misspelt one is reported.
    """
    if value == "none":
        return []
    if value.isdecimal() or _PLAIN_IDS.fullmatch(value) or (only_tasks and _TICKETS.fullmatch(value)):
        return [Reference(id, line) for id in value.split(", ")]
    return _worded(value, line, only_tasks)


def _worded(value: str, line: int, only_tasks: bool) -> list[Reference] | None:
    text = _EMPHASIS.sub("", value.translate(_MARKUP)).strip()
    if _NOTHING.match(text) or value == "[]":
        return []
    if _EVERYTHING.match(text):
        return [Reference(EVERY_EARLIER_TASK, line)]
    asides = _ASIDE.findall(text)
    text = _ASIDE.sub(" ", _ASIDE.sub(" ", text))
    references, position = _listed(text, 0, line)
    if only_tasks and not text[position:].strip(". "):
        return [replace(each, certain=True) for each in references] or None
    if _AND_THE_REST.match(text, position):
        return [*references, Reference(EVERY_EARLIER_TASK, line)]
    if text[position:].strip(". ") and _WORDS.fullmatch(value):
        return [Reference(word.strip(), line, certain=only_tasks) for word in value.split(",")]
    remark = _REMARK.search(text, position)
    while named := _NAMED.search(text, position, remark.start() if remark else len(text)):
        more, position = _listed(text, named.start(), line)
        references += more
        position = max(position, named.end())
    if not references:
        # "The models (T010-T012)" keeps its ids in the brackets.
        found = (reference for aside in asides for reference in _listed(aside, 1, line)[0])
        references = [replace(each, certain=False) for each in found if each.name.startswith("T")]
    return references or None


def in_prose(text: str, line: int) -> list[Reference] | None:
    """The prerequisites in running text, as in "(depends on T3)". None if it names none."""
    if not _CUE_WORDS.search(text):
        return None
    parts = split_spans(text)
    text = "".join(part if index % 2 == 0 or _LISTED.fullmatch(part) else "…" for index, part in enumerate(parts))
    found: list[Reference] | None = None
    for cue in _CUE.finditer(text):
        clause = text[cue.end() : cue.end() + _LONGEST_CLAUSE].partition("\n")[0]
        more = read_references(clause, line, only_tasks=False) if _PLAIN_WORD.match(clause) else _leading(clause, line)
        if more is not None:
            found = found or []
            found += more
    for cue in _CUE_BEHIND.finditer(text) if not text.isascii() else ():
        found = found or []
        found += _listed(cue[1], 0, line)[0]
    return found


def _leading(clause: str, line: int) -> list[Reference] | None:
    """In "depends on 2 servers" the number is no task."""
    references, _ = _listed(_ASIDE.sub(" ", _EMPHASIS.sub("", clause.replace("*", ""))), 0, line)
    return [each for each in references if each.certain or (each.name[0].isalpha() and len(each.name) > 1)] or None


def _listed(text: str, position: int, line: int) -> tuple[list[Reference], int]:
    matches = []
    while match := _LISTED.match(text, position):
        matches.append(match)
        position = match.end()
    runs_on = text[position : position + 2].strip()[:1].isalpha()
    certain = not runs_on or any(match[1] for match in matches)
    references, group = [], ""
    for word, group_word, first, last in (match.groups("") for match in matches):
        # In "Phases 1 and 2" the word holds for both numbers.
        group = f"{group_word} " if group_word else group if first.isdecimal() and not word else ""
        # Other lettered names, such as FR-001, are those of requirements or tickets unless a task has them.
        is_task = not group and (bool(word) or first[0] in "Tt0123456789" or first.isalpha())
        references.append(Reference(group + first, line, last and group + last, certain and is_task))
    return references, position
