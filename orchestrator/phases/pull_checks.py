"""Sends an item back to its tasks when a check on its pull request has failed."""

from orchestrator.errors import InputError, Paused
from orchestrator.items.transaction import Transaction
from orchestrator.phases.reopening import brought_back
from orchestrator.process.environment import github_token
from orchestrator.progress import Progress
from orchestrator.review.pull_checks import failed_runs
from orchestrator.review.pull_verdict import PullLink
from orchestrator.tasks.scheduler import fix_runs
from orchestrator.text import listing


def take_up_failed_runs(tx: Transaction) -> None:
    """Unfinished work is expected to fail, so this waits until no task is open and no finding is owed."""
    item, state = tx.item, tx.item.state
    if not (state.pull and state.pull.state == "open" and github_token()) or item.board.open() or state.owed:
        return
    if item.phase.do != "tasks" and not item.workflow.before(state.phase, "tasks"):
        return
    try:
        runs = failed_runs(PullLink(item.project, tx.space.options.remote, tx.say), item)
    except (Paused, InputError) as trouble:
        hint = "To have their failures fixed, give the token read access to checks, commit statuses and actions."
        tx.say(Progress("warn", f"the pull request's checks were not read: {trouble.message}", output=hint))
        return
    if not runs:
        return
    tx.say(Progress("bad", f"{listing([run.name for run in runs])} failed on pull request {state.pull.number}"))

    def step() -> None:
        if tx.item.state.completed:
            # No person has asked for another round, so a verdict stands unless the fix changes what it covers.
            tx.commit("reopen", *brought_back(tx.item, None, synced=True))
        # Another clone may have been first.
        if tx.item.state.fixes.keys() == state.fixes.keys():
            fix_runs(tx, runs)
            tx.save()

    tx.retry(step)
