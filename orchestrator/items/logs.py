"""The execution log and the completion log. Both are rendered from the journal, and read by nothing."""

import posixpath
from collections import Counter
from collections.abc import Mapping
from urllib.parse import quote

from orchestrator.items.item import Item
from orchestrator.items.task_rows import task_rows
from orchestrator.journal.evidence import CheckResult, total
from orchestrator.journal.log_rows import log_entries, pull_rows, rounds, transitions
from orchestrator.journal.records import Noted
from orchestrator.plan.ids import read_ref
from orchestrator.render.graph import fits, task_graph
from orchestrator.render.markdown import Markdown, escape

EXECUTION_LOG = "EXECUTION_LOG.md"
COMPLETE_LOG = "complete.log"

_ATTRIBUTES = b"""\
# phasegate's bookkeeping: folded in a diff, and merged by keeping the lines of both sides.
**/journal/*.json* linguist-generated -filter
**/journal/*.jsonl merge=union
EXECUTION_LOG.md linguist-generated merge=union
*_[0-9]*.log linguist-generated
/INDEX.md linguist-generated
/.gitattributes linguist-generated
"""


def attributes_for(item: Item) -> dict[str, bytes]:
    """The work folder's `.gitattributes`, unless it has our rules. One that was edited keeps what it says."""
    present = item.read(path := f"{item.project.work}/.gitattributes") or b""
    return {} if b"**/journal/*.jsonl" in present else {path: b"\n".join(filter(None, [present.rstrip(), _ATTRIBUTES]))}


def execution_log(item: Item, commits: Mapping[str, str]) -> bytes:
    tasks = task_rows(item, commits)
    notes = item.state.events(Noted)
    graph = task_graph(list(item.board.tasks.values()), {row.id: row.state for row in tasks})
    return item.project.templates.document(
        EXECUTION_LOG,
        **common(item),
        tasks=tasks,
        counts=Counter(row.state for row in tasks),
        graph=graph if fits(graph) else "",
        transitions=transitions(item.state),
        rounds=rounds(item.state),
        pulls=pull_rows(item.state),
        questions=[note for note in notes if note.kind == "question"],
        decisions=[note for note in notes if note.kind == "decision"],
        entries=list(log_entries(item.state, item.board, commits)),
    )


def complete_log(item: Item, commits: Mapping[str, str]) -> bytes:
    return item.project.templates.document(
        COMPLETE_LOG,
        **common(item),
        tasks=task_rows(item, commits),
        completed=item.state.records[-1].at,
        code=item.code(),
        files=item.state.completed.files if item.state.completed else (),
        checks=final_results(item),
        project_checks=item.project_checks,
        rounds=rounds(item.state),
        deferred=item.state.deferred,
        cleared=item.state.cleared,
    )


def final_results(item: Item) -> list[CheckResult]:
    """The checks that have run on the whole of the code as it is now."""
    code = item.code()
    return [check for checked in item.state.checked.values() if checked.code == code for check in checked.checks]


def common(item: Item) -> dict[str, object]:
    """What every document about an item can say."""
    front = item.plan.front
    ref = read_ref(front.ref)
    return {
        "item": item.id,
        "tag": front.tag,
        "roadmap": front.roadmap,
        "ref": ref and (Markdown(f"[{escape(ref.name)}]({ref.link})") if ref.link else ref.name),
        "title": item.plan.title,
        "goal": item.plan.goal,
        "plan": item.plan_path,
        "plan_link": Markdown(quote(posixpath.relpath(item.plan_path, item.folder))),
        "branch": item.branch,
        "workflow": item.workflow.name,
        "phase": item.state.phase,
        "round": item.state.round,
        "mutants": [result for checked in item.state.checked.values() for result in checked.mutants],
        "spending": total(item.state.spent.values()),
        "flags": item.state.flags,
    }
