"""What every command that writes does first, in case the last one was killed."""

from orchestrator.engine.project import Project
from orchestrator.repo.checkout.publish import Publisher
from orchestrator.repo.worktrees.slots import drop_linked


def recover(project: Project) -> None:
    drop_linked(project.repo)
    Publisher(project.repo).finish()
