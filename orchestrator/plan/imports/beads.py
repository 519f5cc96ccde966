"""A beads export: one issue on each line. Of its kinds of dependency, only `blocks` orders work."""

from msgspec import Struct

from orchestrator.plan.imports.model import Source, SourceTask, convert, linked, paragraphs, parse, record


class _Dependency(Struct):
    depends_on_id: str
    type: str = "blocks"


class _Issue(Struct):
    id: str
    title: str
    status: str | None = None
    description: str | None = None
    design: str | None = None
    acceptance_criteria: str | None = None
    notes: str | None = None
    priority: str | None = None
    dependencies: list[_Dependency] | None = None


def read_beads(text: str, name: str) -> Source:
    records = []
    for line, written in enumerate(text.split("\n"), 1):
        if written.strip() and _is_issue(value := parse(written, name, line)):
            records.append(_record(convert(value, _Issue, "a beads issue", name, line), name, line))
    return Source("beads issues", "beads", linked(records))


def _is_issue(value: object) -> bool:
    """An export also holds notes to agents, and what is left of deleted issues."""
    return not isinstance(value, dict) or (
        value.get("_type", "issue") == "issue" and value.get("status") != "tombstone"
    )


def _record(issue: _Issue, name: str, line: int) -> SourceTask:
    def related(kind: str) -> list[str]:
        return [each.depends_on_id for each in issue.dependencies or () if each.type == kind]

    text = paragraphs(
        ("", issue.description),
        ("Design", issue.design),
        ("Acceptance criteria", issue.acceptance_criteria),
        ("Notes", issue.notes),
        ("Part of", ", ".join(related("parent-child"))),
        ("Priority", issue.priority),
    )
    status, needs = issue.status or "", related("blocks")
    return record(issue.id, issue.title, status, text=text, needs=needs, steps=(), source=name, line=line)
