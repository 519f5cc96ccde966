"""Reads a change out of git, for the rules about weakened checks."""

from collections.abc import Collection, Sequence
from functools import partial

from orchestrator.engine.item import Item
from orchestrator.engine.reviews.subject import own_change
from orchestrator.engine.tasks.ticked import names
from orchestrator.proof.weakening import Rules, Step, Weakening, weakening
from orchestrator.repo.git import split
from orchestrator.repo.history import History
from orchestrator.repo.repository import Repository


def weakened_by(item: Item) -> Weakening:
    """By the item as it stands, whoever made the commits. What one of its tasks added counts from then on."""
    own, repo = own_change(item), item.project.repo
    # Once the item is merged, others' work lies between its start and its tip too.
    changed = {change.path for change in repo.changes(own.start, item.tip)} if own.base == own.start else set()
    foreign = changed - {change.path for change in own.files}
    commits = item.commits()
    landings = [commits[task] for task in item.state.landed if task in commits]
    return _examine(item, own.start, item.tip, landings, foreign)


def weakened_between(item: Item, before: str, after: str) -> Weakening:
    """By the change between any two commits or trees, given the item's checks and the files that its tasks name."""
    return _examine(item, before, after, (), ())


def _examine(item: Item, before: str, after: str, landings: Sequence[str], foreign: Collection[str]) -> Weakening:
    repo = item.project.repo

    def is_left_out(path: str) -> bool:
        return item.owns(path) or path in foreign

    def step(old: str, new: str) -> Step:
        paths = [change.path for change in repo.changes(old, new) if not is_left_out(change.path)]
        return Step(paths, partial(_read, repo, old), partial(_read, repo, new))

    # A landing may be older than `before`, if the base branch was merged in since.
    later = History(repo, after).descendants(before) if landings else set()
    forks = [before if commit in later else repo.merge_base(before, commit) or before for commit in landings]
    found = repo.git.run("diff-tree", "-r", "-z", "--find-renames", "--diff-filter=D", "--name-only", before, after)
    deleted = [path for path in split(found) if not is_left_out(path)]
    return weakening(step(before, after), deleted, list(map(step, forks, landings)), _rules(item))


def _read(repo: Repository, revision: str, path: str) -> bytes | None:
    # Git takes a path that leaves the repository for a fatal error.
    return None if path.startswith(("/", "../", "./")) else repo.objects.blob(f"{revision}:{path}")


def _rules(item: Item) -> Rules:
    tasks = item.plan.tasks
    return Rules(
        [*item.project_checks, *(command for task in tasks for command in task.checks)],
        lambda path: any(names(task, path) for task in tasks),
        item.project.settings.tests,
        item.project.secrets.scrub,
    )
