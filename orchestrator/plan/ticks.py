"""A plan's boxes: the only bytes of it that phasegate changes."""

from orchestrator.plan.markdown import read_document
from orchestrator.plan.model import Parent, Task
from orchestrator.text import decode, sha256


def tick(data: bytes, task: Task) -> bytes:
    """`data` with the task's open boxes ticked, and those of each parent that it completes.

    Its length is kept, so every task's offsets stay valid.
    """
    ticked = bytearray(data)
    _cross(ticked, task.boxes)
    if task.parents:
        from orchestrator.plan.reader import read_plan

        left = (other for other in read_plan(bytes(ticked), "the plan").tasks if other.boxes and not other.done)
        unfinished = {parent.id for other in left for parent in _needing(other)}
        _cross(ticked, tuple(box for parent in task.parents if parent.id not in unfinished for box in parent.boxes))
    return bytes(ticked)


def untick(data: bytes, task: Task) -> bytes:
    blank = bytearray(data)
    for offset in (*task.boxes, *(box for parent in _needing(task) for box in parent.boxes)):
        blank[offset] = ord(" ")
    return bytes(blank)


def digest(data: bytes) -> str:
    """A sha256 of what the plan says, whatever its ticks, line endings and trailing whitespace."""
    blank = bytearray(data)
    for block in read_document(data, "the plan").blocks:
        if block.box is not None:
            blank[block.box] = ord(" ")
    text = "\n".join(line.rstrip() for line in decode(bytes(blank), "the plan").splitlines())
    return sha256(text.rstrip().encode())


def _needing(task: Task) -> list[Parent]:
    """The parents that are not finished without it."""
    return [parent for parent in task.parents if parent.optional or not task.optional]


def _cross(data: bytearray, boxes: tuple[int, ...]) -> None:
    for offset in boxes:
        if data[offset] not in b"xX":
            data[offset] = ord("x")
