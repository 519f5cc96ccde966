"""Finds the reports that one run of a check has left, and has each runner read its own."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from orchestrator.runners import Read, RunnerAccount, build_tools, reader_of
from orchestrator.runners.junit import require_small
from orchestrator.runners.steps import Steps


class Gathered(NamedTuple):
    by_step: dict[int | None, list[Path]]
    """As `Steps.reports`."""
    readings: dict[Path, RunnerAccount]
    """Of the files that are not JUnit XML."""

    @property
    def files(self) -> list[Path]:
        return [file for files in self.by_step.values() for file in files]


class Gathering:
    """Made before the check runs, so as to pass over the reports that are already in the worktree."""

    def __init__(self, folder: Path, junit: Sequence[str], steps: Sequence[str], read: Read) -> None:
        self._folder, self._junit, self._read = folder, junit, read
        self._tools = {tool: step for step in steps for tool in build_tools() if tool.COMMAND.match(step)}
        self._stale = self._matching([*junit, *(pattern for tool in self._tools for pattern in tool.REPORTS)])

    def gather(self, steps: Steps, output: Callable[[], str]) -> Gathered:
        """Raises ValueError or ElementTree.ParseError for a report that cannot be read."""
        by_step = steps.reports()
        files = Gathered(by_step, {}).files
        if not any(file.suffix == ".xml" for file in files) and (own := self._fresh(self._junit)):
            return Gathered({None: own}, {})
        require_small(files)
        readings = {}
        for file in files:
            reader = reader_of(file)
            if reader and (reading := reader.read_log(file.read_text("utf-8", "replace"), self._folder, output())):
                readings[file] = reading
        for number, (tool, step) in enumerate(self._tools.items()):
            reports = self._fresh(tool.REPORTS)
            if reading := tool.read_output(step, output(), self._read, has_reports=bool(reports)):
                # No such file is written: it only names the reading.
                readings[name := steps.logs / str(number)] = reading
                by_step.setdefault(None, []).extend([*reports, name])
        kept = {n: [f for f in each if f.suffix == ".xml" or f in readings] for n, each in by_step.items()}
        # A step that was passed over stays, though it had nothing to tell: its exit code has to be accounted for.
        return Gathered({n: each for n, each in kept.items() if each or n is not None}, readings)

    def _fresh(self, patterns: Sequence[str]) -> list[Path]:
        return [path for path, _ in sorted(self._matching(patterns) - self._stale)]

    def _matching(self, patterns: Sequence[str]) -> set[tuple[Path, int]]:
        paths = (path for pattern in patterns for path in self._folder.glob(pattern))
        return {(path, path.stat().st_mtime_ns) for path in paths if path.is_file()}
