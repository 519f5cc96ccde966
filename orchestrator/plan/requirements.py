"""Numbered requirements: where a document defines them, and where a task cites them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from orchestrator.plan.markdown import Block, read_document
from orchestrator.plan.model import Task
from orchestrator.text import pattern

_NUMBER = r"\d{1,4}(?:\.\d{1,4}){0,3}"
_WORD = r"(?:Requirements?|Reqs?\.?|要件|需求|要求)"
_PREFIX = r"(?:N?FR|REQ|R)"
_LETTERED = pattern(rf"[*_\[]*+(({_PREFIX})-?({_NUMBER}))[*_\]]*+(?:\s?[:：.)(—–-]|(?<=[*\]]) |$)")
_HEADED = pattern(rf"(?i)[*_]*+({_WORD} ?()({_NUMBER}))(?!\d)")
ABOUT = pattern(rf"(?i)(?<![a-z]){_WORD}(?![a-z])")
_CRITERION = pattern(r" ?(\d{1,3})[.)] ")
_RANGE = rf"(?:\s?(?:[–~〜-]|\.\.\.?|to|through)\s?(?:{_PREFIX}-?)?({_NUMBER}))?"
_NAMED = pattern(rf"(?<![A-Za-z0-9])({_PREFIX})-?({_NUMBER}){_RANGE}((?:/{_NUMBER})*+)")
_FIELD = pattern(rf"(?i){_WORD}[*_\s:：]*+((?:\d|all\b)[^_*\n]{{0,400}}+)")
_LISTED = pattern(rf"({_NUMBER}){_RANGE}")
_LONGEST_RANGE = 200
_MOST_LINES = 40


class Requirement(NamedTuple):
    name: str
    key: str
    """`R1`, `REQ-001` and `Requirement 1` are all `1`. `FR-001` is `FR1`."""
    line: int


def defined_in(blocks: Iterable[Block], lines: list[str]) -> Iterator[Requirement]:
    """Kiro numbers the acceptance criteria under `Requirement 2`, and its tasks call them 2.1 and 2.2."""
    above, level = "", 0
    for block in (block for block in blocks if block.language is None):
        if 0 < block.level <= level:
            above = ""
        if match := _LETTERED.match(block.text) or (block.level and _HEADED.match(block.text)):
            yield Requirement(match[1], _key(match[2], match[3]), block.line)
            above, level = (match[3], block.level) if not match[2] else (above, level)
        elif above and (criterion := _CRITERION.match(lines[block.line - 1])):
            number = f"{above}.{criterion[1]}"
            yield Requirement(f"requirement {number}", _key("", number), block.line)


def cited_in(text: str) -> set[str]:
    cited: set[str] = set()
    for prefix, first, last, more in _NAMED.findall(text):
        cited.update(_key(prefix, number) for number in [*_through(first, last), *more.split("/")[1:]])
    for value in _FIELD.findall(text):
        if value[0] in "aA":
            cited.add("all")
        cited.update(_key("", number) for ends in _LISTED.findall(value) for number in _through(*ends))
    return cited


def _through(first: str, last: str) -> list[str]:
    stem, dot, start = first.rpartition(".")
    if last and last.rpartition(".")[0] in (stem, ""):
        numbers = range(int(start), int(last.rpartition(".")[2]) + 1)[:_LONGEST_RANGE]
        return [first, *(f"{stem}{dot}{number}" for number in numbers)]
    return [first, last] if last else [first]


def _key(prefix: str, number: str) -> str:
    return (prefix if prefix.endswith("FR") else "") + re.sub(r"(?<!\d)0+(?=\d)", "", number)


def lineage(key: str) -> list[str]:
    parts = key.split(".")
    return [".".join(parts[: length + 1]) for length in range(len(parts))]


def quoted_for(task: Task, data: bytes, name: str) -> list[str]:
    """The text of each requirement in a document that the task cites."""
    cited = cited_in("\n".join([task.title, task.text, *(parent.text for parent in task.parents)]))
    if not cited:
        return []
    document = read_document(data.decode(errors="replace").encode(), name)
    defined, levels = (
        list(defined_in(document.blocks, document.lines)),
        {b.line: b.level for b in document.blocks if b.level},
    )
    texts = []
    for index, each in enumerate(defined):
        if each.key in cited and cited.isdisjoint(lineage(each.key)[:-1]):
            # It takes in what is numbered under it and, if it is a heading, its subheadings.
            ends = [other.line for other in defined[index + 1 :] if each.key not in lineage(other.key)[:-1]][:1]
            ends += [
                line for line, level in levels.items() if line > each.line and level <= levels.get(each.line, level)
            ][:1]
            texts.append("\n".join(document.lines[each.line - 1 : min([*ends, each.line + _MOST_LINES]) - 1]).strip())
    return texts
