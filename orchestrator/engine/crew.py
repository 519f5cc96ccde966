"""Which agents work on an item. They come from the command line or the settings, never from a plan or a record."""

from typing import NamedTuple

from orchestrator.agents.command import CommandAgent
from orchestrator.agents.model import Agent
from orchestrator.engine.item import Item
from orchestrator.engine.options import UNNAMED_CRITIC, Options
from orchestrator.errors import InputError, suggest
from orchestrator.journal.records import SELF
from orchestrator.settings import FILE, Settings


class Crew(NamedTuple):
    implementer: Agent | None
    reviewers: dict[str, Agent | None]
    """In the order in which they review. None for one that the settings ask for, and that this run cannot call."""
    fallbacks: list[Agent]


def require_known_agents(settings: Settings, options: Options) -> None:
    for name in filter(None, [options.agent, *options.reviewers]):
        if name not in settings.agents:
            hint = suggest(name, settings.agents) if settings.agents else f"Define it under `agents:` in {FILE}."
            raise InputError("unknown-agent", f"there is no agent {name!r}", hint=hint)


def crew_for(item: Item, options: Options) -> Crew:
    settings, started = item.project.settings, item.state.started
    require_known_agents(settings, options)
    route = settings.route(started.lane, started.grade)
    implementer: Agent | None = None
    if not options.no_agent:
        given = options.agent_command
        implementer = CommandAgent(given) if given else _named(settings, options.agent or route.agent)
    names = options.critics or item.state.rules.reviewers or route.critics
    critics = {name: None if options.no_agent and not options.critics else _named(settings, name) for name in names}
    if options.reviewer_command:
        critics[UNNAMED_CRITIC] = CommandAgent(options.reviewer_command, UNNAMED_CRITIC)
    reviewers = {SELF: implementer, **critics} if settings.review.self_review and implementer else critics
    return Crew(implementer, reviewers, list(filter(None, (_named(settings, name) for name in settings.fallback))))


def _named(settings: Settings, name: str) -> Agent | None:
    command = settings.command_of(name)
    return CommandAgent(command, name) if command else None
