"""A plan's front matter, and the ticket that it names."""

import re
from posixpath import normpath
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from orchestrator.plan.files import is_outside
from orchestrator.plan.model import FrontMatter

_HOST = r"[a-z0-9-]+(?:\.[a-z0-9-]+)*(?::\d+)?"
_TICKET = r"(?P<owner>[\w-]+)/(?P<repo>(?!\.+[#/])[\w.-]+)"
_SHORT = rf"github:(?:(?P<host>{_HOST})/)?{_TICKET}#(?P<number>[1-9]\d*)"
_ON_GITHUB = rf"https://(?P<host>github\.com)/{_TICKET}/(?:issues|pull)/(?P<number>[1-9]\d*)/?"
_URL = rf"(?P<scheme>[a-z][a-z0-9+.-]*)://{_HOST}(?:[/?#][\w\-.~:/?#@!$&*+,;=%]*)?"


class _Roadmap(Struct, frozen=True):
    tasks: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()


class _AsWritten(FrontMatter, frozen=True):
    roadmap: tuple[str, ...] | _Roadmap = ()  # type: ignore[assignment]


class Ref(NamedTuple):
    name: str
    """Its identity, which always has the host."""
    link: str | None


def read_front_matter(text: str, name: str) -> FrontMatter:
    if not text:
        return FrontMatter()
    # The YAML parser takes longer to import than most plans take to read.
    from orchestrator.yamlfile import YamlFile

    file = YamlFile(text, name, code="bad-plan", first_line=2)
    written = file.read(_AsWritten)
    if written.ref and not read_ref(written.ref):
        hint = "Write github:owner/repo#12, github:host/owner/repo#12 or a URL."
        raise file.error(("ref",), f"the ref {written.ref!r} is malformed", hint)
    for key in ("lane", "grade"):
        if not re.fullmatch(r"[\w-]{0,40}", getattr(written, key)):
            raise file.error((key,), f"{key!r} becomes part of a file's name", "Use letters, digits, '-' and '_'.")
    folder = normpath(written.folder.replace("\\", "/"))
    if is_outside(folder) or folder.startswith("-"):
        hint = "Give it from the root of the repository, as in apps/shop."
        raise file.error(("folder",), f"the folder {written.folder!r} is not inside the repository", hint)
    values = asdict(written)
    values["folder"] = "" if folder == "." else folder
    if isinstance(written.roadmap, _Roadmap):
        values["roadmap"] = written.roadmap.tasks + written.roadmap.ids
    return FrontMatter(**values)


def read_ref(text: str) -> Ref | None:
    flags = re.IGNORECASE | re.ASCII
    if match := re.fullmatch(_SHORT, text, flags) or re.fullmatch(_ON_GITHUB, text, flags):
        repository = f"{(match['host'] or 'github.com').lower()}/{match['owner']}/{match['repo']}"
        return Ref(f"github:{repository}#{match['number']}", f"https://{repository}/issues/{match['number']}")
    if match := re.fullmatch(_URL, text, flags):
        return Ref(text, text if match["scheme"].lower() in ("http", "https") else None)
    return None
