"""phasegate takes a Markdown task plan to reviewed, committed, archived work.

Only the names in `__all__` are public Python.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orchestrator.api import Assignment, Outline, PhasegateError, Status, load_plan, read_status, run

__all__ = ["Assignment", "Outline", "PhasegateError", "Status", "load_plan", "read_status", "run"]


def __getattr__(name: str) -> object:
    """The command line lives in this package too, and must not wait for all the rest to load."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("orchestrator.api"), name)
