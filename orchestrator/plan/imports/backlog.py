"""Backlog.md: one task in each file, with its facts in front matter. Acceptance criteria become steps."""

from collections.abc import Mapping

from msgspec import Struct

from orchestrator.plan.ids import natural
from orchestrator.plan.imports.model import Source, SourceStep, SourceTask, linked, paragraphs, record
from orchestrator.plan.model import bad_plan
from orchestrator.text import pattern
from orchestrator.yamlfile import YamlFile

_FRONT = pattern(r"(?s)(\s*+)---[ \t]*+(\n.*?)\n---[ \t]*+(?:\n|$)")
# Backlog.md accepts `assignee: @name`, which YAML does not.
_HANDLE = pattern(r"(?m)(^(?:assignee|reporter):.*|^ *+- *+@.*)")
_MARKER = pattern(r"(?m)^<!-- [A-Z_:]++ -->[ \t]*+$\n?")
_CRITERIA = pattern(r"(?im)^## Acceptance Criteria[ \t]*+\n((?:(?!## ).*+\n?)*+)")
_CRITERION = pattern(r"(?m)^[-*+] ++\[([ xX])\] ++(?:#\d++ )?(.*+)\n?")
_PREFIX = pattern(r"^[A-Za-z]++-|(?<!\d)0+(?=\d)")


class _Facts(Struct):
    id: str
    title: str
    status: str = ""
    dependencies: tuple[str, ...] = ()
    parent_task_id: str = ""
    priority: str = ""
    modified_files: tuple[str, ...] = ()


def read_backlog(files: Mapping[str, str]) -> Source:
    records = sorted((_record(text, name) for name, text in files.items()), key=lambda each: natural(_number(each.id)))
    title = records[0].title if len(records) == 1 else "Backlog.md tasks"
    return Source(title, "backlog", linked(records, _number))


def _number(id: str) -> str:
    """A project can change its prefix, and the references to `task-7` stay as they were."""
    return _PREFIX.sub("", id)


def _record(text: str, name: str) -> SourceTask:
    if not (front := _FRONT.match(text)):
        raise bad_plan(name, 1, "the front matter does not end", "Close it with a line of `---`.")
    yaml = _HANDLE.sub(lambda match: match[0].replace("@", ""), front[1] + front[2])
    facts = YamlFile(yaml, name, code="bad-plan").read(_Facts)
    body, steps = _without_criteria(_MARKER.sub("", text[front.end() :]))
    body = paragraphs(
        ("", body.strip().removeprefix("## Description")),
        ("Part of", facts.parent_task_id),
        ("Modified files", ", ".join(facts.modified_files)),
        ("Priority", facts.priority),
    )
    return record(
        facts.id, facts.title, facts.status, text=body, needs=facts.dependencies, steps=steps, source=name, line=1
    )


def _without_criteria(body: str) -> tuple[str, list[SourceStep]]:
    if not (section := _CRITERIA.search(body)):
        return body, []
    boxes = _CRITERION.findall(section[1])
    steps = [SourceStep(f"#{number}", title, mark != " ") for number, (mark, title) in enumerate(boxes, 1)]
    rest = _CRITERION.sub("", section[0]) if _CRITERION.sub("", section[1]).strip() else ""
    return body[: section.start()] + rest + body[section.end() :], steps
