"""The workflow files that `init --github` writes."""

import json
import os
import re
from collections.abc import Iterator
from importlib import metadata
from string import Template
from typing import Literal

from msgspec import Struct

from orchestrator.agents.clients import CLIENTS
from orchestrator.errors import InputError
from orchestrator.forge import find_site
from orchestrator.items.project import Project
from orchestrator.resources import shipped

FOLDER = ".github/workflows"

_USES = re.compile(r"[\w.-]+/[\w./-]+@[\w./-]+|\./[\w./-]*", re.ASCII)
_REPOSITORY = re.compile(r"(?:://[^/]+/|@[^/:]+:)([\w.-]+)/([\w.-]+?)(?:\.git)?/?$", re.ASCII)
_USUAL_KEY = "ANTHROPIC_API_KEY"
"""For a client that takes the key of any provider."""
_FOR_CODEX = """
      # Codex's sandbox needs user namespaces, which Ubuntu restricts on hosted runners.
      - name: Allow the agent's sandbox
        if: ${{ !vars.PHASEGATE_AGENT_CMD && runner.environment == 'github-hosted' }}
        run: sudo sysctl -e -w kernel.unprivileged_userns_clone=1 kernel.apparmor_restrict_unprivileged_userns=0"""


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
        "prepare": _FOR_CODEX if client == "codex" else "",
        "key": _USUAL_KEY if _USUAL_KEY in CLIENTS[client].keys else CLIENTS[client].keys[0],
    }
    return WorkflowFiles(list(_write(project, values)), values["uses"], not known, values["key"])


def _write(project: Project, values: dict[str, str]) -> Iterator[WorkflowFile]:
    (project.root / FOLDER).mkdir(parents=True, exist_ok=True)
    for template in sorted((shipped("templates") / "github").glob("*.yml")):
        path, text = f"{FOLDER}/{template.name}", _WorkflowTemplate(template.read_text("utf-8")).substitute(values)
        file, text = project.root / path, _for_enterprise(text) if _is_enterprise(project) else text
        try:
            with file.open("x", encoding="utf-8") as new:
                new.write(text)
        except FileExistsError:
            is_same = file.is_file() and file.read_text("utf-8", "replace") == text
            yield WorkflowFile(path, "unchanged" if is_same else "kept")
        else:
            yield WorkflowFile(path, "written")


def _is_enterprise(project: Project) -> bool:
    try:
        return find_site(os.environ, [_origin(project)]).api.endswith("/api/v3")
    except InputError:
        return False


def _for_enterprise(text: str) -> str:
    """GitHub Enterprise Server has only version 3 of the artifact actions, which lacks two of the inputs."""
    return re.sub(r"(?m)^ +(overwrite|pattern): .*\n", "", re.sub(r"(load-artifact)@v\d+", r"\1@v3", text))


def _origin(project: Project) -> str:
    return project.repo.git.ask("config", "remote.origin.url").out.strip()


def _installed_from() -> str | None:
    """The very commit that is running, if pip took it from GitHub."""
    source = json.loads(metadata.distribution("phasegate").read_text("direct_url.json") or "{}")
    found = _REPOSITORY.search(source["url"]) if "vcs_info" in source and "github.com" in source["url"] else None
    return f"{found[1]}/{found[2]}@{source['vcs_info']['commit_id']}" if found else None


def _owner(project: Project) -> str:
    found = _REPOSITORY.search(_origin(project))
    return found[1] if found else "YOUR_ACCOUNT"
