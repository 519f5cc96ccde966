"""Serves what an interactive agent can do, over stdio. Nothing here gives a verdict, or acts on a review file."""

import inspect
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import msgspec
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from orchestrator.commands.by_hand import OwnWork, Taken, release, take
from orchestrator.commands.next import Upcoming, upcoming
from orchestrator.commands.steering import note
from orchestrator.errors import PhasegateError
from orchestrator.items.new import item_to_look_at
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.progress import Progress, Update
from orchestrator.status.status import Status, status_of
from orchestrator.status.survey import survey
from orchestrator.tasks.brief import task_brief

_INSTRUCTIONS = (
    "phasegate takes a Markdown plan to commits, one proved task at a time. Call start_task, do what its brief asks in "
    "this checkout, then call finish_task, which runs the checks and commits. Do not commit, tick boxes or edit "
    "agent-work/ yourself. When no task is left, a person runs `phasegate run` and reviews the work. `target` is a "
    "plan's path or an item's id, and can be left out once one item is active."
)

Tools = dict[str, Callable[..., object]]


def serve() -> None:
    server = MCPServer("phasegate", instructions=_INSTRUCTIONS, version=version("phasegate"), log_level="WARNING")
    for name, tool in (LOOKING | WORKING).items():
        hints = ToolAnnotations(read_only_hint=name in LOOKING, destructive_hint=False)
        server.tool(name, description=inspect.getdoc(tool), annotations=hints, structured_output=False)(_as_json(tool))
    server.run("stdio")


def _as_json(tool: Callable[..., object]) -> Callable[..., str]:
    @wraps(tool)
    def call(**arguments: object) -> str:
        try:
            return msgspec.json.encode(tool(**arguments)).decode()
        except PhasegateError as error:
            raise ToolError(f"{error.message}\nhint: {error.hint}") from None

    return call


def ready_tasks(target: str | None = None) -> Upcoming:
    """List the tasks that can start now, the most urgent first."""
    return upcoming(survey(Path.cwd(), target))


def status(target: str | None = None) -> Status:
    """Where the work stands: its phase, each task, its flags, and the next command for a person."""
    return status_of(item_to_look_at(Project(Path.cwd()), target))


def task_brief_of(task: str, target: str | None = None) -> dict[str, str]:
    """What a task asks for, and the checks that will judge it. It claims nothing."""
    item = item_to_look_at(Project(Path.cwd()), target)
    return {"brief": task_brief(item, item.board.task(task), finish_with=item.command("done", task))}


def findings(target: str | None = None) -> dict[str, object]:
    """Each review round with its verdict and findings, and the fix tasks that are open to answer them."""
    item = item_to_look_at(Project(Path.cwd()), target)
    keys = ("round", "verdict", "by", "findings")
    return {
        "rounds": [{key: getattr(decided, key) for key in keys} for decided in item.state.decided()],
        "fix_tasks": [task.id for task in item.board.open() if task.id in item.state.fixes],
        "deferred": item.state.deferred,
    }


def start_task(task: str | None = None, target: str | None = None, name: str = "an agent") -> Taken:
    """Claim a task, or else the most urgent one, and get its brief. Call this before you change any file."""
    return take(Project(Path.cwd()), target, task, name, Options(), lambda event: None)


def finish_task(task: str, report: str = "", paths: list[str] | None = None, target: str | None = None) -> object:
    """Run the task's checks on what changed since start_task, or on `paths`, and commit it if they pass.

    If one fails you get its output, and your files stay as they are: mend them, and call this again.
    """
    said: list[str] = []

    def say(event: Update) -> None:
        said.extend([str(event)] if isinstance(event, Progress) else [])

    work = OwnWork(Project(Path.cwd()), target, task, Options(), say)
    item = work.land(work.choose([Path(path) for path in paths or ()], everything=False), report)
    now = status_of(item)
    return {"landed": task, "log": said, "ready": [each.id for each in item.board.ready()], "next": now.next}


def release_task(task: str, target: str | None = None) -> dict[str, str]:
    """Give back a task that you started and will not finish. Your files stay as they are."""
    release(Project(Path.cwd()), target, task)
    return {"released": task}


def add_note(
    text: str,
    kind: Literal["note", "decision", "question"] = "note",
    task: str | None = None,
    target: str | None = None,
) -> dict[str, str]:
    """Put a progress note, a decision or an open question in the log."""
    return {"item": note(Project(Path.cwd()), target, kind, text, task).id}


LOOKING: Tools = {"ready_tasks": ready_tasks, "status": status, "task_brief": task_brief_of, "findings": findings}
WORKING: Tools = {
    "start_task": start_task,
    "finish_task": finish_task,
    "release_task": release_task,
    "add_note": add_note,
}
