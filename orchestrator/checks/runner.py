"""Runs checks on the exact tree that a worktree holds, and none that has already held on it.

A project check counts only where the project checks before it, and nothing else, have run since the worktree was clean.
"""

import itertools
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from orchestrator.checks.known_failures import KnownFailures
from orchestrator.checks.reasons import without_floor
from orchestrator.errors import Paused
from orchestrator.items.change import own_change
from orchestrator.items.faults import rule_out_machine, rule_out_setup
from orchestrator.items.item import Item
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import CheckResult
from orchestrator.process.launcher import NOT_FOUND
from orchestrator.progress import Activity, Progress
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.runners.cases import Observation, Outcomes, failed_twice, has_failed_cases
from orchestrator.runners.running import run_check
from orchestrator.text import count, listing, sha256

ON_THE_BASE = "on the base"
Weigh = Callable[[Observation], CheckResult]
"""Adds to a result what the tree alone cannot tell: how it differs from before, and any excuse."""


def excusing(item: Item) -> Weigh:
    """Failures from before the work are excused."""
    known = KnownFailures(item.state)
    return lambda seen: replace(seen.result, excuse=known.excuse(seen.result))


class CheckRunner:
    def __init__(
        self,
        space: Workspace,
        item: Item,
        worktree: Worktree,
        tree: str,
        task: str = "",
        *,
        aside: str = "",
        code: str = "",
    ) -> None:
        """`aside` names a tree that is not the work itself, and on which a failure may be what is wanted."""
        self._space, self._item, self._worktree, self._task, self._aside = space, item, worktree, task, aside
        self._say, self._cache = space.say, ResultCache(item)
        self._parent, self._tree = worktree.head(), tree
        self._code = code or item.code(self._tree)
        self._numbers = itertools.count(1)
        self._ran: list[str] = []
        self._asked: list[str] = []
        self.outcomes: dict[str, Outcomes | None] = {}

    def check(self, command: str, weigh: Weigh) -> CheckResult:
        project = self._item.project_checks
        earlier = project[: project.index(command)] if command in project else None
        known, asked = self.recall(command), self._asked[:]
        self._asked.append(command)
        if known and (earlier is None or list(known.after) == earlier):
            is_ahead = (self._code, command) in self._space.checked_ahead
            if (result := weigh(known)).holds or (is_ahead and not _could_be_flaky(result)):
                self.outcomes[command] = known.outcomes
                return self._tell(replace(result, reused=not is_ahead))
        if earlier is not None:
            self.start_from(earlier)
        result = weigh(self.observe(command))
        if not result.holds and earlier is None and self._ran[:-1] != asked:
            # It may need what an earlier check would have built.
            self.start_from(asked)
            result = weigh(self.observe(command))
        if not result.holds and _could_be_flaky(result):
            self._say(Progress("info", f"`{command}` runs again, to tell a flaky case from a broken one", self._task))
            self.start_from(self._ran[:-1])
            result = weigh(self.observe(command))
        return self._tell(result)

    def start_from(self, commands: list[str]) -> None:
        """Leave the worktree as these commands, and no others, leave a clean one."""
        if self._ran != commands[: len(self._ran)]:
            self._worktree.reset(self._parent, self._tree)
            self._worktree.provide()
            self._ran = []
        for command in commands[len(self._ran) :]:
            self.observe(command)

    def in_turn(self, commands: list[str]) -> list[Observation]:
        """Pass or fail, what is known is not found out again. A case that fails gets a second try."""
        known = [
            seen for n, each in enumerate(commands) if (seen := self.recall(each)) and [*seen.after] == commands[:n]
        ]
        if len(known) == len(commands):
            return known
        self._say(Progress("info", f"running {count(len(commands), 'project check')} {self._aside}", self._task))
        first = list(map(self.observe, commands))
        if not any(has_failed_cases(seen.result) for seen in first):
            return first
        self._say(Progress("info", f"once more {self._aside}, to tell a failure from a flaky case", self._task))
        self.start_from([])
        both = [failed_twice(seen, self.observe(command)) for command, seen in zip(commands, first, strict=True)]
        for seen in both if not self._space.launcher.stopped else ():
            self._cache.keep(seen)
        return both

    def recall(self, command: str) -> Observation | None:
        known = self._cache.recall(self._code, command)
        return known if known and known.result.sandboxed == bool(self._space.launcher.sandbox) else None

    def observe(self, command: str, seconds: float | None = None) -> Observation:
        item, launcher, folder = self._item, self._space.launcher, self._worktree.folder
        name = "-".join(filter(None, [*self._aside.split(), "check", str(next(self._numbers))]))
        transcript = item.transcript(self._task or item.state.phase, f"{name}.txt")
        self._say(Activity(self._task, self._aside or "checks", command))
        result, outcomes, _ = run_check(
            launcher.within(seconds or launcher.timeout),
            command,
            folder,
            self._code,
            transcript,
            item.project.settings.junit,
            past_failures=command in item.project_checks,
        )
        self._say(Activity(self._task, "landing" if self._task else ""))
        result = without_floor(result) if command in item.falsifiers else result
        if result.exit_code and not launcher.stopped:
            self._rule_out_faults(result)
        seen = Observation(unless_edited(result, self._worktree, self._tree, self._parent), outcomes, tuple(self._ran))
        self._ran.append(command)
        self.outcomes[command] = outcomes
        if (earlier := self.recall(command)) and earlier.after == seen.after:
            seen = with_flaky(seen, earlier.result)
        if not launcher.stopped:
            self._cache.keep(seen)
        return seen

    def _rule_out_faults(self, result: CheckResult) -> None:
        """What has cases that pass on the base is an old failure, whatever its cause, and is excused as one."""
        item, command, known = self._item, result.command, KnownFailures(self._item.state)
        if self._aside == ON_THE_BASE and not self._space.options.accept_baseline:
            # No task has run yet, so any file that it misses is the machine's.
            needs, is_open = result.output, not (result.cases and result.cases.passed)
        else:
            # What a later part of the command reads may be a file that an earlier part should have built.
            needs = command if result.exit_code == NOT_FOUND else re.split(r"&&|[;|\n]", command)[0]
            is_open = not self._aside and not known.excuse(result)
        if is_open:
            rule_out_setup(
                item.project, self._parent, self._worktree.folder, f"the check `{command}`", needs, result.output
            )
            rule_out_machine(item.project, self._worktree, self._tree, result)
        if is_open and not self._aside and any(path in result.output for path in item.own_paths):
            self._rule_out_own_files(result)

    def _rule_out_own_files(self, result: CheckResult) -> None:
        item, repo = self._item, self._item.project.repo
        with self._space.pool.lease(self._parent, tree=self._tree, bare=True) as worktree:
            worktree.unstage(own_change(item).start, item.own_paths)
            without = repo.scratch_commit(worktree.tree(), self._parent)
        with checking(
            self._space, item, without, self._task, aside="without phasegate's files", code=without
        ) as runner:
            runner.start_from(self._ran)
            if not runner.observe(result.command).result.passed:
                return
        ours = listing([path for path in item.own_paths if path in result.output])
        message = f"`{result.command}` fails only on {ours}, which no agent may change:\n{result.output}"
        hint = (
            f"Have that tool ignore {ours}, or mend the plan, and commit that. Then run again. Finished work is kept."
        )
        raise Paused("own-files", message, hint=hint)

    def _tell(self, result: CheckResult) -> CheckResult:
        if self._aside or result.holds:
            self._say(Progress("info", described(result, self._aside), self._task))
        else:
            self._say(Progress("bad", described(result), self._task, result.output))
        if result.cases and result.cases.flaky and not result.reused:
            self._say(Progress("warn", f"flaky: {listing(result.cases.flaky)}", self._task))
        return result


