"""Whether it is an item's turn."""

from orchestrator.engine.item import Item
from orchestrator.engine.items.catalog import Place
from orchestrator.engine.items.planfile import PlanFile
from orchestrator.engine.items.roster import Entry, Roster
from orchestrator.engine.outlook.standing import standing_now
from orchestrator.errors import Waiting
from orchestrator.text import listing


def require_turn(roster: Roster, found: Item | PlanFile) -> list[Place]:
    """The items that this one builds on, once all of them are complete."""
    entry = roster.entry(found)
    if wait := wait_of(roster, entry):
        raise Waiting("item-waits", f"{entry.id} {wait[0]}", hint=wait[1])
    return [other.place for other in roster.before(entry) if other.place]


def awaited(roster: Roster, entry: Entry) -> list[str]:
    return [other.id for other in roster.before(entry) if not other.is_complete]


def wait_of(roster: Roster, entry: Entry) -> tuple[str, str] | None:
    """What an item waits for, and the command that moves on the first item in its way."""
    if (first := roster.leading_to(entry)[0]) == entry:
        return None
    found = roster.open(first)
    command = first.command("run") if isinstance(found, PlanFile) else standing_now(found)[2]
    return f"waits for {listing(awaited(roster, entry))}", command
