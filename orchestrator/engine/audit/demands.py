"""What the base demands of the items on a branch. None of it is read from that branch."""

from collections.abc import Iterator
from contextlib import suppress

from orchestrator.engine.audit.committed import CommittedProject
from orchestrator.engine.audit.holdings import Holdings, path_of
from orchestrator.engine.audit.report import Violation, line_of
from orchestrator.engine.audit.spans import last_record
from orchestrator.engine.item import Item
from orchestrator.engine.reviews.subject import own_change, risk
from orchestrator.errors import InputError
from orchestrator.journal.records import Planned, Started
from orchestrator.settings import FILE
from orchestrator.text import listing


def unmet(project: CommittedProject, item: Item, *, will_rerun: bool) -> Iterator[Violation]:
    require, name, where = project.settings.require, item.workflow.name, project.ref or FILE
    completed = item.state.completed

    def violation(kind: type, sign: str, message: str, hint: str) -> Violation:
        path = path_of(item, last_record(item, kind, Started))
        return Violation("require", path, line_of(item.read(path), sign), message, hint, item.id)

    afresh = "An item keeps its workflow. Start the plan again on a new branch, with"
    if not require.allows(name):
        message = f"{item.id} follows the {name} workflow, and {where} allows only {listing(require.workflows)}"
        yield violation(Started, '"name"', message, f"{afresh} --workflow {require.workflows[0]}")
    elif project.ref and (defined := project.defined(name)) != item.workflow:
        how = "defines otherwise" if defined else "does not define"
        message = f"{item.id} follows a workflow called {name}, which {where} {how}"
        yield violation(Started, '"name"', message, f"{afresh} one that {where} has, or merge this one there first.")
    again = f"With the {FILE} of {where}: " * bool(project.ref)
    again += f"phasegate {'reopen' if completed else 'run'} {item.target}"
    if item.state.rules.tier < require.tier:
        tier, _ = risk(item, completed.files if completed else own_change(item).files)
        if tier < require.tier:
            message = f"{item.id} is at risk tier {tier}, and {where} requires {require.tier}"
            yield violation(Planned, '"tier"', message, again)
    # A check that the base has gained since is no fault of the item's, as long as it is seen to pass.
    for command in project.settings.project_checks if completed and not will_rerun else ():
        if command not in item.project_checks:
            message = f"{where} requires the check `{command}`, which {item.id} never ran"
            yield violation(Planned, '"project_checks"', message, f"Leave --no-rerun out. Or: {again}")


def hidden_items(project: CommittedProject) -> Iterator[Violation]:
    """A branch that moves the work folder takes its items out of the base's sight."""
    with suppress(InputError):
        own = CommittedProject(project.root)
        if own.work != project.work and Holdings(own, own.commit).folders:
            line = line_of(project.repo.objects.blob(f"{own.commit}:{FILE}"), "work:")
            message = f"this branch keeps its items in {own.work}, and {project.ref} in {project.work}"
            yield Violation("require", FILE, line, message, f"Change `folders.work` in {project.ref} first.")
