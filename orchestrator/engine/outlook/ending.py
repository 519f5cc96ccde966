"""How a run ended: why it stopped, and what to do next."""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.engine.item import Item
from orchestrator.engine.options import Options
from orchestrator.engine.outlook.status import Status, status_of
from orchestrator.text import count, listing


class Ending(Struct):
    result: Literal["done", "failed", "waiting"]
    status: Status


def ending_of(item: Item, options: Options, false_ticks: Collection[str] = ()) -> Ending:
    status = status_of(item)
    if status.standing == "complete" or options.task in item.board.settled:
        return Ending("done", status)
    if item.phase.do != "tasks" or status.standing == "waiting":
        return Ending("waiting", status)
    if options.task in item.state.blocked and item.state.blocked[options.task or ""].cause != "question":
        retry = item.command("retry", options.task or "")
        return Ending("failed", replace(status, reason=f"task {options.task} cannot land", next=retry))
    if status.standing == "blocked":
        return Ending("failed", status)
    again = f"phasegate run {item.target} --no-agent"
    if unmet := sorted(set(false_ticks) - item.board.settled):
        who, its = (f"task {unmet[0]} is", "its") if len(unmet) == 1 else (f"tasks {listing(unmet)} are", "their")
        reason = f"{who} ticked, but {its} checks fail or {its} work is missing; commit that work"
        return Ending("failed", replace(status, reason=reason, next=again))
    if ready := item.board.ready():
        reason = f"{count(len(ready), 'task')} can start: take one yourself, or give the run an agent"
        start = item.command("start", ready[0].id)
        return Ending("waiting", replace(status, standing="waiting", reason=reason, next=start))
    return Ending("waiting", status)
