"""Runs checks on the exact tree that a worktree holds, and none that has already held on it.

A project check counts only where the project checks before it, and nothing else, have run since the worktree was clean.

The results that an item's checks have had on this machine, by the code and the command. Losing them costs time.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec
from msgspec.structs import replace

from orchestrator.engine.context import Run
from orchestrator.items.workspace import rule_out_setup
from orchestrator.journal.evidence import CheckResult
from orchestrator.process.launcher import NOT_FOUND, Launcher
from orchestrator.progress import Activity, Progress
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.runners.cases import Observation, Outcomes
from orchestrator.runners.running import run_check
from orchestrator.text import listing

Weigh = Callable[[Observation], CheckResult]
"""Adds to a result what the tree alone cannot tell: how it differs from before, and any excuse."""


def as_it_is(seen: Observation) -> CheckResult:
    return seen.result


class TreeChecks:
    def __init__(
        self,
        run: Run,
        worktree: Worktree,
        tree: str,
        task: str = "",
        *,
        aside: str = "",
        launcher: Launcher | None = None,
        code: str = "",
    ) -> None:
        """`aside` names a tree that is not the work itself, and on which a failure may be what is wanted."""
        self._run, self._worktree, self._tree, self._task, self._aside = run, worktree, tree, task, aside
        self._code = code or run.item.code(tree)
        self._launcher = launcher or run.launcher
        self._numbers = count(1)
        self._parent = worktree.head()
        self._ran: list[str] = []
        self._asked: list[str] = []
        self.outcomes: dict[str, Outcomes | None] = {}

    def check(self, command: str, weigh: Weigh = as_it_is) -> CheckResult:
        project = self._run.item.project_checks
        earlier = project[: project.index(command)] if command in project else None
        known, asked = self.recall(command), self._asked[:]
        self._asked.append(command)
        if known and (earlier is None or list(known.after) == earlier) and (result := weigh(known)).holds:
            self.outcomes[command] = known.outcomes
            return self._say(replace(result, reused=True))
        if earlier is not None:
            self.start_from(earlier)
        result = weigh(self.observe(command))
        if not result.holds and earlier is None and self._ran[:-1] != asked:
            # It may need what an earlier check would have built.
            self.start_from(asked)
            result = weigh(self.observe(command))
        if not result.holds and _could_be_flaky(result):
            self._run.say(
                Progress("info", f"`{command}` runs again, to tell a flaky case from a broken one", self._task)
            )
            self.start_from(self._ran[:-1])
            result = weigh(self.observe(command))
        return self._say(result)

    def start_from(self, commands: list[str]) -> None:
        """Leave the worktree as these commands, and no others, leave a clean one."""
        if self._ran != commands[: len(self._ran)]:
            self._worktree.reset(self._parent, self._tree)
            self._worktree.provide()
            self._ran = []
        for command in commands[len(self._ran) :]:
            self.observe(command)

    def recall(self, command: str) -> Observation | None:
        return self._run.memory.recall(self._code, command)

    def observe(self, command: str) -> Observation:
        run, worktree = self._run, self._worktree
        name = "-".join(filter(None, [*self._aside.split(), "check", str(next(self._numbers))]))
        transcript = run.transcript(self._task or run.item.state.phase, f"{name}.txt")
        run.say(Activity(self._task, self._aside or "checks", command))
        junit = run.item.project.settings.junit
        is_shared = command in run.item.project_checks
        result, outcomes, _ = run_check(
            self._launcher, command, worktree.folder, self._code, transcript, junit, past_failures=is_shared
        )
        after, self.outcomes[command] = tuple(self._ran), outcomes
        self._ran.append(command)
        run.say(Activity(self._task, "landing" if self._task else ""))
        if result.exit_code and not self._aside:
            # What a later part of the command reads may be a file that an earlier part should have built.
            needs = command if result.exit_code == NOT_FOUND else re.split(r"&&|[;|\n]", command)[0]
            rule_out_setup(run.item, worktree.folder, f"the check `{command}`", needs, result.output)
        if changed := worktree.differs_from(self._tree):
            result = replace(result, fault=f"changed tracked files ({listing(changed, 4)}), so it has not passed")
            worktree.restore(self._tree, run.item.tip)
        earlier = self.recall(command)
        if outcomes and result.cases and earlier and earlier.after == after and (was := earlier.result.cases):
            flaky = tuple(case for case in (*was.flaky, *was.failing) if outcomes.get(case) == "passed")
            result = replace(result, cases=replace(result.cases, flaky=flaky))
        seen = Observation(result, outcomes, after)
        if not run.launcher.stopped:
            run.memory.keep(seen)
        return seen

    def _say(self, result: CheckResult) -> CheckResult:
        cases = [str(result.cases)] if result.cases and not result.is_hollow else []
        facts = "; ".join([*cases, "reused: the code is the same" if result.reused else f"{result.seconds:.1f} s"])
        text = f"`{result.command}` {result.outcome} ({facts})"
        if self._aside:
            self._run.say(Progress("info", f"{self._aside}: {text}", self._task))
        elif result.holds:
            self._run.say(Progress("info", text, self._task))
        else:
            self._run.say(Progress("bad", text, self._task, result.output))
        if result.cases and result.cases.flaky and not result.reused:
            self._run.say(Progress("warn", f"flaky: {listing(result.cases.flaky)}", self._task))
        return result


def _could_be_flaky(result: CheckResult) -> bool:
    """Whether all that newly fails has passed before. A new case gets no second chance."""
    diff = result.cases.diff if result.cases else None
    return bool(diff and diff.newly_failing and set(diff.newly_failing).isdisjoint(diff.added))


class ResultCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def recall(self, code: str, command: str) -> Observation | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._file(code, command).read_bytes(), type=Observation)
        return None

    def keep(self, seen: Observation) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._file(seen.result.code, seen.result.command).write_bytes(msgspec.json.encode(seen))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, code: str, command: str) -> Path:
        return self._folder / hashlib.sha256(os.fsencode(f"{code} {command}")).hexdigest()[:32]
