"""`phasegate.yaml`. Every setting is optional."""

import os
import re
import shlex
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct, field
from msgspec.structs import asdict, astuple, replace

from orchestrator.errors import suggest
from orchestrator.text import decode

if TYPE_CHECKING:
    from orchestrator.yamlfile import YamlFile

FILE = "phasegate.yaml"
LOCAL = ".phasegate"
CLIENT_NAMES = ("claude", "codex", "gemini", "opencode", "aider", "copilot")

Positive = Annotated[int, Meta(ge=1)]


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    attempts: Positive = 3
    jobs: Positive = 4
    checks: Positive | None = None
    """Tasks whose checks run at once. None is as many as `jobs`."""
    timeout: Positive = 3600
    """Seconds for one agent call, and for one check."""
    idle: Positive = 1800
    """Seconds for which one may print nothing."""
    wait: int = 6 * 3600
    """Seconds for which one call sits out rate limits."""
    lease: Positive = 300
    """Seconds after which the claim of a lane that has gone silent expires."""
    rounds: Positive = 3
    mutation: Positive = 300
    """Seconds for all automatic mutants together."""


class Budget(Struct, frozen=True, forbid_unknown_fields=True):
    attempts: Positive | None = None
    seconds: Positive | None = None
    tokens: Positive | None = None
    dollars: float | None = None


class Budgets(Struct, frozen=True, forbid_unknown_fields=True):
    task: Budget = Budget()
    item: Budget = Budget()


class Folders(Struct, frozen=True, forbid_unknown_fields=True):
    work: str = "agent-work"
    templates: str = "templates"
    workflows: str = "workflows"


class Commits(Struct, frozen=True, forbid_unknown_fields=True):
    """Subjects for the commits that the plan has no message for."""

    task: str = "feat({item}): {summary}"
    fix: str = "fix({item}): {summary}"
    chore: str = "chore({item}): {summary}"


class Rights(Struct, frozen=True, forbid_unknown_fields=True):
    """For each role, flags in place of those that say what the client may do."""

    implementer: str = ""
    reviewer: str = ""
    planner: str = ""


class Agent(Struct, frozen=True, forbid_unknown_fields=True):
    command: str = ""
    """For a client, only the program."""
    client: str = ""
    model: tuple[str, ...] = ()
    """By attempt. The last is kept for all that follow."""
    flags: str = ""
    rights: Rights = Rights()
    env: dict[str, str] = {}

    def model_for(self, attempt: int) -> str:
        return self.model[min(attempt, len(self.model)) - 1] if self.model else ""

    def environment(self) -> dict[str, str]:
        """A value may name a variable, so that no key has to be written into the settings."""
        return {name: os.path.expandvars(value) for name, value in self.env.items()}


class Review(Struct, frozen=True, forbid_unknown_fields=True):
    self_review: bool = field(default=False, name="self")
    critics: tuple[str, ...] = ()
    each_task: bool = False


class Route(Struct, frozen=True, forbid_unknown_fields=True):
    """Who works on the items of a lane, a grade, or both."""

    lane: str = ""
    grade: str = ""
    agent: str = ""
    critics: tuple[str, ...] = ()


class Require(Struct, frozen=True, forbid_unknown_fields=True):
    """What `verify` demands of a branch, and `run` of an item."""

    workflows: tuple[str, ...] = ()
    """None at all allows any."""
    tier: Annotated[int, Meta(ge=1, le=5)] = 1
    checks: tuple[str, ...] = ()
    all_code: bool = False
    """Whether every changed file must belong to an item."""
    signers: str = ""
    """An allowed-signers file. With one, a person's approval counts only if it is signed."""

    def allows(self, workflow: str) -> bool:
        return not self.workflows or workflow in self.workflows


class Confinement(Struct, frozen=True, forbid_unknown_fields=True):
    """The sandbox. Its paths are absolute, or start in the home folder."""

    command: str = ""
    """In place of bubblewrap. The program to run, and its arguments, are added to it."""
    network: bool = False
    """For checks and hooks. Agents and `setup` have it anyway."""
    write: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()


