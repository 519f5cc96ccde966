"""Test runners: finding one, running a check, and reading its cases.

What is particular to one runner is in a module of its own, which has the two functions of `Runner`.
"""

import re
from collections.abc import Callable, Collection, Iterator
from importlib import import_module
from pathlib import Path
from typing import Protocol

_RUNNERS = ("pytest", "node")
"""Their modules, in the order in which one is picked. `status` may load them, so they import nothing slow."""

_SPELLING = (
    r"^(?:npm|pnpm|yarn)(?: run)?(?= )|^(?:(?:uv|poetry) run )?(?:python[\d.]* -m )?"
    r"|\s(?:-[qv]+|--quiet|--verbose)(?!\S)"
)
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

Read = Callable[[str], str | None]
"""A file's text, or None if there is no such file."""


class Runner(Protocol):
    def detect(self, paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
        """The command that runs the repository's tests, if its files show that they are this runner's."""

    def reporting(
        self, command: str, report: Path, read: Read, ask: Callable[[str], str], past_failures: bool
    ) -> dict[str, str]:
        """What to add to which variables, for the unchanged `command` to write its cases to `report` as JUnit XML.

        It is asked of every check, whichever runner that uses. `ask` gives what a shell command prints.
        """


def runners() -> Iterator[Runner]:
    return (import_module(f"{__name__}.{name}") for name in _RUNNERS)


def detect_check(paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
    """The test command that the committed `paths` point to. `read` gives one's content, or nothing."""
    for runner in runners():
        if command := runner.detect(paths, read):
            return command
    # These have no report that we can ask for.
    if "Cargo.toml" in paths:
        return "cargo test"
    if "go.mod" in paths:
        return "go test ./..."
    if any(re.search(rb"^test\s*:(?!=)", read(name), re.MULTILINE) for name in MAKEFILES):
        return "make test"
    return None


def is_same_suite(one: str, other: str) -> bool:
    """Whether two commands differ only in what starts the runner, and in how much it prints."""
    plain = (re.sub(_SPELLING, "", command).split() for command in (one, other))
    return next(plain) == next(plain)
