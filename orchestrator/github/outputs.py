"""A step's outputs, as the runner reads them from its file."""

import os
from collections.abc import Mapping

import msgspec

from orchestrator.text import printable


def outputs_text(values: Mapping[str, object]) -> str:
    """What is not text becomes JSON. No value can know the delimiter, so none can end itself and set another."""
    end = f"end-{os.urandom(16).hex()}"
    return "".join(f"{name}<<{end}\n{_text(value)}\n{end}\n" for name, value in values.items())


def _text(value: object) -> str:
    return printable(value) if isinstance(value, str) else msgspec.json.encode(value).decode()
