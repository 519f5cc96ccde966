"""A plan's front matter."""

from msgspec import Struct
from msgspec.structs import asdict

from orchestrator.plan.model import FrontMatter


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

    written = YamlFile(text, name, code="bad-plan", first_line=2).read(_AsWritten)
    values = asdict(written)
    if isinstance(written.roadmap, _Roadmap):
        values["roadmap"] = written.roadmap.tasks + written.roadmap.ids
    return FrontMatter(**values)
