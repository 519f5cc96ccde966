"""Renders the report's page. Every value is escaped, and the page may load nothing but its own style and script."""

import base64
import hashlib
from pathlib import Path

from markupsafe import Markup, escape

from orchestrator.render.templates import explained, sandbox
from orchestrator.resources import shipped
from orchestrator.text import duration, printable

SIGNATURE = '<meta name="generator" content="phasegate report">'
"""Near the top of every page, so that a report can be told from any other file."""


class Pages:
    def __init__(self, overrides: Path) -> None:
        folders = overrides / "report", shipped("templates") / "report"
        self._environment = sandbox(folders).overlay(autoescape=True, auto_reload=True, finalize=_printable)
        self._environment.filters.update(anchor=anchor, duration=duration, prose=_prose)

    def page(self, *, live: bool, **values: object) -> bytes:
        """A `live` page asks its server for a newer copy of itself."""
        style, script = self._render("style.css"), self._render("live.js") if live else Markup()
        policy = ["default-src 'none'", "base-uri 'none'", "form-action 'none'", f"style-src {_hash(style)}"]
        policy += ["img-src data:", *([f"script-src {_hash(script)}", "connect-src 'self'"] if live else [])]
        head = {"signature": Markup(SIGNATURE), "policy": "; ".join(policy), "style": style, "script": script}
        return self._render("page.html", **head, **values).encode()

    def _render(self, name: str, **values: object) -> Markup:
        with explained(f"report/{name}.j2"):
            return Markup(self._environment.get_template(f"{name}.j2").render(values))


def anchor(task: str) -> str:
    """An id for a task's part of the page, which needs no quoting in a link."""
    return "task-" + "".join(char if char.isascii() and char.isalnum() else f"_{ord(char):x}_" for char in task)


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    """Text in which a pair of backticks marks code. Nothing else in it is markup."""
    parts = printable(str(text)).split("`")
    if len(parts) % 2 == 0:
        return escape("`".join(parts))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
