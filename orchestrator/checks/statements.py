"""Source code as nested statements, with nothing left of how it was laid out."""

import re
import warnings
from ast import literal_eval
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from orchestrator.checks.syntax import language_of, syntax_tree

if TYPE_CHECKING:
    from tree_sitter import Node

ASSERTS = re.compile(
    r"(?i)assert|\b(?:expect|should|raises|warns|throws)\b|\b(?:require|t|self) ?\. ?(?!skip|log)\w*"
    r"(?:equal|error|fatal|fail|true|false|is\b|ok\b)"
)
STRING = re.compile(r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*\"""")
_TABLE = re.compile(
    r"(?i)parametrize|params|\b(?:each|for)\b|(?:cases|tests|table|examples|rows|inputs|samples)\b|@ \w+Source"
)
"""What stands before a list whose elements are cases, and not one expected value."""

# The grammars name their nodes alike, so one table of each kind serves them all.
_BLOCKS = re.compile(r"(?:\w+_)?block|\w+_body|(?:statement|(?:field_)?declaration)_list")
_INNER = re.compile(
    r"\w+_statement|(?:else|elif|except|catch|finally)_clause|\w+_case|decorator|(?:marker_)?annotation"
)
_STRINGS = re.compile(r"(?:\w+_)?string(?:_literal)?|(?:char|character|rune)_literal|regex|jsx_text")
_OPERATIONS = re.compile(
    r"\w+_operator|(?:binary|unary|ternary|conditional|as|await|cast|range)_expression|await|lambda"
)
_OPERANDS = re.compile(
    r"attribute|subscript|call|(?:member|subscript|call|field|selector|index)_expression|method_inv\w+"
)
_LISTS = {"list", "tuple", "expression_list", "array", "array_expression", "element_value_array_initializer"}
_PLAIN = {"identifier", "property_identifier", "field_identifier", *"()[]{},.=:"}
_BARE_TUPLES = {"expression_list", "pattern_list"}

_IMPORT = re.compile(r"(?:import|use|package) (?!\.)|from [\w .]+ import |(?:const|let|var) .*= require \(")
_TITLED = re.compile(
    r"(?:await )?(?:t \. )?([xf]?)(test|it|describe|suite|context)\b((?:(?: \. \w+)+(?: [(\[] .*?[)\]])??)?)"
    r" \( '(.*?)'(?= [,)])"
)
_NAMED = re.compile(r"\b(?:fn|func|function|void|const|let|var|class|mod) (\w+)")
_TEST_MARK = re.compile(r"\b(?:[Tt]est|ParameterizedTest)\b")
_LONGEST_LINE = 400


class CodeNode(NamedTuple):
    code: str
    """Its tokens, without its children. Equal for statements that differ only in format."""
    text: str
    """As it was written."""
    children: tuple["CodeNode", ...] = ()
    name: str = ""
    """What it defines."""
    role: str = ""
    """One of test, group, import, row and field, or nothing for any other statement."""


def bare(code: str) -> str:
    """Without its strings, whose words mean nothing to a runner."""
    return STRING.sub("''", code)


def statements_of(path: str, text: str) -> tuple[CodeNode, ...] | None:
    """None if there is no grammar for it, or it does not keep to the grammar."""
    if not (language := language_of(path)):
        return None
    root = syntax_tree(language, source := text.encode())
    try:
        return None if root.has_error else _in_force(_SyntaxWalk(language, source).block(root), language)
    except RecursionError:
        return None


class _SyntaxWalk:
    def __init__(self, language: str, source: bytes) -> None:
        self._language, self._is_python, self._source = language, language == "python", source
        self._lines = source.decode().split("\n")
        self._breaks = [found.end() for found in re.finditer(b"\n", source)]

    def block(self, body: "Node") -> list[CodeNode]:
        nodes, marks, is_output = list[CodeNode](), list[CodeNode](), False
        for parts in _parts(body):
            if parts[0].type.endswith("comment"):
                # Go keeps build constraints, and what an example must print, in comments.
                text = self._written(parts[0])
                is_output |= self._language == "go" and bool(re.match(r"(?i)// *(?:unordered )?output:", text))
                if text.startswith("//go:build"):
                    nodes.append(CodeNode(" ".join(re.findall(r"\w+|\S", text)), text))
                elif is_output:
                    nodes.append(CodeNode(f"assert output == {text[2:].strip()!r}", text))
            elif (node := self._statement(parts)).code.startswith(("# [", "@")) and "interface" not in node.code[:12]:
                marks.append(node)
            elif self._is_python:
                is_inert = node.code in ("pass", "...") or (STRING.fullmatch(node.code) and ">>>" not in node.code)
                nodes += [] if is_inert else [_python_definition(node)]
            elif node.code:
                nodes.append(_definition(node._replace(children=(*marks, *node.children))))
                marks = []
        return nodes + marks

    def _statement(self, parts: Sequence["Node"], role: str = "") -> CodeNode:
        words, children = list[str](), list[CodeNode]()
        ahead: list[tuple[Node | str, str]] = [(part, "") for part in reversed(parts)]
        while ahead:
            node, parent = ahead.pop()
            if isinstance(node, str):
                if node in (")", "]", "}") and words[-1:] == [","]:
                    words.pop()
                words.append(node)
            elif node.type in _PLAIN:
                ahead.append((self._written(node), parent))
            elif node.child_count and (inner := self._nested(node, parent, words)) is not None:
                children += inner
            else:
                ahead += ((piece, node.type) for piece in reversed(self._pieces(node, parent)))
        code = re.sub(r"\( (\w+) \) =>", r"\1 =>", " ".join(words))
        code = re.sub(r"^(\w+ \. Run \( )'[^']*'", r"\1''", code)
        return CodeNode(code, self._shown(parts, is_whole=not children), tuple(children), role=role)

    def _nested(self, node: "Node", parent: str, words: list[str]) -> list[CodeNode] | None:
        """The statements or rows that a node holds, if it is not just part of its statement. Notes it in `words`."""
        kind = node.type
        if _BLOCKS.fullmatch(kind) or (parent and kind == "token_tree" and self._source[node.start_byte] == ord("{")):
            words += [] if self._is_python else ["{", "}"]
            return self.block(node)
        if parent and _INNER.fullmatch(kind):
            words += ["catch"] * (kind in ("except_clause", "catch_clause") and words[-1] != "catch")
            return [self._statement([node])]
        if kind == "template_string" and words[-1:] == ["each"]:
            words += "[]"
            lines = self._written(node)[1:-1].split("\n")
            return [CodeNode(_quoted(" ".join(line.split())), line, role="row") for line in lines if line.strip()]
        if role := self._role_of_elements(node, parent, words):
            words += "[]"
            return [self._statement(parts, role) for parts in _elements(node)]
        return None

    def _role_of_elements(self, node: "Node", parent: str, words: list[str]) -> str:
        is_list = node.type in _LISTS and (self._is_python or node.type != "expression_list")
        if not (is_list or node.type == "literal_value" or (node.type == "token_tree" and words[-2:] == ["vec", "!"])):
            return ""
        lead = bare(" ".join(words if len(words) < 40 else words[:20] + words[-20:]))
        is_table = _TABLE.search(lead) and not ASSERTS.search(lead)
        if node.type == "literal_value":
            if is_table or "struct {" in lead:
                return "row"
            return "field" if self._line(node.start_byte) < self._line(node.end_byte - 1) else ""
        if not is_table:
            return ""
        if not self._is_python:
            return "row" if words[-1] in ("(", "=", "of", "in", "&", "!") else ""
        is_argument = words[0] == "@" and parent in ("argument_list", "keyword_argument") and words[-1] != "("
        return "row" if is_argument or parent in ("assignment", "for_statement") else ""

    def _pieces(self, node: "Node", parent: str) -> Sequence["Node | str"]:
        kind = node.type
        if kind.endswith("comment") or kind == "line_continuation" or (kind == ";" and parent != "if_statement"):
            return ()
        if node.is_named and (_STRINGS.fullmatch(kind) or kind in ("integer", "float")):
            return (self._literal(node),)
        if not (inside := node.children):
            return (self._written(node).replace("'", "’"),)
        if kind == "parenthesized_expression":
            # Brackets are put back wherever they could matter, whether or not they were written.
            while node.type == kind and (held := [each for each in node.named_children if not each.is_extra]):
                node = held[0]
            return inside if node.type == kind else self._pieces(node, parent)
        if kind == "assignment" and len(inside) == 5 and inside[1].type == ":":
            return (inside[0], *inside[3:])
        is_operand = _OPERATIONS.fullmatch(kind) and (_OPERATIONS.fullmatch(parent) or _OPERANDS.fullmatch(parent))
        return ("(", *inside, ")") if is_operand or (self._is_python and kind in _BARE_TUPLES) else inside

    def _literal(self, node: "Node") -> str:
        text = self._written(node)
        if node.type == "template_string":
            text = re.sub(r"\$\{[^{}]*\}", lambda found: "".join(found[0].split()), text)
        if not self._is_python:
            is_plain = text[:1] in "'\"`" and text[-1:] == text[:1]
            return _quoted(" ".join(text.split()) if node.type == "jsx_text" else text[1:-1] if is_plain else text)
        if text.isdigit():
            return text
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            return repr(literal_eval(f"({text})"))
        strings = node.named_children if node.type == "concatenated_string" else [node]
        pieces = ((self._written(piece), piece.type) for string in strings for piece in string.children[1:-1])
        return "f" + _quoted(
            "".join("".join(s.split()) if kind == "interpolation" else s for s, kind in pieces) or text
        )

    def _shown(self, parts: Sequence["Node"], *, is_whole: bool) -> str:
        head = parts[0].child_by_field_name("definition") or parts[0].child_by_field_name("name") or parts[0]
        start, end = (parts[0] if is_whole else head).start_byte, parts[-1].end_byte
        first = self._line(start)
        lines = self._lines[first : (self._line(end - 1) if is_whole else first) + 1]
        if max(len(lines[0]), len(lines[-1])) <= _LONGEST_LINE:
            return "\n".join(lines)
        # Thousands of rows may share one line.
        text = self._source[start : end if is_whole else min(end, start + _LONGEST_LINE)].decode(errors="ignore")
        return text if is_whole else text.partition("\n")[0]

    def _line(self, offset: int) -> int:
        return bisect_right(self._breaks, offset)

    def _written(self, node: "Node") -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")


def _quoted(text: str) -> str:
    return "'" + re.sub(r"\\?['\"]|(?<!\\)\\$", "’", text).replace("\n", r"\n") + "'"


def _parts(body: "Node") -> Iterator[list["Node"]]:
    """The nodes of each statement. In the braces of a Rust macro there are only tokens to go by."""
    if body.type != "token_tree":
        for child in body.named_children:
            yield from _parts(child) if child.type == "statement_list" else [[child]]
        return
    parts: list[Node] = []
    for child in (each for each in body.children[1:-1] if not each.is_extra):
        parts.append(child)
        opener = child.children[0].type if child.type == "token_tree" else ""
        if child.type == ";" or opener == "{" or (opener == "[" and len(parts) == 2):
            yield parts
            parts = []
    yield from [parts] if parts else []


def _elements(table: "Node") -> list[list["Node"]]:
    rows: list[list[Node]] = [[]]
    for child in table.children if table.type in _BARE_TUPLES else table.children[1:-1]:
        if child.type == ",":
            rows.append([])
        elif not child.is_extra:
            rows[-1].append(child)
    return [row for row in rows if row]


def _in_force(nodes: Sequence[CodeNode], language: str) -> tuple[CodeNode, ...]:
    """In a Python module or class, binding a name again ends the test that had it."""
    last = {node.name: node for node in nodes} if language == "python" else {}
    return tuple(node for node in nodes if node.role not in ("test", "group") or last.get(node.name, node) is node)


def _python_definition(node: CodeNode) -> CodeNode:
    """Parameters and annotations are left out: asking for one more fixture weakens nothing."""
    if _IMPORT.match(node.code):
        return CodeNode("", "", role="import")
    if not (found := re.match(r"(class|def|async def) (\w+)", node.code)):
        bound = re.match(r"(\w+) = |del (\w+)(?:$| ,)|del \( (\w+)", node.code)
        return node._replace(name=bound[bound.lastindex or 0]) if bound else node
    kind, name = found.groups()
    if kind == "class":
        return CodeNode(kind, node.text, _in_force(node.children, "python"), name, "group")
    is_fixture = any(each.code.startswith("@") and "fixture" in bare(each.code) for each in node.children)
    return CodeNode(kind, node.text, node.children, name, "test" if name.startswith("test") and not is_fixture else "")


def _definition(node: CodeNode) -> CodeNode:
    if _IMPORT.match(node.code):
        return CodeNode("", "", role="import")
    if titled := _TITLED.match(node.code):
        # The title is no part of the test, and its modifiers and options are.
        prefix, kind, modifiers, title = titled.groups()
        options = re.search(r"\{ \w.* \}(?= ,)", node.code[titled.end() :])
        settings = {"x": " . skip", "f": " . only"}.get(prefix, "") + modifiers + (options[0] if options else "")
        children = (CodeNode(f"@{settings}", node.text), *node.children) if settings else node.children
        code = "" if any(not child.role or child.name for child in node.children) else node.code[titled.end() :]
        if code and node.children and "{ }" not in code:
            code, children = "", (*children, CodeNode(code, node.text))
        return CodeNode(code, node.text, children, title, "test" if kind in ("test", "it") else "group")
    signature = re.sub(r"^func \(.*?\)|^pub \(.*?\)(?= )", lambda found: found[0].split()[0], bare(node.code))
    if not (named := _NAMED.search(signature.partition("(")[0])) or signature.startswith("for "):
        return node
    if named[0].startswith(("class", "mod")):
        return node._replace(name=named[1], role="group")
    marks = (bare(each.code) for each in node.children if each.code.startswith(("@", "# [")))
    if any(map(_TEST_MARK.search, marks)) or re.match(r"(?:func|function|void) [Tt]est|func Example", named[0]):
        return node._replace(code=node.code.replace(named[0], "", 1), name=named[1], role="test")
    return node._replace(name=named[1])
