"""Adds a task to a plan, written as the plan writes its others."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.errors import InputError
from orchestrator.plan import checkboxes, headings
from orchestrator.plan.entries import UNNUMBERED, Entry
from orchestrator.plan.files import path_in, run_in
from orchestrator.plan.ids import without_tags
from orchestrator.plan.markdown import Block, Document, read_document
from orchestrator.plan.model import LATEST, WHOLE, HowToRead, Plan, Task
from orchestrator.plan.reader import find_tasks, read_plan

_AFTER = {
    "speckit": "- **Depends on**: {}",
    "kiro": "- _Depends: {}_",
    "the-loop": "- _Depends on:_ {}",
    "superpowers": "**Depends on:** {}\n",
}
_PLACEHOLDER = ("TBD", "- [ ] TBD")
_LAST_NUMBER = re.compile(r"(.*?)(\d+)\D*")
_AROUND_ID = re.compile(r"[*_`\]\s.:：)、]*+(?:[—–-] )?")


class NewTask(NamedTuple):
    title: str
    after: Sequence[str] = ()
    checks: Sequence[str] = ()
    files: Sequence[str] = ()


def append_task(data: bytes, name: str, new: NewTask, how: HowToRead = LATEST) -> tuple[bytes, Task]:
    """The plan with the task after its last one, and that task as it reads back. No other byte changes."""
    plan, document = read_plan(data, name, may_be_empty=True, how=how), read_document(data, name)
    if plan.dialect == "steps" and plan.tasks[0].id == WHOLE:
        plan = replace(plan, tasks=(), dialect="phasegate")
    elif plan.read_as:
        raise _refusal(name, f"its tasks are {plan.read_as}, which `add` cannot extend", "Add this one in an editor.")
    titled, entries = find_tasks(document, how)
    kept = () if [(task.title, task.text) for task in plan.tasks] == [_PLACEHOLDER] else plan.tasks
    if entries:
        written_ids = [entry.id for entry in entries]
        outside = checkboxes.read_tasks(document, entries, name, how)[1]
        text = _list_item(document, entries, written_ids, new, plan.dialect)
    else:
        outside = headings.read_tasks(document, titled, name)[1]
        text = _section(document, titled if kept else [], new, plan)
    end = _end(document, outside, plan.tasks[-1].line if plan.tasks else len(document.lines))
    if plan.tasks and not kept:
        result = _splice(data, plan.tasks[0].line - 1, end, text.lstrip("\n"))
    else:
        result = _splice(data, end, end, text)
    return result, _read_back(result, name, kept, new, how)


def _end(document: Document, outside: Sequence[Block], last_task: int) -> int:
    """How many lines stand before the place for a new task."""
    end = next((block.line - 1 for block in outside if block.line > last_task), len(document.lines))
    while end and document.lines[end - 1].strip() in ("", "---", "***", "___"):
        end -= 1
    return end


def _splice(data: bytes, start: int, end: int, text: str) -> bytes:
    lines = data.splitlines(keepends=True)
    newline = match[0] if (match := re.search(rb"\r\n?|\n", data)) else b"\n"
    above, below = b"".join(lines[:start]), b"".join(lines[end:])
    if above and not above.endswith((b"\n", b"\r")):
        above += newline
    return above + f"{text}\n".encode().replace(b"\n", newline) + below


def _section(document: Document, titled: Sequence[headings.Heading], new: NewTask, plan: Plan) -> str:
    heading, box = f"### Task 1: {new.title}", f"- [ ] {new.title}"
    if titled:
        last = next((each for each in reversed(titled) if _LAST_NUMBER.fullmatch(each.id)), None)
        id = _next_id(last.id if last else str(len(titled)), [each.id for each in titled])
        block = document.blocks[(last or titled[-1]).position]
        text = _like(block.text, last.id, id, new.title) if last else f"Task {id}: {new.title}"
        heading = f"{'#' * block.level} {text}"
    if plan.dialect == "superpowers":
        box = f"- [ ] **Step 1: {new.title}**"
    return "\n".join(["", heading, "", *_fields(new, plan.dialect), box])


def _list_item(document: Document, entries: Sequence[Entry], ids: list[str], new: NewTask, dialect: str) -> str:
    """It is a sibling of the last task's outermost parent, so that no parent that is ticked gains open work."""
    numbered = {id: entry for id, entry in zip(ids, entries, strict=True) if entry.family != UNNUMBERED}
    last = max(numbered, key=lambda id: numbered[id].position, default="")
    while last.rpartition(".")[0] in numbered:
        last = last.rpartition(".")[0]
    model = numbered.get(last, entries[-1])
    text = new.title
    if last:
        # Where each section counts from 1 again, only the last one's numbers are taken.
        taken = [
            id for id, entry in zip(ids, entries, strict=True) if model.id == last or entry.caption is model.caption
        ]
        text = _like(model.block.text, last, _next_id(last, taken), new.title)
    line = document.lines[model.block.line - 1]
    margin, marker = line[: len(line) - len(line.lstrip())], line.split()[0]
    if marker[0].isdecimal():
        marker = _next_id(marker, []) + marker[-1]
    has_boxes = any(entry.block.box is not None or entry.done for entry in entries)
    is_loose = len(entries) > 1 and model is not entries[0] and _follows_a_gap(document, model, entries)
    fields = [f"{margin}{' ' * len(marker)} {field}" for field in _fields(new, dialect)]
    return "\n".join([*[""] * is_loose, f"{margin}{marker} {'[ ] ' * has_boxes}{text}", *fields])


