"""`phasegate.yaml`. Every setting is optional."""

import re
from pathlib import PurePosixPath
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from orchestrator.text import decode

FILE = "phasegate.yaml"
LOCAL = ".phasegate"

Positive = Annotated[int, Meta(ge=1)]


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    attempts: Positive = 3
    jobs: Positive = 4
    timeout: Positive = 3600
    """Seconds for one agent call, and for one check."""
    rounds: Positive = 3


class Folders(Struct, frozen=True, forbid_unknown_fields=True):
    work: str = "agent-work"
    templates: str = "templates"
    workflows: str = "workflows"


class Commits(Struct, frozen=True, forbid_unknown_fields=True):
    """Subjects for the commits that the plan has no message for."""

    task: str = "feat({item}): {summary}"
    fix: str = "fix({item}): {summary}"
    chore: str = "chore({item}): {summary}"


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    checks: tuple[str, ...] = ()
    workflow: str = "quick"
    default_branch: str = ""
    limits: Limits = Limits()
    folders: Folders = Folders()
    commits: Commits = Commits()


def read_settings(data: bytes) -> Settings:
    from orchestrator.yamlfile import YamlFile

    file = YamlFile(decode(data, FILE), FILE, code="bad-settings")
    settings = file.read(Settings)
    folders = {key: PurePosixPath(getattr(settings.folders, key)) for key in Folders.__struct_fields__}
    for key, folder in folders.items():
        if folder.is_absolute() or not folder.parts or {"..", ".git", LOCAL} & set(folder.parts):
            problem = f"'folders.{key}' must be a folder inside the repository"
            raise file.error(("folders", key), problem, "Give a relative path, such as docs/work.")
    for key in Commits.__struct_fields__:
        for name in re.findall(r"\{(\w*)\}", getattr(settings.commits, key)):
            if name not in ("item", "summary"):
                problem = f"'commits.{key}' has the unknown field {{{name}}}"
                raise file.error(("commits", key), problem, "Use {item} and {summary}.")
    return replace(settings, folders=Folders(**{key: str(folder) for key, folder in folders.items()}))
