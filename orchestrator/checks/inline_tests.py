"""Tests that share a file with the code: Rust's test items and doc examples, and Python's doctests."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from orchestrator.checks.syntax import field_text, language_of, syntax_tree

if TYPE_CHECKING:
    from tree_sitter import Node

_SIGNS = {"python": re.compile(rb">>>"), "rust": re.compile(rb"#!?\[[^\]#]*test|```|~~~")}
_DOCTEST = re.compile(rb">>>.*(?:\n[ \t]*\S.*)*")
_FENCED = re.compile(rb"(```|~~~).*?(?:\1[`~]*|(?=\*/\s*\Z)|\Z)", re.DOTALL)
_FOR_TESTS = re.compile(rb"#!?\[(?:(?:\w+::)*(?:test|rstest|test_case)\b|cfg\((?:test|all\((?:[^()]*,)?test\b))")
_RUST_TRIVIA = ("attribute_item", "line_comment", "block_comment")

_Name = tuple[str, ...]
_Edit = tuple[int, int, bytes]


class _TestSite(NamedTuple):
    """Where a test is, or where one could be put."""

    name: _Name
    start: int
    end: int
    tests: bytes = b""
    """Without the prose around them."""
    disarmed: bytes = b""
    """What is left without them. A build may insist on documentation, and a program may print its own."""
    after: bytes = b""
    """What must follow text that is put here."""


def with_tests_of(path: str, code: bytes, tests: bytes) -> bytes:
    """The version `code` of a file, with the tests inside it replaced by those of the version `tests`."""
    language = language_of(path)
    sign = _SIGNS.get(language)
    if code == tests or not sign or not (sign.search(code) or sign.search(tests)):
        return code
    find = _python_sites if language == "python" else _rust_sites
    ours, theirs = (_by_name(find(syntax_tree(language, source), source)) for source in (code, tests))
    pieces, done = [], 0
    for start, end, text in sorted(_edits(ours, theirs, tests), key=lambda edit: edit[:2]):
        pieces += [code[done:start], text]
        done = end
    return b"".join([*pieces, code[done:]])


def _by_name(sites: Iterable[_TestSite]) -> dict[_Name, list[_TestSite]]:
    """Overloads and setters share a name. One with tests comes first, then a documented one, then the last."""
    found = defaultdict(list)
    for site in sites:
        found[site.name].append(site)
    for same in found.values():
        same.sort(key=lambda site: (not site.tests, site.start == site.end, site.start * (1 if site.tests else -1)))
    return found


def _edits(ours: dict[_Name, list[_TestSite]], theirs: dict[_Name, list[_TestSite]], source: bytes) -> Iterator[_Edit]:
    for name in {**ours, **theirs}:
        for here, there in zip_longest(ours.get(name, ()), (site for site in theirs.get(name, ()) if site.tests)):
            if here and there and here.tests != there.tests:
                yield here.start, here.end, source[there.start : there.end] + here.after
            elif here and not there and here.tests:
                yield here.start, here.end, here.disarmed
            elif there and not here and name[-1].startswith("test ") and (ends := ours.get((*name[:-1], "end"))):
                yield ends[0].start, ends[0].end, b"\n" + source[there.start : there.end] + b"\n"


def _python_sites(root: "Node", source: bytes) -> Iterator[_TestSite]:
    waiting: list[tuple[Node, _Name]] = [(root, ("",))]
    if source.strip():
        yield _docstring(root, ("",), source)
    while waiting:
        node, name = waiting.pop()
        if node.type in ("function_definition", "class_definition") and (body := node.child_by_field_name("body")):
            name = (*name, field_text(node, "name"))
            yield _docstring(body, name, source)
        waiting += ((child, name) for child in node.named_children if child.type != "expression_statement")


def _docstring(body: "Node", name: _Name, source: bytes) -> _TestSite:
    first = next((child for child in body.named_children if child.type != "comment"), None)
    if not first:
        return _TestSite(name, body.start_byte, body.start_byte, after=b"\n")
    if first.type == "expression_statement" and [child.type for child in first.children] == ["string"]:
        text = source[first.start_byte : first.end_byte]
        examples = b"\n".join(_DOCTEST.findall(text.rstrip(b"'\"")))
        return _TestSite(name, first.start_byte, first.end_byte, examples, text.replace(b">>>", b"   "))
    indent = source[source.rfind(b"\n", 0, first.start_byte) + 1 : first.start_byte].removeprefix(b"\xef\xbb\xbf")
    return _TestSite(name, first.start_byte, first.start_byte, after=b"; " if indent.strip() else b"\n" + indent)


def _rust_sites(root: "Node", source: bytes) -> Iterator[_TestSite]:
    waiting: list[tuple[Node, _Name]] = [(root, ())]
    while waiting:
        body, scope = waiting.pop()
        start, end = (body.start_byte + 1, body.end_byte - 1) if scope else (body.start_byte, len(source))
        yield _TestSite((*scope, "end"), end, end)
        inner = [child for child in body.named_children if child.child_by_field_name("inner")]
        yield _doc_comment((*scope, "inner"), inner, start, source)
        leading: list[Node] = []
        for node in body.named_children:
            if node.type not in _RUST_TRIVIA:
                name = " ".join([node.type, *(field_text(node, f) for f in ("name", "trait", "argument"))])
                name += field_text(node, "type") * (node.type == "impl_item")
                begin = (leading or [node])[0].start_byte
                if body.type in ("source_file", "declaration_list") and any(map(_is_for_tests, leading)):
                    yield _TestSite((*scope, f"test {name}"), begin, node.end_byte, source[begin : node.end_byte])
                else:
                    docs = [each for each in leading if each.child_by_field_name("outer")]
                    yield _doc_comment((*scope, name), docs, begin, source)
                    if (inside := node.child_by_field_name("body")) and inside.type.endswith("_list"):
                        waiting.append((inside, (*scope, name)))
                leading = []
            elif node.type == "attribute_item" or node.child_by_field_name("outer"):
                leading.append(node)


def _is_for_tests(node: "Node") -> bool:
    return bool(_FOR_TESTS.match(b"".join((node.text or b"").split())))


def _doc_comment(name: _Name, comments: list["Node"], otherwise: int, source: bytes) -> _TestSite:
    if not comments:
        return _TestSite(name, otherwise, otherwise, after=b"\n")
    start = comments[0].start_byte
    text = source[start : comments[-1].end_byte].rstrip()
    examples = b"\n".join(found[0] for found in _FENCED.finditer(text))
    return _TestSite(name, start, start + len(text), examples, _FENCED.sub(b"Example.", text))
