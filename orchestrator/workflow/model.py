"""A workflow as its YAML spells it, and as the journal pins it."""

from typing import Literal

from msgspec import Struct

Kind = Literal["tasks", "checks", "archive"]

OUTCOMES: dict[Kind, tuple[str, ...]] = {
    "tasks": ("pass",),
    "checks": ("pass", "fail"),
    "archive": (),
}


class Phase(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    do: Kind
    next: dict[str, str] = {}


class Workflow(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    start: str
    phases: dict[str, Phase]

    def path(self, start: str | None = None) -> list[str]:
        """The phases that an item goes through when everything passes."""
        names: list[str] = []
        name: str | None = start or self.start
        while name and name not in names:
            names.append(name)
            name = self.phases[name].next.get("pass")
        return names

    def before(self, phase: str) -> list[str]:
        """The phases whose evidence must still hold while the item is in `phase`."""
        path = self.path()
        return path[: path.index(phase)] if phase in path else []
