"""The disposable folder in the checkout. It may be deleted at any moment, so it is made before each use."""

from pathlib import Path

LANDING = "phasegate-landing.json"
"""In the git folder. Notes a landing from just before the branch moves until the checkout has followed."""


def make_local(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    ignore = folder / ".gitignore"
    if not ignore.exists() or not ignore.stat().st_size:
        ignore.write_text("*\n")
