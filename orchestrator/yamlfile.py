"""YAML read into typed values, with a file and a line for every complaint.

Scalars stay text until a type asks for a number, so `1.10`, `010` and `no` mean what was typed.
"""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import inspect
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from orchestrator.errors import InputError, suggest
from orchestrator.text import require_size

T = TypeVar("T")
Keys = tuple[str | int, ...]


class YamlFile:
    def __init__(self, text: str, name: str, *, code: str, first_line: int = 1) -> None:
        require_size(len(text), name, "YAML")
        self._name = name
        self._code = code
        self._first_line = first_line
        self._lines: dict[Keys, int] = {(): first_line}
        try:
            # Text that is pasted from a web page has no-break spaces, which look like any other.
            self._root: Node | None = YAML(typ="safe", pure=True).compose(text.replace("\xa0", " "))
        except (YAMLError, RecursionError) as error:
            problem = "it holds control characters, or is nested too deeply"
            if isinstance(error, MarkedYAMLError) and error.problem_mark:
                problem = str(error.problem)
                self._lines[()] += error.problem_mark.line
            hint = "Indent with spaces, and quote text that holds ': '."
            raise self.error((), f"this is not valid YAML: {problem}", hint) from None

    def read(self, kind: type[T]) -> T:
        """The document as `kind`, a msgspec struct. Unknown keys are refused where it forbids them."""
        root = MappingNode("", []) if self._root is None or _is_null(self._root) else self._root
        return msgspec.convert(self._value(root, inspect.type_info(kind), ()), kind)

    def error(self, keys: Keys, problem: str, hint: str) -> InputError:
        return InputError(self._code, f"{self._name}:{self.line_of(keys)}: {problem}", hint=hint)

    def line_of(self, keys: Keys) -> int:
        """That of `keys`, or of their nearest parent that the file spells out."""
        while keys not in self._lines:
            keys = keys[:-1]
        return self._lines[keys]

    def _value(self, node: Node, kind: inspect.Type, keys: Keys) -> Any:
        match kind:
            case inspect.UnionType(types=types):
                nested = [t for t in types if isinstance(t, inspect.StructType)]
                return self._value(node, nested[0] if nested and isinstance(node, MappingNode) else types[0], keys)
            case inspect.StructType():
                return self._struct(node, kind, keys)
            case inspect.DictType():
                entries = self._entries(node, keys)
                return {key: self._value(value, kind.value_type, (*keys, key)) for key, value in entries}
            case inspect.VarTupleType():
                return [self._value(item, kind.item_type, at) for at, item in self._items(node, keys)]
        if not isinstance(node, ScalarNode):
            raise self.error(keys, f"{_label(keys)} must be a single value", "Quote text that holds ': ' or '['.")
        return self._scalar(node.value, kind, keys)

    def _struct(self, node: Node, kind: inspect.StructType, keys: Keys) -> dict[str, Any]:
        fields = {field.encode_name: field for field in kind.fields}
        values = {}
        for key, value in self._entries(node, keys):
            if key in fields and not _is_null(value):
                values[key] = self._value(value, fields[key].type, (*keys, key))
            elif key not in fields and kind.forbid_unknown_fields:
                raise self.error((*keys, key), f"unknown setting {_label((*keys, key))}", suggest(key, fields))
        for name, field in fields.items():
            if field.required and name not in values:
                raise self.error(keys, f"{_label(keys)} has no {name!r}", f"Add a `{name}:` line.")
        return values

    def _entries(self, node: Node, keys: Keys) -> Iterator[tuple[str, Node]]:
        if not isinstance(node, MappingNode):
            raise self.error(keys, f"{_label(keys)} must hold `key: value` lines", "Put a space after each colon.")
        seen = set()
        for key_node, value in node.value:
            key = str(key_node.value).strip()
            self._lines[(*keys, key)] = self._first_line + key_node.start_mark.line
            if key in seen:
                raise self.error((*keys, key), f"{_label((*keys, key))} is given twice", "Keep one of them.")
            seen.add(key)
            yield key, value

    def _items(self, node: Node, keys: Keys) -> Iterator[tuple[Keys, Node]]:
        """A list's items. One value alone stands for a list of one."""
        for index, item in enumerate(node.value if isinstance(node, SequenceNode) else [node]):
            self._lines[(*keys, index)] = self._first_line + item.start_mark.line
            if not _is_null(item):
                yield (*keys, index), item

    def _scalar(self, text: str, kind: inspect.Type, keys: Keys) -> Any:
        text = text.strip()
        match kind:
            case inspect.IntType(ge=low, le=high):
                number = int(text) if text.isdecimal() and len(text) < 12 else -1
                if not (low or 0) <= number <= (high or number):
                    span = f"from {low or 0}" + (f" to {high}" if high else " up")
                    raise self.error(keys, f"{_label(keys)} cannot be {text!r}", f"Give a whole number {span}.")
                return number
            case inspect.FloatType():
                if not re.fullmatch(r"\$?(?:\d{1,9}(?:\.\d*)?|\.\d+)", text):
                    raise self.error(keys, f"{_label(keys)} cannot be {text!r}", "Give a number such as 2.50.")
                return float(text.lstrip("$"))
            case inspect.BoolType():
                yes, no = ("true", "yes", "on"), ("false", "no", "off")
                return self._choice(text, (*yes, *no), keys) in yes
            case inspect.LiteralType(values=values):
                return self._choice(text, tuple(map(str, values)), keys)
        return text

    def _choice(self, text: str, choices: tuple[str, ...], keys: Keys) -> str:
        if text.lower() not in choices:
            raise self.error(keys, f"{_label(keys)} cannot be {text!r}", suggest(text, choices))
        return text.lower()


def _is_null(node: Node) -> bool:
    return str(node.tag).endswith(":null")


def _label(keys: Keys) -> str:
    return repr(".".join(key for key in keys if isinstance(key, str))) if keys else "the file"
