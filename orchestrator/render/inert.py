"""Makes Markdown safe to post on GitHub, where plain words can notify people and close issues."""

import re

LONGEST_BODY = 65_536
LONGEST_TITLE = 256

_GAP = "\N{ZERO WIDTH SPACE}"
_MENTION = r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9])"
_CLOSING = r"(?<![a-z])(?:c(?=lose[sd]?{0})|f(?=ix(?:e[sd])?{0})|r(?=esolve[sd]?{0}))".format(
    r"[\s:\\*_`]+(?:[\w./\\-]*#\d|gh-\d|\S*://)"
)
_ACTIVE = re.compile(rf"{_MENTION}|{_CLOSING}|<(?=!--)", re.IGNORECASE)
_CUT = "\n\nThe rest is left out, to fit GitHub's limit. The execution log has it all.\n"


def inert(text: str) -> str:
    """Code spans are not spared: a squash can make the body a commit message, where they mean nothing."""
    return _ACTIVE.sub(lambda match: match[0] + _GAP, text)


def cut(text: str, limit: int) -> str:
    """At the end of a line, so that no code span is left open."""
    if len(text) <= limit:
        return text
    return text[: max(limit - len(_CUT), 0)].rpartition("\n")[0] + _CUT
