"""The workflow files that `init --github` writes."""

import json
import re
from collections.abc import Iterator
from importlib import metadata
from string import Template
from typing import Literal

from msgspec import Struct

from orchestrator.agents.clients import CLIENTS
from orchestrator.errors import InputError
from orchestrator.items.project import Project
from orchestrator.resources import shipped

FOLDER = ".github/workflows"

_USES = re.compile(r"[\w.-]+/[\w./-]+@[\w./-]+|\./[\w./-]*", re.ASCII)
_REPOSITORY = re.compile(r"(?:://[^/]+/|@[^/:]+:)([\w.-]+)/([\w.-]+?)(?:\.git)?/?$", re.ASCII)
_KEYS = {"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY", "gemini": "GEMINI_API_KEY"}


class WorkflowFile(Struct):
    path: str
    outcome: Literal["written", "unchanged", "kept"]
    """`kept` is a file of that name with other content, which is the user's."""


class WorkflowFiles(Struct):
    files: list[WorkflowFile]
    uses: str
    is_guess: bool
    """Whether `uses` names a repository that may not exist."""
    secret: str


class _WorkflowTemplate(Template):
    # Workflows are full of `$` and braces of their own.
    delimiter = "%"


def write_workflows(project: Project, uses: str | None) -> WorkflowFiles:
    if uses and not _USES.fullmatch(uses):
        raise InputError("usage", f"{uses!r} does not name an action", hint="Give OWNER/REPOSITORY@REF, or ./FOLDER.")
    known = uses or _installed_from()
    given = project.settings.agent_named(project.settings.agent)
    client = given.client if given and given.client in CLIENTS else "claude"
    values = {
        "uses": known or f"{_owner(project)}/phasegate@main",
        # In a filter these characters are patterns.
        "default_branch": json.dumps(re.sub(r"[*?+[\]!\\]", r"\\\g<0>", project.default_branch() or "main")),
        "install": CLIENTS[client].install,
        "key": _KEYS.get(client, _KEYS["claude"]),
    }
    return WorkflowFiles(list(_write(project, values)), values["uses"], not known, values["key"])


def _write(project: Project, values: dict[str, str]) -> Iterator[WorkflowFile]:
    (project.root / FOLDER).mkdir(parents=True, exist_ok=True)
    for template in sorted((shipped("templates") / "github").glob("*.yml")):
        path, text = f"{FOLDER}/{template.name}", _WorkflowTemplate(template.read_text("utf-8")).substitute(values)
        file = project.root / path
        try:
            with file.open("x", encoding="utf-8") as new:
                new.write(text)
        except FileExistsError:
            is_same = file.is_file() and file.read_text("utf-8", "replace") == text
            yield WorkflowFile(path, "unchanged" if is_same else "kept")
        else:
            yield WorkflowFile(path, "written")


def _installed_from() -> str | None:
    """The very commit that is running, if pip took it from GitHub."""
    source = json.loads(metadata.distribution("phasegate").read_text("direct_url.json") or "{}")
    found = _REPOSITORY.search(source["url"]) if "vcs_info" in source and "github.com" in source["url"] else None
    return f"{found[1]}/{found[2]}@{source['vcs_info']['commit_id']}" if found else None


def _owner(project: Project) -> str:
    found = _REPOSITORY.search(project.repo.git.ask("config", "remote.origin.url").out.strip())
    return found[1] if found else "YOUR_ACCOUNT"