_SENSITIVE = (".github/workflows/", ".github/actions/", ".gitlab-ci.yml", "CODEOWNERS", ".env", "*.pem")


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    checks: tuple[str, ...] = ()
    setup: str = ""
    """Installs what a worktree needs. It runs again when a lock file changes."""
    junit: tuple[str, ...] = ()
    """Where test runners other than pytest and Node write JUnit XML, as glob patterns."""
    tests: tuple[str, ...] = ()
    """Test files that the usual conventions miss, as .gitignore would spell them."""
    workflow: str = "reviewed"
    default_branch: str = ""
    switch: bool = True
    """Whether a run checks out the item's branch."""
    limits: Limits = Limits()
    folders: Folders = Folders()
    commits: Commits = Commits()
    agents: dict[str, str | Agent] = {}
    agent: str = ""
    fallback: tuple[str, ...] = ()
    """Agents to turn to while another is rate-limited."""
    budget: Budgets = Budgets()
    notify: str = ""
    review: Review = Review()
    routes: tuple[Route, ...] = ()
    tiers: dict[str, tuple[str, ...]] = field(default_factory=lambda: {"4": _SENSITIVE})
    """The paths that raise an item to each risk tier, as .gitignore would spell them."""
    require: Require = Require()
    sandbox: bool | Confinement = False

    @property
    def project_checks(self) -> list[str]:
        return list(dict.fromkeys([*self.checks, *self.require.checks]))

    @property
    def agent_names(self) -> list[str]:
        return list(dict.fromkeys([*self.agents, *CLIENT_NAMES]))

    def agent_named(self, name: str) -> Agent | None:
        """A client's name stands for that client, unless the settings give it a bare command."""
        agent = self.agents.get(name, Agent() if name in CLIENT_NAMES else None)
        if isinstance(agent, str):
            return Agent(agent)
        return replace(agent, client=name) if agent and not agent.client and name in CLIENT_NAMES else agent

    def route(self, lane: str, grade: str) -> Route:
        """The first route that fits, with the general settings for whatever it leaves out."""
        lanes, grades = ("", lane.lower()), ("", grade.lower())
        route = next((r for r in self.routes if r.lane.lower() in lanes and r.grade.lower() in grades), Route())
        return Route(lane, grade, route.agent or self.agent, route.critics or self.review.critics)


def read_settings(data: bytes) -> Settings:
    from orchestrator.yamlfile import YamlFile

    file = YamlFile(decode(data, FILE), FILE, code="bad-settings")
    settings = file.read(Settings)
    for rule in (_check_folders, _check_reports, _check_commits, _check_agents, _check_names):
        rule(file, settings)
    return replace(settings, folders=Folders(*(str(PurePosixPath(path)) for path in astuple(settings.folders))))


def _check_folders(file: "YamlFile", settings: Settings) -> None:
    for key, path in asdict(settings.folders).items():
        folder = PurePosixPath(path)
        if folder.is_absolute() or not folder.parts or {"..", ".git", LOCAL} & set(folder.parts):
            problem = f"'folders.{key}' must be a folder inside the repository"
            raise file.error(("folders", key), problem, "Give a relative path, such as docs/work.")


def _check_reports(file: "YamlFile", settings: Settings) -> None:
    for index, pattern in enumerate(settings.junit):
        path = PurePosixPath(pattern)
        if path.is_absolute() or not path.parts or any(part == ".." or "**" in part != "**" for part in path.parts):
            problem = f"{pattern!r} is not a pattern of files inside the repository"
            raise file.error(("junit", index), problem, "Give one such as build/test-results/**/*.xml.")


def _check_commits(file: "YamlFile", settings: Settings) -> None:
    for key, subject in asdict(settings.commits).items():
        for name in set(re.findall(r"\{(\w*)\}", subject)) - {"item", "summary"}:
            problem = f"'commits.{key}' has the unknown field {{{name}}}"
            raise file.error(("commits", key), problem, "Use {item} and {summary}.")


def _check_agents(file: "YamlFile", settings: Settings) -> None:
    for name in settings.agents:
        agent, keys = settings.agent_named(name), ("agents", name)
        if not agent or not (agent.command or agent.client):
            hint = "Give one, base it on a client with a line such as `client: claude`, or remove it."
            raise file.error(keys, f"the agent {name!r} has no command", hint)
        if agent.client and agent.client not in CLIENT_NAMES:
            hint = suggest(agent.client, CLIENT_NAMES)
            raise file.error((*keys, "client"), f"there is no client {agent.client!r}", hint)
        if not agent.client and agent.rights != Rights():
            hint = "Add a `client:` line, or have the command read $PHASEGATE_ROLE."
            raise file.error((*keys, "rights"), f"the agent {name!r} has rights, but no client", hint)
        for variable in (variable for variable in agent.env if not variable.isidentifier()):
            raise file.error((*keys, "env", variable), f"{variable!r} cannot name a variable", "Write `NAME: value`.")
        try:
            shlex.split(" ".join([agent.command if agent.client else "", agent.flags, *astuple(agent.rights)]))
        except ValueError:
            raise file.error(keys, f"the agent {name!r} has a quote that is not closed", "Close it.") from None


def _check_names(file: "YamlFile", settings: Settings) -> None:
    for tier in settings.tiers.keys() - set("12345"):
        raise file.error(("tiers", tier), f"there is no risk tier {tier!r}", "List paths under a tier from 1 to 5.")
    for name in settings.agents.keys() & {"person", "self"}:
        raise file.error(("agents", name), f"{name!r} is the name of a kind of review", "Choose another name.")
    # A critic that is not defined is logged as not run. An implementer that is not defined can do nothing.
    routed = [(("routes", index, "agent"), route.agent) for index, route in enumerate(settings.routes)]
    spare = [(("fallback", index), name) for index, name in enumerate(settings.fallback)]
    for keys, name in [(("agent",), settings.agent), *routed, *spare]:
        if name and name not in settings.agent_names:
            raise file.error(keys, f"there is no agent {name!r}", suggest(name, settings.agent_names))