def _follows_a_gap(document: Document, model: Entry, entries: Sequence[Entry]) -> bool:
    is_first = not any(entry.caption is model.caption and entry.position < model.position for entry in entries)
    return not (is_first or document.lines[model.block.line - 2].strip())


def _like(model: str, old_id: str, id: str, title: str) -> str:
    """`title` under `id`, with the words, emphasis and punctuation that stand around the id in `model`."""
    before, _, rest = model.partition(old_id)
    before = re.sub(r"^\\?\* |\[P\] |\(P\) |\[.{0,2}\] |[^\w\s*`\[#]\s?", "", before)
    around = _AROUND_ID.match(rest if "*" in before else rest.lstrip("*"))
    assert around
    joint = around[0].rstrip("`") if "`" not in before else around[0]
    joint = re.sub(r"(?<=\s)[*_]+$", "", joint) or " "
    start = f"{before}{id}{joint}"
    return f"{start}{title}{'**' * (start.count('**') % 2)}"


def _next_id(last: str, taken: Sequence[str]) -> str:
    """One more than the highest of its kind, padded alike: `T013` after `T012b`, `2.5` after `2.4`."""
    match = _LAST_NUMBER.fullmatch(last)
    stem, digits = match.groups() if match else ("T", "0")
    same_kind = re.compile(rf"{re.escape(stem)}(\d+)")
    highest = max([int(digits), *(int(found[1]) for id in taken if (found := same_kind.match(id)))])
    return f"{stem}{highest + 1:0{len(digits)}}"


def _fields(new: NewTask, dialect: str) -> list[str]:
    lines = [_AFTER.get(dialect, "- After: {}").format(", ".join(new.after))] if new.after else []
    if dialect == "superpowers":
        lines += ["**Files:**", *(f"- {_span(path)}" for path in new.files), ""] if new.files else []
        return lines + [f"**Check:** {_span(check)}\n" for check in new.checks]
    lines += [f"- Files: {', '.join(map(_span, new.files))}"] if new.files else []
    return lines + [f"- Check: {_span(check)}" for check in new.checks]


def _span(text: str) -> str:
    marks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{marks} {text} {marks}" if "`" in text else f"`{text}`"


def _read_back(data: bytes, name: str, kept: Sequence[Task], new: NewTask, how: HowToRead) -> Task:
    def said(tasks: Sequence[Task]) -> list[object]:
        return [(task.id, task.title, task.done, task.stated, task.checks, task.files) for task in tasks]

    try:
        plan = read_plan(data, name, how=how)
    except InputError as error:
        raise _refusal(name, error.message.partition(": ")[2], error.hint) from None
    *others, task = plan.tasks
    if folder := plan.front.folder:
        checks = [run_in(folder, check) for check in new.checks]
        new = new._replace(checks=checks, files=[path_in(folder, path) for path in new.files])
    if said(others) != said(kept):
        raise _refusal(name, "the other tasks would read differently", "Add this one in an editor.")
    if not (new.title.rstrip(".").endswith(task.title.rstrip(".")) or task.text.startswith(without_tags(new.title))):
        raise _refusal(name, f"its title would read as {task.title!r}", "Leave Markdown out of the title.")
    if lost := [check for check in new.checks if check not in task.checks]:
        hint = "A check is one line of shell that does not commit, push or call gh."
        raise _refusal(name, f"{lost[0]!r} would not be read as a check", hint)
    if lost := [path for path in new.files if path not in task.files]:
        raise _refusal(name, f"{lost[0]!r} would not be read as that file", "Give a plain path, with no line number.")
    if new.after and not task.stated and list(new.after) != ["none"]:
        hint = f"Give ids, a range, `all` or `none`. To see the ids: phasegate show {name}"
        raise _refusal(name, f"{', '.join(new.after)!r} names no task", hint)
    return task


def _refusal(name: str, problem: str, hint: str) -> InputError:
    return InputError("cannot-add", f"the task was not added to {name}: {problem}", hint=hint)
