"""Source code as nested statements, with nothing left of how it was laid out.

Python is parsed. Any other language is read by its tokens and brackets.
"""

import ast
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from itertools import groupby
from posixpath import basename
from typing import NamedTuple

from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, String

ASSERTS = re.compile(
    r"(?i)assert|\b(?:expect|should|raises|warns|throws)\b|\b(?:require|t|self) ?\. ?(?!skip|log)\w*"
    r"(?:equal|error|fatal|fail|true|false|is\b|ok\b)"
)
_TABLE = re.compile(r"(?i)parametrize|params|\b(?:each|for)\b|(?:cases|tests|table|examples|rows|inputs|samples)\b")
"""What stands before a list whose elements are cases, and not one expected value."""

_STRING = re.compile(r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*\"""")

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_BEFORE_A_VALUE = {"(", "[", ",", "=", ":", "?", "return"}
_CONTINUES = {".", "?", ":", "&", "|", "+", "=", "{"}
_DATA = re.compile(r"\.(?:json|ya?ml|toml|xml|html?|csv|txt|ini|cfg)$")
_IMPORT = re.compile(
    r"(?:import|use|using|package|require(?:_relative)?) (?!\.)|# include|(?:const|let|var) .*= require \("
)
_MARK = re.compile(r"@ ?\w[\w .]*(?:\(.*\))?$|# \[.*\]$|\[ [A-Z].*\]$")
_TITLED = re.compile(
    r"(?:await )?(?:t \. )?([xf]?)(test|it|describe|suite|context)\b((?: \. \w+(?: \( \[ \] \))?)*) \( '(.*?)'(?= [,)])"
)
_NAMED = re.compile(r"\b(?:fn|func|fun|function|void|Task|const|let|var|class|mod) (\w+)")
_TEST_MARK = re.compile(r"\b(?:[Tt]est|ParameterizedTest|Fact|Theory)\b")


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
    for table in lists if _TABLE.search(lead) and not ASSERTS.search(lead) else ():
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


def brace_outline(path: str, source: str) -> tuple[CodeNode, ...] | None:
    """None for a file that is not code."""
    lexer = None if _DATA.search(path) else find_lexer_class_for_filename(basename(path))
    if not lexer:
        return None
    try:
        return _BraceReader(list(_tokens(lexer(stripnl=False).get_tokens(source))), source.split("\n")).block("")
    except RecursionError:
        return None


class _Token(NamedTuple):
    word: str
    line: int


def _tokens(lexed: Iterator[tuple[tuple[str, ...], str]]) -> Iterator[_Token]:
    line = 0
    for is_string, group in groupby(lexed, lambda token: token[0] in String):
        pieces = list(group)
        if is_string:
            text = "".join(piece for _, piece in pieces)
            inside = text[1:-1] if text[:1] in "'\"`" and text[-1:] == text[:1] else text
            yield _Token("'" + re.sub(r"\\?['\"]", "’", inside) + "'", line)
            line += text.count("\n")
            continue
        for kind, text in pieces:
            is_comment = kind in Comment and kind not in Comment.Preproc and not text.startswith("//go:build")
            for word in re.findall(r"\n" if is_comment else r"\w+|\n|\S", text):
                yield _Token(word, line)
                line += word == "\n"


class _BraceReader:
    def __init__(self, tokens: list[_Token], lines: list[str]) -> None:
        self._ahead, self._lines, self._line = tokens[::-1], lines, 0

    def block(self, closer: str, *, of_rows: bool = False) -> tuple[CodeNode, ...]:
        nodes: list[CodeNode] = []
        marks: list[CodeNode] = []
        while self._ahead and self._ahead[-1].word != closer:
            if self._ahead[-1].word in ("\n", ";", ","):
                self._take()
            elif _MARK.match((node := self._statement(closer, of_rows)).code) and not of_rows:
                marks.append(node)
            else:
                nodes.append(_defined(node, tuple(marks)))
                marks = []
        if self._ahead:
            self._take()
        return (*nodes, *marks)

    def _statement(self, closer: str, is_row: bool) -> CodeNode:
        first, words, children, waiting = self._ahead[-1].line, list[str](), list[CodeNode](), list[str]()
        while self._ahead and (waiting or not self._ends(words, closer, is_row)):
            word = self._take()
            if word in ("{", "[") and (inner := self._inside(word, words)) is not None:
                children += inner
                words += [word, _CLOSERS[word]]
            elif waiting and word == waiting[-1]:
                waiting.pop()
                words[-1:] = [word] if words[-1] == "," else [words[-1], word]
            elif word != "\n":
                waiting += _CLOSERS.get(word, "")
                words.append(word)
        text = "\n".join(self._lines[first : (first if children else self._line) + 1])
        is_row = is_row or words[-1] == "," or words[0] == "{"
        code = re.sub(r"\( (\w+) \) = >", r"\1 = >", " ".join(words).removesuffix(" ,"))
        return CodeNode(code, text, tuple(children), role="row" if is_row else "")

    def _inside(self, opener: str, words: list[str]) -> tuple[CodeNode, ...] | None:
        """The statements of a block or the rows of a table. A value is part of its statement."""
        if not words or (opener == "{" and words[-1] in _BEFORE_A_VALUE):
            return None
        if opener == "{":
            return self.block("}")
        lead = bare(" ".join(words))
        is_table = words[-1] in ("(", "=", "of", "in") and _TABLE.search(lead) and not ASSERTS.search(lead)
        return self.block("]", of_rows=True) if is_table else None

    def _ends(self, words: list[str], closer: str, is_row: bool) -> bool:
        word = self._ahead[-1].word
        if word != "\n":
            return word in (";", closer) or (is_row and word == ",")
        following = next((token.word for token in reversed(self._ahead) if token.word != "\n"), "")
        if following == "{":
            return words[-1] in (",", "}")
        return following not in _CONTINUES and words[-1] not in _CONTINUES - {":"}

    def _take(self) -> str:
        word, self._line = self._ahead.pop()
        return word


def _defined(node: CodeNode, marks: tuple[CodeNode, ...]) -> CodeNode:
    node = node._replace(children=marks + node.children)
    if _IMPORT.match(node.code):
        return CodeNode("", "", role="import")
    if titled := _TITLED.match(node.code):
        # The title is no part of the test, and its modifiers and options are.
        prefix, kind, modifiers, title = titled.groups()
        options = re.search(r"\{ \w.* \}(?= ,)", node.code[titled.end() :])
        settings = {"x": " . skip", "f": " . only"}.get(prefix, "") + modifiers + (options[0] if options else "")
        children = (CodeNode(f"@{settings}", node.text), *node.children) if settings else node.children
        code = "" if node.children else node.code[titled.end() :]
        return CodeNode(code, node.text, children, title, "test" if kind in ("test", "it") else "group")
    signature = re.sub(r"^func \(.*?\)", "func", bare(node.code)).partition("(")[0]
    if node.role or not (named := _NAMED.search(signature)):
        return node
    if named[0].startswith(("class", "mod")):
        return node._replace(name=named[1], role="group")
    is_marked = any(_TEST_MARK.search(bare(each.code)) for each in marks) or node.code.startswith("@ Test")
    if is_marked or re.match(r"(?:func|function|void) [Tt]est", named[0]):
        return node._replace(code=node.code.replace(named[0], "", 1), name=named[1], role="test")
    return node._replace(name=named[1])
