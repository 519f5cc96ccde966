"""Test runners: finding one, running a check, and reading its cases.

What is particular to one runner is in a module of its own, which is a `Runner`.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, cast

_RUNNERS = ("pytest", "unittest", "node", "jest", "vitest", "cargo", "go", "maven", "gradle")
"""Their modules, in the order in which one is picked. `status` may load them, so they import nothing slow."""

_SPELLING = (
    r"^(?:npm|pnpm|yarn)(?: run)?(?= )|^bun run(?= )|^(?:(?:uv|poetry) run )?(?:python[\d.]* -m )?"
    r"|^\./(?=mvnw|gradlew)|(?<=mvn)w\b|(?<=gradle)w\b|\s(?:-[qv]+|--quiet|--verbose)(?!\S)"
)
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
HOOKS = Path(__file__).with_name("hooks")
"""What the project's own Python and Node load."""
BUILD = "(build)"
"""The case that stands in for all of a suite which does not compile, where no test runs unless everything does."""
PARENT = "::(itself)"
"""Ends the name of a failure that is a case only while it fails, such as a Node parent test's own."""

Read = Callable[[str], str | None]
"""A file's text, or None if there is no such file."""

CaseOutcome = Literal["passed", "failed", "skipped", "unloaded"]
"""A file that could not be loaded stands in for the cases that are in it."""


class Asking(NamedTuple):
    """A check that is about to run, and where its cases are wanted."""

    command: str
    steps: Sequence[str]
    """What it comes down to, through scripts and make rules."""
    scripts: Collection[str]
    report: Path
    """For JUnit XML."""
    logs: Path
    """A folder, yet to be made, for any other format. A file there ends in the name of the `LogReader` for it."""
    read: Read
    ask: Callable[[str], str]
    """What a shell command prints."""
    past_failures: bool
    has_junit: bool
    """Whether the project has reports of its own."""


class ReportedCase(NamedTuple):
    name: str
    outcome: CaseOutcome
    error: str = ""
    """Why it could not be loaded."""


class RunnerAccount(NamedTuple):
    """What one call of a runner gave."""

    cases: Sequence[ReportedCase]
    besides: str = ""
    """A failure that is no case."""
    left_out: str = ""


class Runner(Protocol):
    COMMAND: re.Pattern[str]
    """Matches at the start of a step that calls it."""
    FAILED: int
    """Its exit code when cases fail."""

    def detect(self, paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
        """The command that runs the repository's tests, if its files show that they are this runner's."""

    def reporting(self, asking: Asking) -> dict[str, str]:
        """What to add to which variables, for the unchanged command to report its cases.

        It is asked of every check, whichever runner that uses. What is for a search path goes at its front.
        """


class LogReader(Protocol):
    """A runner that reports in a format of its own."""

    def read_log(self, text: str, folder: Path, output: str) -> RunnerAccount | None:
        """None if it ended before it came to the tests. Raises ValueError for a log that makes no sense."""


class BuildTool(Protocol):
    """A runner that leaves JUnit XML in the worktree without being asked."""

    COMMAND: re.Pattern[str]
    REPORTS: tuple[str, ...]

    def read_output(self, step: str, output: str, read: Read, *, has_reports: bool) -> RunnerAccount | None:
        """What the reports cannot say. None if there are none, and it did not come to the tests."""


def runners() -> Iterator[Runner]:
    return (import_module(f"{__name__}.{name}") for name in _RUNNERS)


def build_tools() -> Iterator[BuildTool]:
    return (cast("BuildTool", runner) for runner in runners() if hasattr(runner, "REPORTS"))


def reader_of(log: Path) -> LogReader | None:
    module = import_module(f"{__name__}{log.suffix}") if log.suffix[1:] in _RUNNERS else None
    return module if hasattr(module, "read_log") else None


def detect_check(paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
    """The test command that the committed `paths` point to. `read` gives one's content, or nothing."""
    for runner in runners():
        if command := runner.detect(paths, read):
            return command
    if any(re.search(rb"^test\s*:(?!=)", read(name), re.MULTILINE) for name in MAKEFILES):
        return "make test"
    return None


def is_same_suite(one: str, other: str) -> bool:
    """Whether two commands differ only in what starts the runner, and in how much it prints."""
    plain = (re.sub(_SPELLING, "", command).split() for command in (one, other))
    return next(plain) == next(plain)
