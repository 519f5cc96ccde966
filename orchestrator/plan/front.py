"""A plan's front matter."""

import re
from posixpath import normpath

from msgspec import Struct
from msgspec.structs import asdict

from orchestrator.plan.files import is_outside
from orchestrator.plan.model import FrontMatter
from orchestrator.plan.ref import read_ref


class _Roadmap(Struct, frozen=True):
    tasks: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()


class _AsWritten(FrontMatter, frozen=True):
    roadmap: tuple[str, ...] | _Roadmap = ()  # type: ignore[assignment]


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
