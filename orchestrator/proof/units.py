"""A test file as its tests and helpers, each a flat list of statements."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from orchestrator.proof.brace_outline import brace_outline
from orchestrator.proof.outline import ASSERTS, Node, bare
from orchestrator.proof.python_outline import python_outline
from orchestrator.text import sha256

_SKIPS = re.compile(
    r"(?:^|[.@] ?|\b(?:or|and|raise) |[&|] )(?:[Ss]kip(?:[Ii]f|Unless|Test|Now|f)?|importorskip|xfail|expectedFailure"
    r"|todo|only|fixme|failing|pending|Disabled|Ignore|_?[Ee]xit(?= ?\( ?0? ?\)| 0|$))\b(?! =)"
    r"|^@.*\b(?:skip|todo|only) :(?! false)|^# \[ (?:ignore|should_panic)|__test__ = False|^/ / go : build"
)
_ONLY = re.compile(r"@.*\bonly\b")
_LONGEST_SOURCE = 1_000_000


class Statement(NamedTuple):
    code: str
    depth: int
    text: str
    is_row: bool = False

    @property
    def key(self) -> tuple[str, int]:
        return self.code, self.depth

    @property
    def skips(self) -> bool:
        code = bare(self.code)
        return bool(_SKIPS.search(code)) and (code.startswith("@") or not ASSERTS.search(code))


class Unit(NamedTuple):
    path: str
    scope: tuple[str, ...]
    name: str
    kind: Literal["test", "helper", "rest", "data"]
    """The rest is what a file does outside any definition."""
    heading: str
    statements: tuple[Statement, ...]

    @property
    def is_unread(self) -> bool:
        """Whether it is code that could not be parsed, so that no edit to it is known to be harmless."""
        return self.kind == "data" and self.path.endswith(".py")

    @property
    def place(self) -> tuple[str, tuple[str, ...], str, str]:
        return self.path, self.scope, self.name, self.kind

    @property
    def body(self) -> tuple[tuple[str, int], ...]:
        return tuple(statement.key for statement in self.statements)


def as_text(data: bytes) -> str:
    """A digest stands for what has no lines to show."""
    if b"\0" in data or len(data) > _LONGEST_SOURCE:
        return f"({len(data)} bytes, sha256 {sha256(data)[:12]})"
    return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", "backslashreplace"))


def units_of(path: str, data: bytes) -> list[Unit]:
    source = as_text(data)
    nodes = python_outline(source) if path.endswith(".py") else brace_outline(path, source)
    if nodes is None:
        gist = str.rstrip if path.endswith(".py") else lambda line: line.strip().rstrip(",")
        lines = (Statement(gist(line), 0, line, True) for line in source.split("\n") if line.strip())
        return [Unit(path, (), "", "data", "", tuple(lines))]
    # One `.only` silences every other test of its file.
    focused = tuple(statement._replace(depth=0) for statement in flatten(nodes) if _ONLY.match(bare(statement.code)))
    return list(_units(path, (), nodes, focused))


def flatten(nodes: Sequence[Node], depth: int = 0) -> Iterator[Statement]:
    for node in nodes:
        if node.role != "import":
            yield Statement(node.code, depth, node.text, node.role == "row")
            yield from flatten(node.children, depth + 1)


def _units(path: str, scope: tuple[str, ...], nodes: Sequence[Node], guards: tuple[Statement, ...]) -> Iterator[Unit]:
    """`guards` are the statements around a test that can keep it from running. They count as part of it."""
    loose = [node for node in nodes if not node.role and not _holds_tests(node) and not _is_helper(node)]
    guards += tuple(statement._replace(depth=0) for statement in flatten(loose) if statement.skips)
    for node in nodes:
        if node.role == "test":
            yield Unit(path, scope, node.name, "test", node.text, (*guards, *flatten([node])))
        elif node.role == "group":
            yield from _units(path, (*scope, node.name), node.children, guards)
        elif _holds_tests(node):
            rows = [child for child in node.children if child.role == "row"]
            around = tuple(flatten([node._replace(children=tuple(rows))]))
            yield from _units(path, scope, node.children, guards + around)
        elif _is_helper(node):
            yield Unit(path, scope, node.name, "helper", node.text, tuple(flatten([node])))
    if loose:
        yield Unit(path, scope, "", "rest", "", tuple(flatten(loose)))


def _holds_tests(node: Node) -> bool:
    """Whether it is a condition or a loop around tests."""
    return not node.name and any(child.role in ("test", "group") or _holds_tests(child) for child in node.children)


def _is_helper(node: Node) -> bool:
    return bool(node.name) and node.name not in ("pytestmark", "__test__")
