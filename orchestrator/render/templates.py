"""Finds a template, the project's own before the shipped one, and renders it in a sandbox.

In documents and in the report's page every value is escaped. The page may load nothing but its own style and script.
"""

import base64
import hashlib
import json
import re
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined, TemplateError, TemplateSyntaxError
from jinja2.loaders import split_template_path
from jinja2.runtime import Macro
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from orchestrator.errors import InputError
from orchestrator.render.highlight import diff_lines, revealed
from orchestrator.render.markdown import Markdown, code, escape, fence
from orchestrator.resources import shipped
from orchestrator.text import count, duration, listing, one_line, printable, require_size, when

SIGNATURE = '<meta name="generator" content="phasegate report">'
"""Near the top of every page, so that a report can be told from any other file."""


_MARKDOWN = """\
<!-- markdownlint-disable --><!-- cspell:disable --><!-- cspell:ignore phasegate -->

<!-- prettier-ignore-start -->
{}

<!-- prettier-ignore-end -->"""
_UNLINTED = dict.fromkeys(("EXECUTION_LOG.md", "CODE_REVIEW.md", "DOCUMENT_REVIEW.md", "INDEX.md"), _MARKDOWN)
"""These are no part of the code, and each project's linters want another layout."""


class Templates:
    def __init__(self, overrides: Path) -> None:
        self._plain = _sandbox([overrides, shipped("templates")])
        self._plain.filters.update(yaml=_yaml, verbatim=Markdown, code=code, fence=fence, short=_short, each=_Each())
        # Every value is escaped unless a filter made it Markdown, so a template cannot forget to.
        self._markdown = self._plain.overlay(finalize=_escaped)
        self._overrides = overrides

    def require_valid(self) -> None:
        """Find a mistake in the project's templates now, and not at the end of a night's work."""
        for file in self._overrides.glob("*.j2"):
            if (shipped("templates") / file.name).exists():
                with _explained(file.name):
                    self._plain.get_template(file.name)

    def has(self, name: str) -> bool:
        return any((folder / f"{name}.j2").is_file() for folder in (self._overrides, shipped("templates")))

    def document(self, name: str, **values: object) -> bytes:
        """Markdown to commit, tidy enough for whitespace hooks."""
        text = "\n".join(map(str.rstrip, self._render(self._markdown, name, values).split("\n")))
        while "\n\n\n" in text:
            text = text.replace("\n\n\n", "\n\n")
        text = text.strip()
        return (f"{_UNLINTED[name].format(text) if name in _UNLINTED else text}\n").encode()

    def prompt(self, name: str, **values: object) -> str:
        """Text for an agent to read, with the plan's own Markdown as it is."""
        return printable(self._render(self._plain, name, values)).strip() + "\n"

    def _render(self, environment: SandboxedEnvironment, name: str, values: dict[str, object]) -> str:
        with _explained(f"{name}.j2"):
            return environment.get_template(f"{name}.j2").render(values)


class Pages:
    def __init__(self, overrides: Path) -> None:
        folders = overrides / "report", shipped("templates") / "report", shipped("templates") / "serve"
        self._environment = _sandbox(folders).overlay(autoescape=True, auto_reload=True, finalize=_printable)
        self._environment.filters.update(anchor=anchor, duration=duration, prose=_prose)
        self._environment.filters.update(diff_lines=diff_lines, revealed=revealed, address=_address)

    def page(self, *, live: bool, served: bool = False, name: str = "page", **values: object) -> bytes:
        """A `live` page asks its server for a newer copy of itself. A `served` one can also be acted on."""
        style, script = self._render("style.css"), self._render("live.js") if live else Markup()
        if served:
            style, script = style + self._render("app.css"), script + self._render("app.js")
        policy = ["default-src 'none'", "base-uri 'none'", "form-action 'none'", f"style-src {_hash(style)}"]
        policy += ["img-src data:", *([f"script-src {_hash(script)}", "connect-src 'self'"] if live else [])]
        head = {"signature": Markup(SIGNATURE), "policy": "; ".join(policy), "style": style, "script": script}
        return self._render(f"{name}.html", served=served, **head, **values).encode()

    def _render(self, name: str, **values: object) -> Markup:
        with _explained(f"report/{name}.j2"):
            return Markup(self._environment.get_template(f"{name}.j2").render(values))


def anchor(task: str) -> str:
    """An id for a task's part of the page, which needs no quoting in a link."""
    return "task-" + "".join(char if char.isascii() and char.isalnum() else f"_{ord(char):x}_" for char in task)


def _sandbox(folders: Sequence[Path]) -> SandboxedEnvironment:
    """It takes a template from the first of the folders that has it."""
    environment = SandboxedEnvironment(
        loader=_Loader(folders, encoding="utf-8-sig"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(counted=count, line=one_line, listing=listing, when=when)
    return environment


class _Loader(FileSystemLoader):
    def get_source(self, environment: Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        for file in (Path(folder, *split_template_path(template)) for folder in self.searchpath):
            require_size(file.stat().st_size if file.is_file() else 0, str(file), "template")
        return super().get_source(environment, template)


class _Each:
    """The filter `rows | each(macro)`, for a macro that looks at nothing but its row.

    The log is rendered for every commit, and nearly all of its rows are as they were the last time.
    """

    def __init__(self) -> None:
        self._last: dict[object, dict[bytes, str]] = {}

    def __call__(self, rows: Iterable[object], macro: Macro) -> Markdown:
        last, keyed = self._last.get(macro.name, {}), [(msgspec.msgpack.encode(row), row) for row in rows]
        self._last[macro.name] = texts = {key: last.get(key) or macro(row) for key, row in keyed}
        return Markdown("".join(texts[key] for key, _ in keyed))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (TemplateError, TypeError, UnicodeDecodeError) as error:
        hint = "Correct the template, or remove it to use the one that ships with phasegate."
        raise InputError("bad-template", f"{_place(error, name)}: {error}", hint=hint) from None


def _place(error: Exception, name: str) -> str:
    if isinstance(error, TemplateSyntaxError):
        return f"{error.filename}:{error.lineno}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".j2")]
    return f"{frames[-1].filename}:{frames[-1].lineno}" if frames else name


def _escaped(value: object) -> str:
    return value if isinstance(value, Markdown) else escape(str(value))


def _address(text: str) -> str:
    """For a link. A file's name need not be UTF-8."""
    return quote(text, errors="surrogateescape")


def _short(identifier: str) -> str:
    return identifier[:8]


def _yaml(text: str) -> Markdown:
    return Markdown(text if re.fullmatch(r"\w[\w./-]*", text) else json.dumps(text))


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    """Text in which a pair of backticks marks code. Nothing else in it is markup."""
    parts = printable(str(text)).split("`")
    if len(parts) % 2 == 0:
        return Markup.escape("`".join(parts))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
