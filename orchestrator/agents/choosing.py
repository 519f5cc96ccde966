"""Which agents work on an item. They come from a command line or the settings, never from a plan or a record."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from orchestrator.agents.client import ClientAgent
from orchestrator.agents.clients import CLIENTS, default_client
from orchestrator.agents.command import CommandAgent, FunctionAgent
from orchestrator.agents.model import AnyAgent
from orchestrator.errors import InputError, Paused, suggest
from orchestrator.items.item import Item
from orchestrator.items.options import UNNAMED_REVIEWER, Options
from orchestrator.items.remembered import with_remembered
from orchestrator.journal.records import SELF
from orchestrator.settings import FILE, Settings
from orchestrator.settings import Agent as Given
from orchestrator.text import one_line

_FLAGS = {
    "agent": "--agent",
    "agent_command": "--agent-cmd",
    "reviewers": "--reviewer",
    "reviewer_command": "--reviewer-cmd",
}


class AgentSet(NamedTuple):
    implementer: AnyAgent | None
    reviewers: dict[str, AnyAgent | None]
    """In the order in which they review. None for one that the settings ask for, and that this run cannot call."""
    fallbacks: list[AnyAgent]

    @property
    def clients(self) -> list[ClientAgent]:
        """Those that may be called."""
        agents = [agent for agent in (self.implementer, *self.reviewers.values()) if agent]
        agents += self.fallbacks if agents else []
        return list({agent.name: agent for agent in agents if isinstance(agent, ClientAgent)}.values())


def require_known_agents(settings: Settings, options: Options) -> None:
    for name in filter(None, [options.agent, *options.reviewers]):
        if name not in settings.agent_names:
            hint = f"{suggest(name, settings.agent_names)} (a command goes in --agent-cmd or --reviewer-cmd)"
            raise InputError("unknown-agent", f"there is no agent {name!r}", hint=hint)


def agents_for(item: Item, options: Options) -> AgentSet:
    """It does not look at what is installed, so a command that calls no agent needs none."""
    settings, started = item.project.settings, item.state.started
    require_known_agents(settings, options)
    route = settings.route(started.lane, started.grade)
    implementer: AnyAgent | None = FunctionAgent(options.function) if options.function else None
    if not options.no_agent and not implementer:
        given, name = options.agent_command, options.agent or route.agent or options.installed_agent
        implementer = CommandAgent("command", Given(given)) if given else _named(settings, name)
    names = options.critics or item.state.rules.reviewers or route.critics
    critics = {name: None if options.no_agent and not options.critics else _named(settings, name) for name in names}
    if options.reviewer_command:
        critics[UNNAMED_REVIEWER] = CommandAgent(UNNAMED_REVIEWER, Given(options.reviewer_command))
    reviewers = {SELF: implementer, **critics} if settings.review.self_review and implementer else critics
    return AgentSet(implementer, reviewers, list(filter(None, (_named(settings, name) for name in settings.fallback))))


def with_installed_agent(item: Item, options: Options) -> Options:
    """Where nothing names an implementer, or has before, the first client that is installed and tested."""
    options = with_remembered(item, options)
    if options.no_agent or agents_for(item, options).implementer:
        return options
    return replace(options, installed_agent=default_client())


def require_installed(agents: AgentSet) -> None:
    for agent in (agent for agent in agents.clients if not agent.is_installed):
        mend = f"Correct agents.{agent.name}.command in {FILE}" if agent.given.command else agent.client.install
        raise Paused("no-agent", why_missing(agent), hint=mend)


def why_missing(agent: ClientAgent) -> str:
    return f"the agent {agent.name} needs {agent.client.title}, and there is no program `{agent.program}`"


def remarks_on(agents: AgentSet, options: Options) -> Iterator[str]:
    for key in options.recalled:
        for value in options.reviewers if key == "reviewers" else [getattr(options, key)]:
            yield f"using {_FLAGS[key]} {one_line(shlex.quote(value), 200)}, as before"
    if name := options.installed_agent:
        yield f"no agent was named, so using {name} ({CLIENTS[name].title}), which is installed. --agent picks another"
    for agent in (agent for agent in agents.clients if not agent.client.reader):
        yield f"the preset for {agent.client.title} is untested, and tells nothing of cost, bad keys or rate limits"


def _named(settings: Settings, name: str) -> AnyAgent | None:
    if not (given := settings.agent_named(name)):
        return None
    return ClientAgent(name, CLIENTS[given.client], given) if given.client else CommandAgent(name, given)
