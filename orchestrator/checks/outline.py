"""Source code as nested statements, with nothing left of how it was laid out."""

import ast
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

ASSERTS = re.compile(
    r"(?i)assert|\b(?:expect|should|raises|warns|throws)\b|\b(?:require|t|self) ?\. ?(?!skip|log)\w*"
    r"(?:equal|error|fatal|fail|true|false|is\b|ok\b)"
)
TABLE = re.compile(r"(?i)parametrize|params|\b(?:each|for)\b|(?:cases|tests|table|examples|rows|inputs|samples)\b")
"""What stands before a list whose elements are cases, and not one expected value."""

_STRING = re.compile(r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*\"""")

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


class CodeNode(NamedTuple):
    code: str
    """Without its children. Equal for statements that differ only in format."""
    text: str
    """As it was written."""
    children: tuple["CodeNode", ...] = ()
    name: str = ""
    """What it defines."""
    role: str = ""
    """One of test, group, import and row, or nothing for any other statement."""


def bare(code: str) -> str:
    """Without its strings, whose words mean nothing to a runner."""
    return _STRING.sub("''", code)


def python_outline(source: str) -> tuple[CodeNode, ...] | None:
    """None if this version of Python cannot read it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _scope(ast.parse(source).body, source.split("\n"))
    except (SyntaxError, ValueError, RecursionError):
        return None


def _scope(body: Iterable[ast.AST], lines: list[str]) -> tuple[CodeNode, ...]:
    """A module or a class. Binding a name again ends the test that had it."""
    nodes = list(_block(body, lines))
    last = {node.name: node for node in nodes}
    return tuple(node for node in nodes if node.role not in ("test", "group") or last[node.name] is node)


def _block(body: Iterable[ast.AST], lines: list[str]) -> Iterator[CodeNode]:
    for node in body:
        if isinstance(node, _Definition):
            yield _definition(node, lines)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            yield CodeNode("", "", role="import")
        elif not _is_inert(node):
            yield _statement(node, lines)


def _definition(node: _Definition, lines: list[str]) -> CodeNode:
    """Parameters and annotations are left out: asking for one more fixture weakens nothing."""
    marks = tuple(_statement(decorator, lines, "@") for decorator in node.decorator_list)
    text = lines[node.lineno - 1]
    if isinstance(node, ast.ClassDef):
        return CodeNode("class", text, marks + _scope(node.body, lines), node.name, "group")
    is_test = node.name.startswith("test") and not any("fixture" in bare(mark.code) for mark in marks)
    kind = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    return CodeNode(kind, text, (*marks, *_block(node.body, lines)), node.name, "test" if is_test else "")


def _statement(node: ast.AST, lines: list[str], prefix: str = "") -> CodeNode:
    inner = [child for field in _BLOCKS if isinstance(block := getattr(node, field, None), list) for child in block]
    text = _text(node.pattern if isinstance(node, ast.match_case) else node, lines)
    for field in _BLOCKS:
        if isinstance(getattr(node, field, None), list):
            setattr(node, field, [])
    if isinstance(node, ast.AnnAssign) and node.value:
        node = ast.copy_location(ast.Assign([node.target], node.value), node)
    rows = tuple(CodeNode(ast.unparse(row), _text(row, lines), role="row") for row in _take_rows(node))
    targets = node.targets if isinstance(node, ast.Assign | ast.Delete) else []
    name = targets[0].id if targets and isinstance(targets[0], ast.Name) else ""
    shown = text.partition("\n")[0] if inner or rows else text
    return CodeNode(prefix + ast.unparse(node), shown, (*rows, *_block(inner, lines)), name)


def _take_rows(node: ast.AST) -> list[ast.expr]:
    """Empties a table of cases, and returns them."""
    if isinstance(node, ast.Call):
        lead, lists = ast.unparse(node.func), [*node.args[1:], *(keyword.value for keyword in node.keywords)]
        lead += " params" * any(keyword.arg == "params" for keyword in node.keywords)
    elif isinstance(node, ast.Assign):
        lead, lists = ast.unparse(node.targets[0]), [node.value]
    elif isinstance(node, ast.For):
        lead, lists = "for", [node.iter]
    else:
        return []
    rows = []
    for table in lists if TABLE.search(lead) and not ASSERTS.search(lead) else ():
        if isinstance(table, ast.List | ast.Tuple):
            rows += table.elts
            table.elts = []
    return rows


def _is_inert(node: ast.AST) -> bool:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return ">>>" not in str(node.value.value)
    return isinstance(node, ast.Pass)


def _text(node: ast.AST, lines: list[str]) -> str:
    return "\n".join(lines[getattr(node, "lineno", 1) - 1 : getattr(node, "end_lineno", 0)])
