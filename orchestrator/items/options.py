"""What `run` can be asked for."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from orchestrator.items.project import Project
from orchestrator.settings import Limits

UNNAMED_REVIEWER = "reviewer"


class Options(Struct, frozen=True):
    agent: str | None = None
    agent_command: str | None = None
    function: Callable[..., str | None] | None = None
    """The implementer, where the Python API gives one."""
    installed_agent: str = ""
    """The client that `run` found, where nothing named an agent."""
    recalled: tuple[str, ...] = ()
    """The fields that an earlier command gave."""
    reviewers: tuple[str, ...] = ()
    reviewer_command: str | None = None
    no_agent: bool = False
    workflow: str | None = None
    checks: tuple[str, ...] = ()
    task: str | None = None
    jobs: int | None = None
    attempts: int | None = None
    timeout: float | None = None
    accept_baseline: bool = False
    mutate: bool = False
    by_group: bool = False
    infer_parallel: bool = False
    remote: str | None = None
    lane: str | None = None
    no_wait: bool = False
    here: bool = False
    base: str | None = None
    switch: bool | None = None
    """None leaves it to the item's last run, and then to the settings."""
    keep_plan: bool = False
    sandbox: bool = False
    signs: bool = False
    """Whether a person has just given the verdict that the review file holds, so that it may be signed for them."""
    until: str | None = None
    """The phase before which the run stops."""
    seen_plan: str | None = None
    """The digest of the plan that a person at the terminal has agreed to. None where there is nobody to ask."""

    @property
    def critics(self) -> tuple[str, ...]:
        return (*self.reviewers, *([UNNAMED_REVIEWER] if self.reviewer_command else []))

    def limits(self, project: Project) -> Limits:
        given = {"jobs": self.jobs, "attempts": self.attempts, "timeout": self.timeout}
        return replace(project.settings.limits, **{key: value for key, value in given.items() if value})


NO_OPTIONS = Options()
