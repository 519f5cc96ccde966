"""A repository and its settings. Opening one changes nothing."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.errors import InputError, suggest
from orchestrator.items.cache import NO_CACHE, Cache
from orchestrator.plan.model import LATEST, HowToRead
from orchestrator.repo.folders import owner_of
from orchestrator.repo.repository import Repository
from orchestrator.resources import shipped
from orchestrator.settings import FILE, LOCAL, Settings
from orchestrator.text import read_file
from orchestrator.workflow.model import Workflow

if TYPE_CHECKING:
    from orchestrator.process.secrets import Secrets
    from orchestrator.render.templates import Templates
    from orchestrator.repo.remote import Remote


BRANCH_PREFIX = "phasegate/"


class Project:
    def __init__(self, folder: Path, cache: Cache = NO_CACHE, how_to_read: HowToRead = LATEST) -> None:
        """`how_to_read` is for a plan that has no item yet."""
        self.how_to_read = how_to_read
        self.cache = cache
        self.repo = Repository(folder)
        owner = owner_of(self.repo.root.parent)
        self.from_worktree = owner is not None
        """An agent called us from the worktree that we gave it. It means the checkout that owns that worktree."""
        if owner:
            self.repo = Repository(owner)
        self.root = self.repo.root
        self.local = self.root / LOCAL
        self.last_change: tuple[object, Any] = None, None
        """What `own_change` was last asked, and its answer."""
        self.read_settings()

    def read_settings(self) -> None:
        file = self.root / FILE
        self.use(self.cache.read_settings(file) if file.is_file() else Settings())

    def use(self, settings: Settings) -> None:
        self.settings = settings
        self.work = self.settings.folders.work
        self.archive = f"{self.work}/archive"
        vars(self).pop("secrets", None)

    @cached_property
    def secrets(self) -> "Secrets":
        from orchestrator.process.secrets import Secrets
        from orchestrator.repo.worktrees.sources import Sources

        agents = (agent for agent in self.settings.agents.values() if not isinstance(agent, str))
        given = (pair for agent in agents for pair in agent.env.items())
        return Secrets(self.root, Sources(self.root, has_setup=False).env_files, given)

    def remote(self, name: str) -> "Remote":
        from orchestrator.repo.remote import Remote

        return Remote(self.repo, name, self.secrets)

    def relative(self, file: Path) -> str | None:
        """A file's path in the repository; None if it is outside."""
        path = file.resolve()
        inside = path.is_relative_to(self.root) and ".git" not in path.relative_to(self.root).parts
        return path.relative_to(self.root).as_posix() if inside else None

    def default_branch(self) -> str | None:
        named = [self.settings.default_branch, self.repo.remote_head()]
        found = (name for name in ("main", "master") if self.repo.tip(name))
        return next((name for name in [*named, *found] if name and not name.startswith(BRANCH_PREFIX)), None)

    def workflow(self, name: str) -> Workflow:
        """By the path of its file, or by name: the project's own before the shipped one."""
        from orchestrator.workflow.loader import read_workflow

        folders = (shipped("workflows"), self.root / self.settings.folders.workflows)
        files = {file.stem: file for folder in folders for file in sorted(folder.glob("*.y*ml"))}
        file = files.get(name) or next((path for path in (Path(name), self.root / name) if path.is_file()), None)
        if not file:
            raise InputError("unknown-workflow", f"there is no workflow {name!r}", hint=suggest(name, sorted(files)))
        shown = self.relative(file) or str(file)
        return read_workflow(read_file(file, "YAML", shown), shown)

    @cached_property
    def templates(self) -> "Templates":
        from orchestrator.render.templates import Templates

        return Templates(self.root / self.settings.folders.templates)

    def head(self) -> str:
        if commit := self.repo.objects.id("HEAD"):
            return commit
        hint = 'Make the first one: git add -A && git commit -m "Initial commit"'
        raise InputError("no-commits", "this repository has no commits yet", hint=hint)

    def agent_role(self) -> str | None:
        """The role of the agent that is calling, when the caller is an agent of ours."""
        return os.environ.get("PHASEGATE_ROLE") or ("implementer" if self.from_worktree else None)

    def require_person(self, command: str) -> None:
        if role := self.agent_role():
            # The run that called the agent reads this back, and reports it.
            with suppress(KeyError, OSError), Path(os.environ["PHASEGATE_REFUSALS"]).open("a") as refusals:
                refusals.write(f"`phasegate {command}`\n")
            message = f"`phasegate {command}` is refused: it is not for the {role} agent to use"
            raise InputError("not-for-agents", message, hint="Finish your own task, and leave the rest to a person.")

    def require_committable(self) -> str:
        """The checked-out branch, once it is clear that commits can be made here."""
        self.head()
        if operation := self.repo.operation():
            hint = f"Finish it, or undo it with `git {operation} --abort`."
            raise InputError("operation-in-progress", f"a {operation} is in progress", hint=hint)
        if not (branch := self.repo.branch()):
            hint = "Switch to a branch with `git switch BRANCH`, or make one with `git switch -c BRANCH`."
            raise InputError("detached-head", "HEAD is detached, so there is no branch to land work on", hint=hint)
        self.repo.user()
        self.templates.require_valid()
        return branch
