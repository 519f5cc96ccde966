"""Source code as nested statements, with nothing left of how it was laid out."""

import re
from typing import NamedTuple

ASSERTS = re.compile(
    r"(?i)assert|\b(?:expect|should|raises|warns|throws)\b|\b(?:require|t|self) ?\. ?(?!skip|log)\w*"
    r"(?:equal|error|fatal|fail|true|false|is\b|ok\b)"
)
TABLE = re.compile(r"(?i)parametrize|params|\b(?:each|for)\b|(?:cases|tests|table|examples|rows|inputs|samples)\b")
"""What stands before a list whose elements are cases, and not one expected value."""

_STRING = re.compile(r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*\"""")


class Node(NamedTuple):
    code: str
    """Without its children. Equal for statements that differ only in format."""
    text: str
    """As it was written."""
    children: tuple["Node", ...] = ()
    name: str = ""
    """What it defines."""
    role: str = ""
    """One of test, group, import and row, or nothing for any other statement."""


def bare(code: str) -> str:
    """Without its strings, whose words mean nothing to a runner."""
    return _STRING.sub("''", code)
