"""A plan's front matter."""

from orchestrator.plan.model import FrontMatter


def read_front_matter(text: str, name: str) -> FrontMatter:
    if not text:
        return FrontMatter()
    # The YAML parser takes longer to import than most plans take to read.
    from orchestrator.yamlfile import YamlFile

    return YamlFile(text, name, code="bad-plan", first_line=2).read(FrontMatter)
