"""The one door to tree-sitter, which is loaded when the first file has to be parsed."""

from functools import cache
from importlib import import_module
from posixpath import splitext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_SUFFIXES = {
    "python": (".py",),
    "javascript": (".js", ".jsx", ".mjs", ".cjs"),
    "typescript": (".ts", ".mts", ".cts"),
    "tsx": (".tsx",),
    "go": (".go",),
    "rust": (".rs",),
    "java": (".java",),
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes}


def language_of(path: str) -> str:
    """Nothing, if there is no grammar for it."""
    return _LANGUAGES.get(splitext(path)[1], "")


def syntax_tree(language: str, source: bytes) -> "Node":
    from tree_sitter import Parser

    # A parser cannot be shared between threads.
    return Parser(_grammar(language)).parse(source).root_node


def field_text(node: "Node", field: str) -> str:
    child = node.child_by_field_name(field)
    return (child.text or b"").decode(errors="replace") if child else ""


@cache
def _grammar(language: str) -> "Language":
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(import_module(f"tree_sitter_{language}").language())
