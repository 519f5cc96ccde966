"""Edits that keep an input's shape. Changing bytes alone seldom gets past a regular expression or the JSON decoder."""

import json
import re
from contextlib import suppress

import msgspec
from msgspec import inspect

from orchestrator.journal.records import AnyEvent, Record

_MARKS = [
    "",
    " ",
    "\t",
    "    ",
    "\r",
    "\n",
    "> ",
    "- ",
    "- [ ] ",
    "- [x] ",
    "1. ",
    "## ",
    "`",
    "```",
    "**",
    "<!--",
    "|",
]
_ODD = [
    "0",
    "9" * 5000,
    "²",
    "٣",
    "İ",
    "ß",
    "\xa0",
    "\ufeff",
    "\u2028",
    "\x0c",
    "\x00",
    "&amp;",
    "\\",
    "'",
    "../",
    "..",
]
_RUNS = [*'a1.,:;-_*#()[]{}<>/"$&@=~', "a ", "a/", "1, ", "and "]
_PHASES = ["implementation", "verification", "needs-review", "complete"]
_TEXTS = [*_PHASES, "", "1", "2", "fix-1", "code", "pass", "fail", "person", "self", "open", "merged", "a\nb", "²"]
_NUMBERS = [0, 1, 2, -1, 500, 2**63]
_EVENT, _RECORD = inspect.multi_type_info([AnyEvent, Record])


class Lines:
    """Moves whole lines and words, between the input and the seeds."""

    def __init__(self, seeds):
        text = b"\n".join(seeds)
        self._lines = sorted(set(text.split(b"\n")))
        self._words = sorted(set(text.split()))
        self._marks = [mark.encode() for mark in _MARKS + _ODD]

    def __call__(self, data, random):
        lines = data.split(b"\n")
        at = random.randrange(len(lines))
        match random.randrange(6):
            case 0:
                del lines[at]
            case 1:
                lines.insert(at, random.choice(random.choice([lines, self._lines])))
            case 2:
                lines[at] = random.choice(self._marks) + lines[at]
            case 3:
                lines[at] = lines[at].replace(b"[ ]", b"[x]")
            case _:
                parts = re.split(rb"(\w+)", lines[at])
                parts[random.randrange(len(parts))] = random.choice(random.choice([self._words, self._marks]))
                lines[at] = b"".join(parts)
        return b"\n".join(lines)


def journal(data, random):
    """Drops a record, adds one of any kind, or gives one field another value of its type."""
    lines = data.split(b"\n")
    at = random.randrange(len(lines))
    with suppress(msgspec.MsgspecError, ValueError):
        record = msgspec.to_builtins(msgspec.json.decode(lines[at], type=Record))
        match random.randrange(4):
            case 0:
                lines[at : at + random.choice([1, len(lines)])] = []
            case 1:
                lines.insert(at + 1, json.dumps({**record, "id": "z", "event": _any(_EVENT, random)}).encode())
            case _:
                lines[at] = json.dumps(_changed(record, _RECORD, random)).encode()
    return b"\n".join(lines)


def _changed(value, kind, random):
    match kind, value:
        case inspect.UnionType(), {"type": tag}:
            return _changed(value, next(each for each in kind.types if each.tag == tag), random)
        case inspect.StructType(), dict():
            field = random.choices(kind.fields, [10 if each.name == "event" else 1 for each in kind.fields])[0]
            return {**value, field.name: _changed(value.get(field.name), field.type, random)}
        case inspect.VarTupleType(), [_, *_] if random.random() < 0.8:
            at = random.randrange(len(value))
            return [*value[:at], _changed(value[at], kind.item_type, random), *value[at + 1 :]]
        case inspect.DictType(), dict() if value and random.random() < 0.8:
            key = random.choice(list(value))
            return {**value, key: _changed(value[key], kind.value_type, random)}
    return _any(kind, random)


def _any(kind, random):
    some = range(random.randrange(3))
    match kind:
        case inspect.UnionType():
            return _any(random.choice(kind.types), random)
        case inspect.StructType():
            fields = {f.name: _any(f.type, random) for f in kind.fields if f.required or random.random() < 0.5}
            return {kind.tag_field: kind.tag, **fields} if kind.tag else fields
        case inspect.VarTupleType() | inspect.ListType():
            return [_any(kind.item_type, random) for _ in some]
        case inspect.TupleType():
            return [_any(each, random) for each in kind.item_types]
        case inspect.DictType():
            return {random.choice(_TEXTS): _any(kind.value_type, random) for _ in some}
        case inspect.LiteralType():
            return random.choice(kind.values)
    choices = {
        inspect.StrType: _TEXTS,
        inspect.IntType: _NUMBERS,
        inspect.FloatType: [*_NUMBERS, 0.5, 1e308],
        inspect.BoolType: [True, False],
        inspect.NoneType: [None],
    }
    return random.choice(choices[type(kind)])


def stretched(data, random, size):
    """With about `size` bytes more of one short piece: a run inside a line, or lines over and over."""
    pieces = data.splitlines(keepends=True) if random.random() < 0.2 else re.findall(rb"\w+|\W", data)
    at = random.randrange(len(pieces) + 1)
    marks = "".join(random.choices(_MARKS + _RUNS, k=random.randint(1, 2))).encode()
    unit = random.choice([b"".join(pieces[at : at + random.randint(1, 4)]), marks]) or b" "
    # A pattern is at its slowest when the very end of the run spoils the match.
    return b"".join([*pieces[:at], unit * (size // len(unit)), random.choice([b"", b"!", b"x", b"\n"]), *pieces[at:]])
