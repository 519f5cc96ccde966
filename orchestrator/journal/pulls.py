"""An item's pull requests, as the execution log lists them."""

from msgspec import Struct

from orchestrator.journal import records
from orchestrator.journal.state import State


class PullRow(Struct):
    number: int
    url: str
    base: str = ""
    status: str = ""
    scope: list[str] = []
    """The tasks that it carries."""


def pull_rows(state: State) -> list[PullRow]:
    if not state.pull:
        return []
    rows: dict[int, PullRow] = {}
    states: dict[int, str] = {}
    unmerged: list[str] = []
    for event in (state.renumbered(record.event) for record in state.records):
        if isinstance(event, records.Landed):
            unmerged = list(dict.fromkeys([*unmerged, event.task]))
            for row in (row for row in rows.values() if states[row.number] == "open"):
                row.scope, row.status = unmerged, "open"
        elif isinstance(event, records.Pulled):
            row = rows.setdefault(event.number, PullRow(event.number, event.url, scope=unmerged))
            if states.get(event.number) != event.state:
                row.status = states[event.number] = event.state
            row.base = event.base
            unmerged = [task for task in unmerged if event.state != "merged" or task not in row.scope]
        elif isinstance(event, records.Decided) and states.get(event.pull) == "open":
            rows[event.pull].status = "approved" if event.verdict == "PASS" else "changes requested"
    return list(rows.values())
