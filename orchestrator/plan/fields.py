"""What one task says about itself, whichever dialect marks where it starts and ends."""

from collections.abc import Sequence
from itertools import takewhile

from orchestrator.plan import prerequisites
from orchestrator.plan.checks import Checks
from orchestrator.plan.commits import scripted_message, stated_message
from orchestrator.plan.draft import Draft, Reference
from orchestrator.plan.files import is_outside, read_files
from orchestrator.plan.markdown import Block
from orchestrator.plan.model import ORDER_LABELS, Mutant, Task
from orchestrator.plan.mutants import read_mutants
from orchestrator.plan.runs import add_runs

_FIELDS = {
    "after": "after",
    **dict.fromkeys(ORDER_LABELS, "depends"),
    **dict.fromkeys(("files", "file", "file(s)", "files to modify", "files to create", "文件", "涉及文件"), "files"),
    **dict.fromkeys(("check", "checks", "validation commands"), "check"),
    **dict.fromkeys(("falsifier", "falsifiers"), "falsifier"),
    **dict.fromkeys(("mutant", "mutants"), "mutant"),
    **dict.fromkeys(("commit", "commit message"), "commit"),
    **dict.fromkeys(("manual", "manual check", "manual step"), "manual"),
}


_NOTHING = ("none", "n/a", "-", "—")

_Field = tuple[str, list[Block]]


def read_task(id: str, title: str, text: str, head: Block, body: Sequence[Block], group: str) -> Draft:
    fields, rest = _split(body)
    checks = Checks([], [], [])
    files: list[tuple[str, bool]] = []
    references: list[Reference] | None = None
    mutants: tuple[Mutant, ...] = ()
    commit = None
    for field, entries in fields:
        match field:
            case "after" | "depends":
                references = _add_references(references, entries, only_tasks=field == "after")
            case "check" | "falsifier":
                checks.add(entries, falsifier=field == "falsifier")
            case "files":
                files += read_files(entries)
            case "commit" if entries:
                commit = stated_message(entries[0]) or commit
            case "manual":
                checks.manual += (entry.text for entry in entries)
            case "mutant":
                mutants += read_mutants(entries, checks.manual)
    inferred = add_runs(checks, rest)
    changes = _changes(files, checks.manual) if files else ()
    boxes, done, steps = _progress(head, body)
    task = Task(
        id,
        title or f"Task {id}",
        head.line,
        text,
        done,
        boxes,
        boxes,
        steps,
        files=_unique([path for path, _ in files]) if files else (),
        changes=changes,
        checks=_unique(checks.commands),
        falsifiers=_unique(checks.falsifiers),
        inferred=inferred,
        manual=_unique(checks.manual),
        mutants=mutants,
        commit=commit or scripted_message(rest),
        group=group,
    )
    return Draft(task, None if references is None else tuple(references))


def is_field(block: Block) -> bool:
    return block.label in _FIELDS


def entries_under(blocks: Sequence[Block], index: int) -> list[Block]:
    """The list or the fence that belongs to the label at `index`."""
    label, position = blocks[index], index
    entries: list[Block] = []
    while (position := position + 1) < len(blocks):
        block = blocks[position]
        is_beside = block.indent <= label.indent
        if block.language is not None:
            if label.value or (entries and entries[-1].language is None):
                break
        elif not block.bullet or (block.box is not None and is_beside):
            if not (entries or label.value) and block.text.startswith("`"):
                entries.append(block)
            break
        elif (is_beside and (label.bullet or label.value)) or (block.label in _FIELDS and (is_beside or label.value)):
            break
        entries.append(block)
    return entries


def _split(body: Sequence[Block]) -> tuple[list[_Field], list[Block]]:
    """The fields, each with its entries, and the blocks that belong to none."""
    fields: list[_Field] = []
    rest: list[Block] = []
    shows_edit = False
    resume = 0
    for index, block in enumerate(body):
        if index < resume:
            continue
        field = _FIELDS.get(block.label)
        # Following `Before:`, `After:` shows the new text of an edit.
        if field is None or (field == "after" and shows_edit):
            rest.append(block)
            shows_edit = block.label == "before" or (shows_edit and field is None)
            continue
        entries = entries_under(body, index)
        if entries and block.value and field != "files":
            # Prose under a field that already has a value is a remark on it.
            entries = list(takewhile(lambda entry: entry.text.startswith("`"), entries))
        resume = index + 1 + len(entries)
        if field in ("after", "depends") or block.value.lower().rstrip(".") not in _NOTHING:
            fields.append((field, [block.without_label(), *entries] if block.value else entries))
    return fields, rest


def _add_references(found: list[Reference] | None, entries: list[Block], *, only_tasks: bool) -> list[Reference] | None:
    for entry in entries:
        more = prerequisites.read_references(entry.text, entry.line, only_tasks=only_tasks)
        if more is not None and entry.language is None:
            found = found or []
            found += more
    return found


def _changes(files: list[tuple[str, bool]], manual: list[str]) -> tuple[str, ...]:
    """The files to change inside the repository. Any outside it are left to a person."""
    inside = []
    for path, changed in files:
        if changed and is_outside(path):
            manual.append(f"Change `{path}`, which is outside the repository")
        elif changed:
            inside.append(path)
    return _unique(inside)


def _progress(head: Block, body: Sequence[Block]) -> tuple[tuple[int, ...], bool, tuple[str, ...]]:
    """The boxes, whether there are any and all are ticked, and the steps."""
    boxes, ticked = ([], True) if head.box is None else ([head.box], head.ticked)
    steps = []
    for block in body:
        if block.box is not None:
            boxes.append(block.box)
            ticked = ticked and block.ticked
            steps.append(block.text)
        elif block.label.startswith("step "):
            steps.append(block.text)
    return tuple(boxes), ticked and bool(boxes), tuple(steps)


def _unique(items: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items) if len(items) > 1 else items)
