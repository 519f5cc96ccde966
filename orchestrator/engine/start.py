"""Gets an item onto its branch: a new one with its first commit, or a started one where it left off."""

from orchestrator.engine.item import Item
from orchestrator.engine.items.planfile import PlanFile
from orchestrator.engine.ledger import Edits, Ledger
from orchestrator.engine.progress import Listener, Progress
from orchestrator.errors import Paused
from orchestrator.repo.publish import BranchMoved
from orchestrator.text import count, one_line


def start(item: Item, file: PlanFile, say: Listener) -> Ledger:
    ledger, started = Ledger(item), item.state.started
    in_place = started.plan == started.source
    left = item.project.repo.branch()
    if left != item.branch:
        item.project.repo.git.run("switch", "--quiet", "--no-guess", item.branch)
        say(Progress("info", f"switched to the new branch {item.branch}, so that {left} stays as it is"))
    try:
        ledger.commit("start", item, Edits(handed={started.plan: file.data} if in_place else {}))
    except BranchMoved:
        message = f"branch {item.branch} moved while {item.id} was starting"
        raise Paused("branch-moved", message, hint="Run the same command again.") from None
    say(Progress("info", f"started {item.id}: {count(len(item.plan.tasks), 'task')}, {item.workflow.name} workflow"))
    if not in_place:
        say(
            Progress(
                "info",
                f"git does not track {file.path}, so the item has a copy: edit {started.plan} from now on",
            )
        )
    return ledger


def resume(item: Item, say: Listener) -> Ledger:
    ledger, repo = Ledger(item), item.project.repo
    if not ledger.publisher.is_checked_out(item.branch):
        result = repo.git.try_run("switch", "--no-overwrite-ignore", "--no-guess", item.branch, options=())
        if repo.branch() == item.branch:
            item.project.read_settings()
            say(Progress("info", f"switched to branch {item.branch}, where {item.id} was started"))
        else:
            text = f"your checkout stays as it is, and work lands on {item.branch}, from the plan that it has"
            say(Progress("warn", text, output=one_line(result.err)))
    return ledger
