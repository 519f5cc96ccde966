"""What a checkout remembers of how an item was run. It is kept in the git folder, which no commit can write to."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from orchestrator.items.claims import lock_file
from orchestrator.items.item import Item
from orchestrator.items.options import Options
from orchestrator.items.project import Project


class _Remembered(Struct, frozen=True, omit_defaults=True):
    stays: bool = False
    sandbox: bool = False
    agent: str | None = None
    agent_command: str | None = None
    reviewers: tuple[str, ...] = ()
    reviewer_command: str | None = None


def remember(item: Item, options: Options) -> None:
    old = new = _read(item)
    if options.switch is not None:
        new = replace(new, stays=not options.switch)
    if options.agent or options.agent_command:
        new = replace(new, agent=options.agent, agent_command=options.agent_command)
    if options.sandbox:
        new = replace(new, sandbox=True)
    if options.critics:
        new = replace(new, reviewers=options.reviewers, reviewer_command=options.reviewer_command)
    if new != old:
        _file(item).parent.mkdir(exist_ok=True)
        # A command may hold a key.
        (draft := _file(item).with_suffix(".tmp")).touch(mode=0o600)
        draft.write_bytes(msgspec.json.encode(new))
        draft.replace(_file(item))


def with_remembered(item: Item, options: Options) -> Options:
    """The agents that an earlier command was given, where this one is given none."""
    if options.no_agent:
        return options
    known, names = asdict(_read(item)), item.project.settings.agent_names
    groups = [] if options.agent or options.agent_command or options.function else [("agent", "agent_command")]
    groups += [] if options.critics else [("reviewers", "reviewer_command")]
    # The settings may have lost an agent since.
    known |= {
        "agent": known["agent"] if known["agent"] in names else None,
        "reviewers": tuple(filter(names.__contains__, known["reviewers"])),
    }
    recalled = {key: known[key] for group in groups for key in group if known[key]}
    return replace(options, recalled=tuple(recalled), **recalled)


def is_sandboxed(item: Item) -> bool:
    return _read(item).sandbox


def switches(project: Project, options: Options, item: Item | None = None) -> bool:
    """Whether the user's checkout follows the item to its branch."""
    if options.switch is not None:
        return options.switch
    return project.settings.switch and not (item and _read(item).stays)


def _read(item: Item) -> _Remembered:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_file(item).read_bytes(), type=_Remembered)
    return _Remembered()


def _file(item: Item) -> Path:
    return lock_file(item).with_name(f"{item.state.key}.json")
