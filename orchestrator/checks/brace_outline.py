"""The outline of a file in any other language, going by its tokens and brackets."""

import re
from collections.abc import Iterator
from itertools import groupby
from posixpath import basename
from typing import NamedTuple

from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, String

from orchestrator.checks.outline import ASSERTS, TABLE, CodeNode, bare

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


class _Token(NamedTuple):
    word: str
    line: int


def brace_outline(path: str, source: str) -> tuple[CodeNode, ...] | None:
    """None for a file that is not code."""
    lexer = None if _DATA.search(path) else find_lexer_class_for_filename(basename(path))
    if not lexer:
        return None
    try:
        return _BraceReader(list(_tokens(lexer(stripnl=False).get_tokens(source))), source.split("\n")).block("")
    except RecursionError:
        return None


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
        is_table = words[-1] in ("(", "=", "of", "in") and TABLE.search(lead) and not ASSERTS.search(lead)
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
