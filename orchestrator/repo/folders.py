"""Where phasegate keeps what is not committed.

Worktrees are outside the checkout, since test runners look for files in parent folders.
"""

import os
from contextlib import suppress
from pathlib import Path

from orchestrator.text import sha256

OWNER = "checkout"
"""A file in each pool that holds the path of the checkout. Its time is that of the pool's last use."""

LANDING = "phasegate-landing.json"
"""In the git folder. Notes a landing from just before the branch moves until the checkout has followed."""


def make_local(folder: Path) -> None:
    """The disposable folder in the checkout may be deleted at any moment, so it is made before each use."""
    folder.mkdir(exist_ok=True)
    ignore = folder / ".gitignore"
    if not ignore.exists() or not ignore.stat().st_size:
        ignore.write_text("*\n")


def cache_folder() -> Path:
    named = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (named if named.is_absolute() else Path.home() / ".cache") / "phasegate"


def pool_folder(checkout: Path) -> Path:
    return (cache_folder() / "worktrees").resolve() / _name(checkout)


def owner_of(pool: Path) -> Path | None:
    """The checkout that a folder is the pool of, if it is one and the checkout is still there."""
    with suppress(OSError):
        checkout = Path(os.fsdecode((pool / OWNER).read_bytes()))
        if pool.name == _name(checkout) and (checkout / ".git").exists():
            return checkout
    return None


def _name(checkout: Path) -> str:
    # Tools are less careful with odd characters in a path than git is.
    plain = "".join(filter(str.isalnum, checkout.name))[:40]
    return f"{plain}-{sha256(os.fsencode(checkout))[:12]}"
