"""JSON read into typed values, with a file and a line for every complaint."""

import json
from typing import TypeVar

import msgspec

from orchestrator.plan.draft import bad_plan

T = TypeVar("T")


def parse(text: str, name: str, line: int = 1) -> object:
    """Numbers stay text, so that a reference to subtask 1.10 is not one to 1.1."""
    try:
        return json.loads(text, parse_int=str, parse_float=lambda number: number.removesuffix(".0"), strict=False)
    except json.JSONDecodeError as error:
        problem, line = error.msg, line + error.lineno - 1
    except RecursionError:
        problem = "it is nested too deeply"
    raise bad_plan(name, line, f"this is not valid JSON: {problem}", "Repair it, or export it again.")


def convert(value: object, kind: type[T], what: str, name: str, line: int = 1) -> T:
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise bad_plan(name, line, f"this is not {what}: {error}", "Repair it, or export it again.") from None
