"""Puts people's and agents' text into Markdown so that it stays text."""

import re
from functools import lru_cache

from orchestrator.text import one_line, printable

# A plain code span is kept, since nothing inside one is markup. An underscore inside a word is not markup either.
_SPECIAL = re.compile(r"(?<!`)(`[^`|]+`)(?!`)|[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<= )#+$")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")

LONGEST_BODY = 65_536
LONGEST_TITLE = 256

_GAP = "\N{ZERO WIDTH SPACE}"
_MENTION = r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9])"
_CLOSING = r"(?<![a-z])(?:c(?=lose[sd]?{0})|f(?=ix(?:e[sd])?{0})|r(?=esolve[sd]?{0}))".format(
    r"[\s:\\*_`]+(?:[\w./\\-]*#\d|gh-\d|\S*://)"
)
_ACTIVE = re.compile(rf"{_MENTION}|{_CLOSING}|<(?=!--)", re.IGNORECASE)
_CUT = "\n\nThe rest is left out, to fit GitHub's limit. The execution log has it all.\n"


class Markdown(str):
    """Text that is already Markdown, and is not escaped again."""

    __slots__ = ()


@lru_cache(maxsize=8192)
def escape(text: str) -> Markdown:
    """One line that reads as `text` in a heading, a list or a table."""
    escaped = _SPECIAL.sub(lambda match: match[1] or "\\" + match[0], one_line(text))
    return Markdown(_LIST_NUMBER.sub(r"\1\\\2", escaped))


def code(text: str, *, in_table: bool = False) -> Markdown:
    text = re.sub(r"\s*[^\S ]\s*", " ", printable(text)).strip()
    ticks = _longer_than_any_run(text, least=1)
    padding = " " if "`" in text else ""
    span = f"{ticks}{padding}{text}{padding}{ticks}" if text else ""
    return Markdown(span.replace("|", "\\|") if in_table else span)


def fence(text: str, indent: int = 0, language: str = "text") -> Markdown:
    ticks = _longer_than_any_run(text, least=3)
    lines = [ticks + language, *printable(text).expandtabs(4).split("\n"), ticks]
    return Markdown("\n".join(" " * indent + line for line in lines))


def inert(text: str) -> str:
    """Code spans are not spared: a squash can make the body a commit message, where they mean nothing."""
    return _ACTIVE.sub(lambda match: match[0] + _GAP, text)


def cut(text: str, limit: int) -> str:
    """At the end of a line, so that no code span is left open."""
    if len(text) <= limit:
        return text
    return text[: max(limit - len(_CUT), 0)].rpartition("\n")[0] + _CUT


def _longer_than_any_run(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("``*", text))])
