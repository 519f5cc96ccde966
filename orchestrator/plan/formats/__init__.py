"""Plans that are neither task headings nor boxes. Each format is a module, imported only for a file with its sign."""

from collections.abc import Callable
from importlib import import_module

from orchestrator.plan.markdown import Document
from orchestrator.plan.model import FoundTasks

_SIGNS = {b'"userStories"': "ralph", b"todos:": "cursor", b"</task>": "gsd", b"</feature>": "gsd", b"TASK-": "copilot"}


def read_format(data: bytes, document: Document, name: str) -> FoundTasks | None:
    for sign, module in _SIGNS.items():
        if sign in data:
            read: Callable[..., FoundTasks | None] = import_module(f"{__name__}.{module}").read
            if found := read(data, document, name):
                return found
    return None
