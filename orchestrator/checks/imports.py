"""Has Python import a worktree's code, where an editable install would give it the user's checkout."""

import os
from pathlib import Path

_STARTUP = Path(__file__).with_name("startup")


def importing_from(checkout: Path, worktree: Path) -> dict[str, str]:
    """The environment for a command in `worktree`. It holds for any interpreter, however the command finds it."""
    path = os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")]))
    return {"PYTHONPATH": path, "PHASEGATE_CHECKOUT": str(checkout), "PHASEGATE_WORKTREE": str(worktree)}
