"""A command as a step of a job."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from orchestrator.github.annotations import commands
from orchestrator.github.log import defusing
from orchestrator.github.outputs import outputs_text
from orchestrator.github.step import Step, begin_step


@contextmanager
def as_step() -> Iterator[Step]:
    step = begin_step()
    with redirect_stdout(defusing(sys.stdout)), redirect_stderr(defusing(sys.stderr)):
        yield step


def report(step: Step) -> None:
    if not step.result:
        return
    from orchestrator.github.summary import MOST_BYTES, summary_of

    # On stderr, which the runner reads too, so that stdout stays one object under --json.
    assert sys.__stderr__
    sys.__stderr__.buffer.write("".join(f"{line}\n" for line in commands(step.annotations)).encode())
    sys.__stderr__.flush()
    with Path(os.environ["GITHUB_OUTPUT"]).open("ab") as file:
        file.write(outputs_text({**_standing(step), **step.outputs}).encode())
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("ab") as file:
            file.write(summary_of(step, MOST_BYTES - file.tell() - 1) + b"\n")


def _standing(step: Step) -> dict[str, object]:
    """Of several items, the first that is not complete is the one described."""
    active = [item for item in step.items if not item.state.completed]
    first = next(iter(active or step.items), None)
    return {
        "status": step.result,
        "item": first.id if first else "",
        "branch": first.branch if first else "",
        "phase": first.state.phase if first else "",
        "ready": [task.id for task in first.board.ready()] if first else [],
        "completed": [item.id for item in step.items if item.state.completed],
    }
