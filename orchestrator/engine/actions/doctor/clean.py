"""`doctor --clean`: clears the worktrees that no run is using, and the attempts that no task can use."""

from collections.abc import Iterator

from orchestrator.engine.actions.doctor.finding import Finding
from orchestrator.engine.items.catalog import Catalog
from orchestrator.engine.project import Project
from orchestrator.engine.worktrees import pool_for
from orchestrator.repo.refs import delete_refs
from orchestrator.repo.shelf import ATTEMPTS, label_of
from orchestrator.text import count


def clean(project: Project) -> Iterator[Finding]:
    project.require_person("doctor")
    pool = pool_for(project)
    before = pool.slots()
    pool.clear()
    left = pool.slots()
    kept = f", and kept {len(left)} in use" if left else ""
    yield Finding("worktrees", "ok", f"removed {count(len({*before} - {*left}), 'worktree')}{kept}")
    refs = old_attempts(project)
    delete_refs(project.repo, refs)
    yield Finding("attempts", "ok", f"removed {count(len(refs), 'attempt ref')}")


def old_attempts(project: Project) -> dict[str, str]:
    """The refs of tasks that have landed, and of items that are archived or on no branch, with their commits."""
    old, catalog = project.repo.refs(ATTEMPTS), Catalog(project)
    for item in map(catalog.load, catalog.active() if old else ()):
        shelf = f"{ATTEMPTS}{item.state.key}/"
        landed = tuple(
            f"{shelf}{label_of(task)}/" for task in item.board.tasks.values() if task.id in item.state.landed
        )
        old = {ref: commit for ref, commit in old.items() if not ref.startswith(shelf) or ref.startswith(landed)}
    return old
