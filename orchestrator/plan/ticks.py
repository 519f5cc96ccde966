"""A plan's marks: the only bytes of it that phasegate changes."""

from contextlib import suppress

from orchestrator.errors import InputError
from orchestrator.plan.formats import read_format
from orchestrator.plan.markdown import read_document
from orchestrator.plan.model import LATEST, HowToRead, Parent, Task
from orchestrator.text import decode, sha256


def tick(data: bytes, task: Task, how: HowToRead = LATEST) -> bytes:
    """`data` with the task's open boxes ticked, and those of each parent that it completes.

    Its length is kept, so every task's offsets stay valid. In a format with a status it is not.
    """
    if task.status_field:
        return _with_status(data, task, done=True)
    ticked = bytearray(data)
    _cross(ticked, task.boxes)
    if task.parents:
        from orchestrator.plan.reader import read_plan

        tasks = read_plan(bytes(ticked), "the plan", how=how).tasks
        unfinished = {parent.id for other in tasks if other.boxes and not other.done for parent in _needing(other)}
        _cross(ticked, tuple(box for parent in task.parents if parent.id not in unfinished for box in parent.boxes))
    return bytes(ticked)


def untick(data: bytes, task: Task) -> bytes:
    if task.status_field:
        return _with_status(data, task, done=False)
    blank = bytearray(data)
    for offset in (*task.boxes, *task.manual_boxes, *(box for parent in _needing(task) for box in parent.boxes)):
        blank[offset] = ord(" ")
    return bytes(blank)


def digest(data: bytes, how: HowToRead = LATEST) -> str:
    """A sha256 of what the plan says, whatever its marks, line endings and trailing whitespace."""
    blank, document = bytearray(data), read_document(data, "the plan")
    for block in document.blocks:
        if block.box is not None:
            blank[block.box] = ord(" ")
    # It may be another document, which only looks like a plan.
    with suppress(InputError):
        found = read_format(data, document, "the plan") if how.version > 1 else None
        statuses = [draft.task.status_field for draft in found.drafts if draft.task.status_field] if found else []
        for status in sorted(statuses, key=lambda status: -status.start):
            del blank[status.start : status.end]
    text = "\n".join(line.rstrip() for line in decode(bytes(blank), "the plan").splitlines())
    return sha256(text.rstrip().encode())


def _with_status(data: bytes, task: Task, *, done: bool) -> bytes:
    """The task is looked up again, since each status that changes moves those below it."""
    found = read_format(data, read_document(data, "the plan"), "the plan")
    now = next(draft.task for draft in (found.drafts if found else ()) if draft.task.id == task.id)
    if now.done == done or not (status := now.status_field):
        return data
    return data[: status.start] + (status.done if done else status.open) + data[status.end :]


def _needing(task: Task) -> list[Parent]:
    """The parents that are not finished without it."""
    return [parent for parent in task.parents if parent.optional or not task.optional]


def _cross(data: bytearray, boxes: tuple[int, ...]) -> None:
    for offset in boxes:
        if data[offset] not in b"xX":
            data[offset] = ord("x")
