"""A plan's boxes: the only bytes of it that phasegate changes."""

from orchestrator.plan.markdown import read_document
from orchestrator.plan.model import Task
from orchestrator.text import decode


def tick(data: bytes, task: Task) -> bytes:
    """`data` with the task's open boxes ticked. Its length is kept, so every task's offsets stay valid."""
    ticked = bytearray(data)
    for offset in task.boxes:
        if ticked[offset] not in b"xX":
            ticked[offset] = ord("x")
    return bytes(ticked)


def untick(data: bytes, task: Task) -> bytes:
    blank = bytearray(data)
    for offset in task.boxes:
        blank[offset] = ord(" ")
    return bytes(blank)


def digest(data: bytes) -> str:
    """A sha256 of what the plan says, whatever its ticks, line endings and trailing whitespace."""
    import hashlib

    blank = bytearray(data)
    for block in read_document(data, "the plan").blocks:
        if block.box is not None:
            blank[block.box] = ord(" ")
    text = "\n".join(line.rstrip() for line in decode(bytes(blank), "the plan").splitlines())
    return hashlib.sha256(text.rstrip().encode()).hexdigest()
