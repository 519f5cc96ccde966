"""What one task says about itself, whichever dialect marks where it starts and ends."""

from collections.abc import Iterator, Sequence

from orchestrator.plan import prerequisites
from orchestrator.plan.checks import Checks
from orchestrator.plan.commits import scripted_message, stated_message
from orchestrator.plan.draft import Draft, Reference
from orchestrator.plan.files import is_outside, read_files
from orchestrator.plan.markdown import Block
from orchestrator.plan.model import Task
from orchestrator.plan.runs import add_runs

_FIELDS = {
    **dict.fromkeys(prerequisites.LABELS, "after"),
    **dict.fromkeys(
        ("files", "file", "file(s)", "files to modify", "files to create", "文件", "涉及文件"), "files"
    ),
    **dict.fromkeys(("check", "checks", "validation commands"), "check"),
    **dict.fromkeys(("falsifier", "falsifiers"), "falsifier"),
    **dict.fromkeys(("commit", "commit message"), "commit"),
    **dict.fromkeys(("manual", "manual check", "manual step"), "manual"),
}


def read_task(id: str, title: str, text: str, head: Block, body: Sequence[Block]) -> Draft:
    fields, rest = _split(body)
    checks = Checks()
    for field, entries in fields:
        if field in ("check", "falsifier"):
            checks.add(entries, falsifier=field == "falsifier")
        elif field == "manual":
            checks.manual += (entry.text for entry in entries)
    if any(block.label or "`" in block.text for block in rest):
        add_runs(checks, rest)

    files = [file for field, entries in fields if field == "files" for file in read_files(entries)]
    changes = dict.fromkeys([path for path, changed in files if changed])
    for path in list(filter(is_outside, changes)):
        del changes[path]
        checks.manual.append(f"Change `{path}`, which is outside the repository")

    boxed = [block for block in (head, *body) if block.box is not None]
    messages = [stated_message(entries[0]) for field, entries in fields if field == "commit" and entries]
    task = Task(
        id=id,
        title=title or f"Task {id}",
        line=head.line,
        text=text,
        done=bool(boxed) and all(block.ticked for block in boxed),
        boxes=tuple([block.box for block in boxed if block.box is not None]),
        steps=tuple([block.text for block in body if block.box is not None or block.label[:5] == "step "]),
        files=_unique([path for path, _ in files]),
        changes=tuple(changes),
        checks=_unique(checks.commands),
        falsifiers=_unique(checks.falsifiers),
        manual=_unique(checks.manual),
        commit=next(filter(None, messages), None) or scripted_message(body),
    )
    return Draft(task, _references(fields, rest))


def entries_under(blocks: Sequence[Block], index: int) -> Iterator[Block]:
    """The list or the fence that belongs to the label at `index`."""
    label = blocks[index]
    for position in range(index + 1, len(blocks)):
        block = blocks[position]
        if block.language is not None:
            if position == index + 1 and not label.value:
                yield block
            return
        if not block.bullet or (block.box is not None and block.indent <= label.indent):
            if position == index + 1 and not label.value and block.text.startswith("`"):
                yield block
            return
        if block.label in _FIELDS and (block.indent <= label.indent or label.value):
            return
        if block.indent <= label.indent and (label.bullet or label.value):
            return
        yield block


def _split(body: Sequence[Block]) -> tuple[list[tuple[str, list[Block]]], list[Block]]:
    """The fields, each with its entries, and the blocks that belong to none."""
    fields: list[tuple[str, list[Block]]] = []
    rest: list[Block] = []
    index = 0
    while index < len(body):
        block = body[index]
        if field := _FIELDS.get(block.label):
            # Under a field that has its value on the line, only more files are more of the same.
            entries = [] if block.value and field != "files" else list(entries_under(body, index))
            fields.append((field, _value(block) + entries))
            index += len(entries)
        else:
            rest.append(block)
        index += 1
    return fields, rest


def _value(block: Block) -> list[Block]:
    return [Block(block.line, block.value, value=block.value)] if block.value else []


def _references(fields: list[tuple[str, list[Block]]], rest: list[Block]) -> tuple[Reference, ...] | None:
    # Beside `Before:`, `After:` shows the new text of an edit.
    shows_edit = any(block.label == "before" for block in rest)
    found: list[Reference] | None = None
    for field, entries in fields:
        for entry in entries if field == "after" else ():
            references = prerequisites.read_references(entry.text, entry.line)
            if references is not None and entry.language is None:
                found = found or []
                found += (_doubt(reference) if shows_edit else reference for reference in references)
    return None if found is None else tuple(found)


def _doubt(reference: Reference) -> Reference:
    return Reference(reference.name, reference.line, reference.through, certain=False)


def _unique(items: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items) if len(items) > 1 else items)
