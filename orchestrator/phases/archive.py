"""The `archive` phase: `complete.log` and the move, in one commit."""

import re
import time
from dataclasses import replace
from itertools import chain, count
from pathlib import PurePosixPath

from msgspec.structs import replace as replace_fields

from orchestrator.checks.known_failures import KnownFailures
from orchestrator.checks.runner import TreeChecks
from orchestrator.engine.context import Run
from orchestrator.errors import Failed
from orchestrator.items.change import own_change
from orchestrator.items.item import Item
from orchestrator.items.logs import COMPLETE_LOG, complete_log
from orchestrator.items.target import OWN_NAME, stays_in_place
from orchestrator.items.transaction import Edits
from orchestrator.journal.records import Completed

_RELATIVE_LINK = re.compile(rb"\](?:\(|: )(?!\w+:|[#/])")


def advance(run: Run) -> None:
    item, ledger = run.item, run.ledger
    inside, name = item.plan_path.startswith(f"{item.folder}/"), item.name_of(item.plan_path)
    done = replace(item.after(Completed(item.code(), name, own_change(item).files)), folder=_free_folder(item))
    files: dict[str, bytes | None] = {f"{done.folder}/{COMPLETE_LOG}": complete_log(done, ledger.commits)}
    if not stays_in_place(item.plan_path) and not (inside or run.options.keep_plan):
        files[item.plan_path] = None
    commit = ledger.prepare_chore("complete and archive", done, Edits(files, moves={item.folder: done.folder}))
    moves = inside or item.plan_path in files
    if item.project_checks and (_RELATIVE_LINK.search(item.plan_data) or (moves and _is_named(item))):
        _require_checks_hold(run, commit, can_stay=item.plan_path in files)
    ledger.publish(done, commit)


def _is_named(item: Item) -> bool:
    """Whether the code or a check names what moves."""
    plan = PurePosixPath(item.plan_path)
    names = {
        item.id,
        item.id if plan.name == OWN_NAME else plan.stem,
        *([str(plan.parent)] if plan.parent.name else []),
    }
    patterns = [word for name in names for word in ("-e", name)]
    others = (f":(exclude,literal){path}" for path in item.own_paths)
    in_checks = any(name in command for name in names for command in item.project_checks)
    return in_checks or not item.project.repo.git.ask("grep", "-qIFw", *patterns, item.tip, "--", *others).code


def _require_checks_hold(run: Run, commit: str, *, can_stay: bool) -> None:
    """Results are kept by the code alone, which is the same, so none is used again here."""
    item, allowance = run.item, KnownFailures(run.item.state)
    with run.ledger.pool.lease(commit) as worktree:
        bench = TreeChecks(run, worktree, commit, aside="once archived", code=item.project.repo.tree_of(commit))
        results = [
            bench.check(command, lambda seen: replace_fields(seen.result, excuse=allowance.excuse(seen.result)))
            for command in item.project_checks
        ]
    if failed := next((result for result in results if not result.holds), None):
        message = f"`{failed.command}` {failed.outcome} once {item.plan_path} is moved to the archive"
        hint = f"To leave the plan where it is: phasegate run {item.target} --keep-plan"
        if not can_stay:
            hint = f"Have the check leave out {item.project.work}/, commit that, then: phasegate run {item.target}"
        raise Failed("archive-breaks-check", f"{message}:\n{failed.output}".rstrip(), hint=hint)


def why_stale(item: Item, phase: str) -> None:
    """No phase comes after this one."""


def _free_folder(item: Item) -> str:
    folder = f"{item.project.archive}/{time.strftime('%Y/%m', time.gmtime())}/{item.id}"
    candidates = chain([folder], (f"{folder}-{number}" for number in count(2)))
    return next(path for path in candidates if not item.project.repo.objects.id(f"{item.tip}:{path}"))
