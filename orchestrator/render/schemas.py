"""JSON Schemas for the YAML that people write, made from the types that it is read into."""

import ast
import inspect
from itertools import pairwise
from typing import Any

import msgspec

from orchestrator.settings import Settings
from orchestrator.text import one_line
from orchestrator.workflow.model import Workflow

KINDS = {"settings": Settings, "workflow": Workflow}


def schema(kind: str) -> bytes:
    """The types that a kind is made of must be in its own module."""
    made = msgspec.json.schema(KINDS[kind])
    for name, definition in made["$defs"].items():
        struct = getattr(inspect.getmodule(KINDS[kind]), name)
        properties, said = definition["properties"], _descriptions(struct)
        for field in msgspec.structs.fields(struct):
            spec = properties[field.encode_name]
            about = {"description": said[field.name]} if field.name in said else {}
            about |= {"default": spec.pop("default")} if "default" in spec else {}
            # A key with no value stands for its default.
            properties[field.encode_name] = about | _either(_lenient(spec), *[{"type": "null"}] * (not field.required))
    whole = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": f"phasegate {kind}", **made}
    return msgspec.json.format(msgspec.json.encode(whole), indent=2) + b"\n"


def _lenient(spec: dict[str, Any]) -> dict[str, Any]:
    """One value alone stands for a list of one."""
    if spec.get("type") == "array":
        return _either(spec, spec["items"])
    if isinstance(values := spec.get("additionalProperties"), dict):
        return spec | {"additionalProperties": _lenient(values)}
    return spec


def _either(*specs: dict[str, Any]) -> dict[str, Any]:
    choices = [choice for spec in specs for choice in spec.get("anyOf", [spec])]
    distinct = [choice for index, choice in enumerate(choices) if choice not in choices[:index]]
    return {"anyOf": distinct} if len(distinct) > 1 else distinct[0]


def _descriptions(cls: type) -> dict[str, str]:
    """The docstring under each field, which Python itself does not keep."""
    (definition,) = ast.parse(inspect.getsource(cls)).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): one_line(ast.literal_eval(below.value))
        for field, below in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }
