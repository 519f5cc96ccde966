"""Where an item stands, why, and the one command that moves it on."""

from collections.abc import Collection
from typing import Literal

from orchestrator.engine.claims import claims_on
from orchestrator.engine.item import Item
from orchestrator.engine.presence import is_cut_off, running_tasks
from orchestrator.text import count, listing

Standing = Literal["not-started", "ready", "running", "blocked", "waiting", "complete"]


def standing_now(item: Item) -> tuple[Standing, str, str]:
    return standing_of(item, running_tasks(item))


def standing_of(item: Item, running: Collection[str] | None) -> tuple[Standing, str, str]:
    run = f"phasegate run {item.target}"
    if running is None and is_cut_off(item):
        return "ready", "a landing was cut off, so your checkout is behind its branch", run
    if item.state.completed:
        return _of_archived(item, run)
    if not item.is_started:
        return "not-started", "the plan has not been run", run
    if running is not None:
        return "running", "a run is working on it", f"phasegate log {item.target}"
    if item.phase.do == "document" or (item.phase.do == "review" and not item.board.open()):
        from orchestrator.engine.reviews.awaiting import awaited

        needs_person, reason, command = awaited(item)
        return "waiting" if needs_person else "ready", reason, command
    return _of_tasks(item, run)


def _of_archived(item: Item, run: str) -> tuple[Standing, str, str]:
    from orchestrator.engine.items.bases import has_arrived, is_due

    pull, archived = item.state.pull, f"archived in {item.folder}"
    if (pull or item.phase.until) and has_arrived(item):
        return "complete", f"merged, and {archived}", f"phasegate log {item.target}"
    if item.phase.until and pull and pull.state == "open":
        return "waiting", f"only the merge of {pull.url} remains", run
    if item.phase.until:
        return "waiting", "only the merge remains", f"phasegate pr {item.target}"
    return "complete", archived, f"phasegate {'merge' if is_due(item) and not pull else 'log'} {item.target}"


def _of_tasks(item: Item, run: str) -> tuple[Standing, str, str]:
    for claim in claims_on(item).values():
        return "waiting", f"{claim.by} is working on task {claim.task}", item.command("done", claim.task)
    if ready := item.board.ready():
        return "ready", f"{count(len(ready), 'task')} can start", run
    if blocked := [task.id for task in item.board.open() if task.id in item.state.blocked]:
        for task_id in (each for each in blocked if item.state.blocked[each].cause == "question"):
            reason = f"on task {task_id}, {item.state.blocked[task_id].reason}"
            return "waiting", reason, f"{item.command('retry', task_id)} -m ANSWER"
        if item.state.blocked[blocked[0]].cause == "baseline":
            reason = f"task {blocked[0]} leaves a check red that was red before; mend that and retry, or accept it"
            return "blocked", reason, f"{run} --accept-baseline"
        reason = f"task {listing(blocked)} cannot land; `phasegate log {item.target} --task {blocked[0]}` says why"
        return "blocked", reason, item.command("retry", blocked[0])
    return "ready", "every task is done or skipped", run
