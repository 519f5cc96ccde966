"""Failures that no agent can mend, and that therefore cost no attempt."""

import posixpath
import re
from pathlib import Path

from orchestrator.engine.item import Item
from orchestrator.errors import Paused
from orchestrator.repo.disks import require_room

_MISSING = re.compile(r"not found|no such file|can(?:no|')t (?:open|find)|could not find|does not exist", re.IGNORECASE)
_PATH = re.compile(r"[\w.+@/-]+")


def rule_out_setup(item: Item, folder: Path, who: str, command: str, output: str) -> None:
    """Pause if a command failed on a full disk, or for want of a file that it names and only the checkout has."""
    require_room([folder, item.project.root], f"{who} failed")
    root, objects = item.project.root, item.project.repo.objects
    missed = {path for line in output.split("\n") if _MISSING.search(line) for path in _paths(line)}
    for path in _paths(command):
        local = path in missed and (root / path).is_file() and not (folder / path).exists()
        if local and not objects.id(f"{item.tip}:{path}"):
            raise Paused(
                "local-file",
                f"set-up fault: {who} needs {path}, which git does not track, so no worktree has it",
                hint=(
                    f"Commit it, have `setup` make it, list it in .worktreeinclude if git ignores it, or name it by "
                    f"its full path, {root / path}. Then run again. Finished work is kept."
                ),
            )


def _paths(text: str) -> list[str]:
    return [posixpath.normpath(word) for word in _PATH.findall(text)]
