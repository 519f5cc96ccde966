"""A workflow as its YAML spells it, and as the journal pins it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Kind = Literal["document", "tasks", "checks", "review", "archive"]

OUTCOMES: dict[Kind, tuple[str, ...]] = {
    "document": ("pass",),
    "tasks": ("pass",),
    "checks": ("pass", "fail"),
    "review": ("pass", "warn", "fail"),
    "archive": (),
}

STALE = "stale"
"""The outcome of going back to a phase whose evidence no longer holds."""

PULL_REQUEST = "pull-request"
PLAN_FILE = "PLAN.md"
"""As a document phase's `file`, this means the item's plan, wherever that is."""


class Phase(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    do: Kind
    next: dict[str, str] = {}
    by: tuple[Literal["agent", "human", "pull-request"], ...] = ()
    """Who reviews. A document with nobody named is not reviewed."""
    optional: bool = False
    """A review that the item passes by, unless a person is needed."""
    file: str = ""
    template: str = ""
    sections: tuple[str, ...] = ()
    until: Literal["merged"] | None = None
    """An archived item is not complete until its base branch has it."""

    @property
    def names_person(self) -> bool:
        return "human" in self.by or PULL_REQUEST in self.by


class Workflow(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    start: str
    phases: dict[str, Phase]
    tier: Annotated[int, Meta(ge=1, le=5)] | None = None

    @property
    def default_tier(self) -> int:
        """Unless the workflow says, a review that names a person gets one."""
        reviews = [phase for phase in self.phases.values() if phase.do == "review" and not phase.optional]
        return self.tier or (3 if any(phase.names_person for phase in reviews) else 2)

    @property
    def writes_plan(self) -> bool:
        return any(phase.file == PLAN_FILE for phase in self.phases.values())

    @property
    def pull_gates(self) -> list[str]:
        return [name for name in self.path() if PULL_REQUEST in self.phases[name].by]

    def path(self, start: str | None = None) -> list[str]:
        """The phases that an item goes through when everything passes."""
        names: list[str] = []
        name: str | None = start or self.start
        while name and name not in names:
            names.append(name)
            name = self.phases[name].next.get("pass")
        return names

    def before(self, phase: str, *kinds: Kind) -> list[str]:
        """The phases, of any kind or of these, whose evidence must still hold while the item is in `phase`."""
        path = self.path()
        earlier = path[: path.index(phase)] if phase in path else []
        return [name for name in earlier if not kinds or self.phases[name].do in kinds]
