"""Serves the tools over stdio."""

import inspect
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version

import msgspec
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from orchestrator.errors import PhasegateError
from orchestrator.mcp.tools import LOOKING, WORKING

_INSTRUCTIONS = (
    "phasegate takes a Markdown plan to commits, one proved task at a time. Call start_task, do what its brief asks in "
    "this checkout, then call finish_task, which runs the checks and commits. Do not commit, tick boxes or edit "
    "agent-work/ yourself. When no task is left, a person runs `phasegate run` and reviews the work. `target` is a "
    "plan's path or an item's id, and can be left out once one item is active."
)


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
