"""Every tick has a record, in the commit and in what is saved on top of it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from orchestrator.engine.audit.report import Violation, first_difference
from orchestrator.engine.audit.tampering import says_the_same
from orchestrator.engine.item import Item
from orchestrator.errors import InputError
from orchestrator.journal.codec import is_record
from orchestrator.repo.checkout.uncommitted import contents


def false_ticks(item: Item) -> Iterator[Violation]:
    for task in item.plan.tasks:
        if task.done and task.id not in item.state.landed and task.id not in item.board.unproved:
            line = item.plan_data.count(b"\n", 0, task.boxes[0]) + 1 if task.boxes else task.line
            hint = f"Untick it, or have it checked: phasegate run {item.target} --no-agent"
            if item.state.completed or task.id in item.state.skipped:
                hint = "Untick it."
            message = f"task {task.id} is ticked, and no record shows that it was done"
            yield Violation("tick", item.plan_path, line, message, hint, item.id)


def in_saved_edits(item: Item, paths: Sequence[str]) -> Iterator[Violation]:
    """`paths` are those of the item's files that differ in the checkout."""
    saved = contents(item.project.repo, paths)
    if item.plan_path in saved:
        # A plan that is half typed makes no claim.
        with suppress(InputError):
            committed = {violation.message for violation in false_ticks(item)}
            edited = item.with_plan(saved[item.plan_path])
            yield from (violation for violation in false_ticks(edited) if violation.message not in committed)
    for path in filter(is_record, paths):
        if (old := item.read(path)) is not None and not says_the_same(old, new := saved.get(path)):
            message = f"this record was {'removed' if new is None else 'edited'} in the checkout"
            hint = f"git restore --source=HEAD --staged --worktree -- {path}"
            yield Violation("history", path, first_difference(old, new), message, hint, item.id)
