"""A plan's boxes: the only bytes of it that phasegate changes."""

from orchestrator.plan.markdown import read_document
from orchestrator.plan.model import Task
from orchestrator.text import decode


def tick(data: bytes, task: Task) -> bytes:
    """`data` with the task's open boxes ticked, and those of each parent that it completes.

    Its length is kept, so every task's offsets stay valid.
    """
    ticked = bytearray(data)
    _cross(ticked, task.boxes)
    for parent in task.parents:
        if parent.members and all(ticked[offset] in b"xX" for offset in parent.members):
            _cross(ticked, parent.boxes)
    return bytes(ticked)


def untick(data: bytes, task: Task) -> bytes:
    blank = bytearray(data)
    parents = (parent for parent in task.parents if not set(task.boxes).isdisjoint(parent.members))
    for offset in (*task.boxes, *(box for parent in parents for box in parent.boxes)):
        blank[offset] = ord(" ")
    return bytes(blank)


def _cross(data: bytearray, boxes: tuple[int, ...]) -> None:
    for offset in boxes:
        if data[offset] not in b"xX":
            data[offset] = ord("x")


def digest(data: bytes) -> str:
    """A sha256 of what the plan says, whatever its ticks, line endings and trailing whitespace."""
    import hashlib

    blank = bytearray(data)
    for block in read_document(data, "the plan").blocks:
        if block.box is not None:
            blank[block.box] = ord(" ")
    text = "\n".join(line.rstrip() for line in decode(bytes(blank), "the plan").splitlines())
    return hashlib.sha256(text.rstrip().encode()).hexdigest()