@contextmanager
def checking(
    space: Workspace, item: Item, commit: str, task: str = "", *, aside: str = "", code: str = ""
) -> Iterator[CheckRunner]:
    with space.pool.lease(commit) as worktree:
        yield CheckRunner(space, item, worktree, commit, task, aside=aside, code=code)


def unless_edited(result: CheckResult, worktree: Worktree, tree: str, parent: str) -> CheckResult:
    """A check that edits the code has not passed, and its edits are undone."""
    if not (changed := worktree.differs_from(tree)):
        return result
    worktree.restore(tree, parent)
    return replace(result, fault=f"changed tracked files ({listing(changed, 4)}), so it has not passed")


def with_flaky(seen: Observation, earlier: CheckResult) -> Observation:
    """Names the cases that failed on the same tree before, and pass now."""
    if not (seen.outcomes and seen.result.cases and earlier.cases):
        return seen
    failed = (*earlier.cases.flaky, *earlier.cases.failing)
    cases = replace(seen.result.cases, flaky=tuple(case for case in failed if seen.outcomes.get(case) == "passed"))
    return seen._replace(result=replace(seen.result, cases=cases))


def described(result: CheckResult, aside: str = "") -> str:
    cases = [str(result.cases)] if result.cases and not result.is_hollow else []
    cases += ["in the sandbox"] * result.sandboxed
    facts = "; ".join([*cases, "reused: the code is the same" if result.reused else f"{result.seconds:.1f} s"])
    return f"{aside}: " * bool(aside) + f"`{result.command}` {result.outcome} ({facts})"


def _could_be_flaky(result: CheckResult) -> bool:
    """Whether all that newly fails has passed before. A new case gets no second chance."""
    diff = result.cases.diff if result.cases else None
    return bool(diff and diff.newly_failing and set(diff.newly_failing).isdisjoint(diff.added))


class ResultCache:
    """The results of an item's checks on this machine, by the code and the command. Losing them costs time."""

    def __init__(self, item: Item) -> None:
        self._folder = item.project.local / "results" / item.state.key

    def recall(self, code: str, command: str) -> Observation | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._file(code, command).read_bytes(), type=Observation)
        return None

    def keep(self, seen: Observation) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._file(seen.result.code, seen.result.command).write_bytes(msgspec.json.encode(seen))

    def forget(self, results: Iterable[CheckResult]) -> None:
        for result in results:
            self._file(result.code, result.command).unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, code: str, command: str) -> Path:
        return self._folder / sha256(os.fsencode(f"{code} {command}"))[:32]
