"""The ways in which a task spells out what it waits for, and the tasks that each name stands for."""

import re
from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from orchestrator.plan.ids import GROUP, GROUP_WORD, ID, TASK_WORD, TICKET
from orchestrator.plan.markdown import split_spans
from orchestrator.plan.model import EVERY_EARLIER_TASK, MAX_EDGES, Reference, Task, too_large
from orchestrator.plan.problems import duplicate, unknown
from orchestrator.text import pattern

_ASIDE = pattern(r"[(（][^()（）]*+[)）]")
_MARKUP = str.maketrans("", "", "*`[]\"'")
_EMPHASIS = pattern(r"(?<!\d)_|_(?!\d)")
_NOTHING = pattern(r"\(?(?:(?:none|nothing|n/a|no dependencies)\b|无|なし|[-—–](?:\W*+$|\W++\w++:))", re.IGNORECASE)
_EVERYTHING = pattern(rf"(?:all|everything)\b(?! (?:of )?(?:tasks? |t-?|{GROUP_WORD} )\d)", re.IGNORECASE)
_ID = rf"(?:\d{{1,9}}_\d{{1,9}}|{ID})"
_ITEM = (
    rf"(?:({TASK_WORD}[\s-]?)|({GROUP_WORD})s?\s?)?#?({_ID})"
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

_DECORATION = pattern(r"^t(?:ask)?[-_]?(?=\d)|(?<![\d.])0+(?=\d)")
_SPAN = pattern(r"([A-Z]+-?)(\d++)-\1(\d++)")
_LONGEST_SPAN = 100


def read_references(value: str, line: int, *, only_tasks: bool) -> list[Reference] | None:
    """The prerequisites in a field's value, or None if it is about something other than tasks.

    With `only_tasks`, a list of bare words is a list of ids, so that a misspelt one is reported.
    """
    if value == "none":
        return []
    if value.isdecimal() or _PLAIN_IDS.fullmatch(value) or (only_tasks and _TICKETS.fullmatch(value)):
        return [Reference(id, line) for id in value.split(", ")]
    return _worded(value, line, only_tasks)


def in_prose(text: str, line: int) -> tuple[Reference, ...] | None:
    """The prerequisites in running text, as in "(depends on T3)". None if it names none."""
    if not _CUE_WORDS.search(text):
        return None
    parts = split_spans(text)
    text = "".join(part if index % 2 == 0 or _LISTED.fullmatch(part) else "…" for index, part in enumerate(parts))
    found = [_after_cue(text[cue.end() : cue.end() + _LONGEST_CLAUSE], line) for cue in _CUE.finditer(text)]
    if not text.isascii():
        found += [_listed(cue[1], 0, line)[0] for cue in _CUE_BEHIND.finditer(text)]
    return joined(*found)


def joined(*sayings: Sequence[Reference] | None) -> tuple[Reference, ...] | None:
    """All that they name. None only if each of them is None, and so says nothing about order."""
    found: list[Reference] = []
    for each in sayings:
        found += each or ()
    return tuple(found) if sayings.count(None) < len(sayings) else None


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


def _after_cue(text: str, line: int) -> list[Reference] | None:
    """In "depends on 2 servers" the number is no task."""
    clause = text.partition("\n")[0]
    if _PLAIN_WORD.match(clause):
        return read_references(clause, line, only_tasks=False)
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


class Names:
    """The tasks that each name in a plan stands for."""

    def __init__(self, tasks: Sequence[Task], plan: str) -> None:
        self._plan = plan
        self._tasks = tasks
        self._ids = [task.id for task in tasks]
        self._edges = 0
        self.position: dict[str, int] = {}
        for position, id in enumerate(self._ids):
            if (first := self.position.setdefault(id, position)) != position:
                raise duplicate(tasks[position], f"on line {tasks[first].line}").as_error(plan)

    def resolve(self, references: Sequence[Reference], owner: str) -> tuple[str, ...]:
        found: list[str] = []
        for reference in references:
            is_id = reference.name in self.position and not reference.through
            ids = [reference.name] if is_id else self._expand(reference, owner)
            self._edges += len(ids) or 1
            if self._edges > MAX_EDGES:
                raise too_large(self._plan, reference.line, f"{MAX_EDGES:,} prerequisites")
            found += ids
        return tuple(dict.fromkeys(found) if len(found) > 1 else found)

    def named(self, name: str) -> list[str]:
        if name in self.position:
            return [name]
        plain = _plain(name)
        return self._spellings.get(plain) or self._groups.get(plain, [])

    def between(self, first: str, last: str) -> list[str]:
        """Both ends included. Nothing, unless both name a task."""
        if not (self.named(first) and self.named(last)):
            return []
        ends = [self.position[self.named(first)[0]], self.position[self.named(last)[-1]]]
        return self._ids[min(ends) : max(ends) + 1]

    def missing(self, reference: Reference) -> str | None:
        """A name in it that stands for no task."""
        ends = self._ends(reference) if reference.name != EVERY_EARLIER_TASK else ()
        return next((end for end in ends if end and not self.named(end)), None)

    def _ends(self, reference: Reference) -> tuple[str, str]:
        first, last = reference.name, reference.through
        if not last and "-" in first and not self.named(first) and first.partition("-")[0][-1:].isdigit():
            first, _, last = first.partition("-")
            last = "".join(first.rpartition(" ")[:2]) + last
        return first, last

    def _expand(self, reference: Reference, owner: str) -> list[str]:
        if reference.name == EVERY_EARLIER_TASK:
            return self._ids[: self.position[owner]]
        first, last = self._ends(reference)
        ids = self.between(first, last) if last else self.named(first)
        if not ids and reference.certain and (name := self.missing(reference)):
            raise unknown(owner, name, reference.line, self._ids).as_error(self._plan)
        # A task that names its own group means the part of it that comes first.
        return ids[: ids.index(owner)] if owner in ids else ids

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """`T3` and `03` stand for task 3, and `T5` for the one task that is called `T4-T6`."""
        found: dict[str, list[str]] = {}
        for id in self._ids:
            found.setdefault(_plain(id), []).append(id)
            if span := _SPAN.fullmatch(id):
                for number in range(int(span[2]), int(span[3]) + 1)[:_LONGEST_SPAN]:
                    found.setdefault(_plain(f"{span[1]}{number}"), [id])
        return found

    @cached_property
    def _groups(self) -> dict[str, list[str]]:
        """`3` stands for its children 3.1 or 3a, and `Phase 2` for the tasks under that heading."""
        found: dict[str, list[str]] = {}
        for task in self._tasks:
            alias = _plain(task.id)
            while alias := alias.rpartition(".")[0]:
                found.setdefault(alias, []).append(task.id)
            if task.parents and task.id[:-1] == task.parents[-1].id:
                found.setdefault(_plain(task.id[:-1]), []).append(task.id)
            if group := GROUP.match(task.group):
                found.setdefault(_plain(f"{group[1]} {group[2]}"), []).append(task.id)
        return found


def _plain(id: str) -> str:
    return _DECORATION.sub("", id.lower()).replace("_", ".")
