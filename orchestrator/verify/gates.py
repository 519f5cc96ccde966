"""A complete item's gates, asked again as `run` asks them, and what its base demands of it.

The gates are asked of today's documents, and of the code and the change that the item recorded. A rebase or a later
item changes the tree, and whether this item's part of it survived is a question for `coverage`.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from orchestrator.checks.old_tests import behaviour_flags, old_files
from orchestrator.checks.weakening import weakened_between
from orchestrator.errors import InputError, Paused
from orchestrator.forge import Refused
from orchestrator.items.change import OwnChange, commit_of, own_change
from orchestrator.items.item import Item
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import Flag
from orchestrator.journal.records import PERSON, Completed, Planned, Started
from orchestrator.phases.gates import Facts, why_shut
from orchestrator.progress import Listener
from orchestrator.review.pull_verdict import PullLink, verdicts_on
from orchestrator.review.review import PhaseReview, risk
from orchestrator.review.signatures import signer_of
from orchestrator.settings import FILE
from orchestrator.text import listing
from orchestrator.verify.checks import Checking
from orchestrator.verify.commit import CommittedItems, CommittedProject, at_record
from orchestrator.verify.report import Violation, first_difference, line_of
from orchestrator.verify.scope import Span


def shut_gates(item: Item) -> Iterator[Violation]:
    record, hint = item.state.last_record(Completed), f"phasegate reopen {item.target}"
    if edited := _edited(item):
        commit = commit_of(item, record)
        for path in edited:
            line = first_difference(item.project.repo.objects.blob(f"{commit}:{path}"), item.read(path))
            message = f"this was edited after {item.id} was completed"
            yield Violation("approval", path, line, message, f"Revert the edit, or: {hint}", item.id)
        return
    facts = _as_completed(item)
    for name in item.workflow.before(item.state.phase):
        if why := why_shut(facts, name):
            message = f"{item.id} is archived, but its {name} gate is shut: {why}"
            yield at_record("approval", item, record, message, hint)


def _as_completed(item: Item) -> Facts:
    assert item.state.completed
    phases, change = item.workflow.phases, OwnChange(item.tip, item.state.completed.files, item.tip)
    documents = {name: item.digest_of(name) for name, phase in phases.items() if phase.file}
    reviews = {name: PhaseReview(item, name, change).gate for name, phase in phases.items() if phase.by}
    return Facts(item.state, item.board, item.state.completed.code, documents, reviews)


def _edited(item: Item) -> list[str]:
    written = (each for each in item.state.written.values() if each.phase in item.workflow.phases)
    digests = {item.document(each.phase): each.digest for each in written} | {item.plan_path: item.state.rules.digest}
    return [path for path, recorded in digests.items() if item.digest(item.read_document(path)) != recorded]


def unconfirmed_approvals(item: Item, say: Listener, notes: list[str], *, must_look: bool) -> Iterator[Violation]:
    """Anyone who can push can write a record of an approval. One that was given on a pull request can be looked up.

    With no token or no client it is left as a note, so that an audit needs neither, unless it `must_look`.
    """
    for gate in (_as_completed(item).reviews[phase] for phase in item.workflow.pull_gates):
        if not gate.rounds or not (decided := gate.rounds[-1]).pull_reviews:
            continue
        try:
            link = PullLink(item.project, None, say)
        except (InputError, Paused) as error:
            notes.append(message := f"the approval of {item.id} was not looked up: {error.message}")
            if must_look:
                yield at_record("approval", item, item.state.record_of(decided), message, error.hint)
            return
        pull = link.forge.pull(decided.pull)
        try:
            why = verdicts_on(link, pull, item, gate).why_unapproved if pull else "there is no such pull request"
        except Refused as refusal:
            # GitHub tells who may write only to someone who may. A reader is no worse off than with no token.
            if must_look or "Must have push access" not in refusal.message:
                raise
            notes.append(f"the approval of {item.id} was not looked up: {refusal.message}")
            return
        if why:
            message = f"GitHub does not bear out the approval on pull request {decided.pull}: {why}"
            hint = f"Have it approved again or, to change it: phasegate reopen {item.target}"
            yield at_record("approval", item, item.state.record_of(decided), message, hint)


def unsigned_approvals(project: CommittedProject, item: Item, notes: list[str]) -> Iterator[Violation]:
    """Who may sign is read from the base. An approval on a pull request is looked up instead."""
    if not (signers := project.settings.require.signers):
        return
    allowed = project.repo.objects.blob(f"{project.commit}:{signers}") or b""
    for gate in _as_completed(item).reviews.values():
        if not gate.rounds or (decided := gate.rounds[-1]).reviewer != PERSON:
            continue
        if decided.pull_reviews and gate.is_for_pull:
            continue
        if signer := decided.signature and signer_of(Workspace(project), item, decided, allowed):
            notes.append(f"the approval of {item.id} is signed by {signer}")
        else:
            how = f"has no good signature by a key in {signers}" if decided.signature else "is not signed"
            message, hint = f"the approval of {decided.name} {how}", f"phasegate reopen {item.target}"
            yield at_record("approval", item, item.state.record_of(decided), message, hint)


def missing_flags(item: Item, span: Span, notes: list[str], rerun: Checking | None) -> Iterator[Violation]:
    """These are worked out again from the code, so that none can be left out. Its gates ask who cleared them."""
    assert item.state.completed
    objects, verdicts = item.project.repo.objects, item.state.decided()
    end = commit_of(item, item.state.last_record(Completed)) or item.tip
    # What the branch held before the item raises no flag in a run, so it takes a person's review to let it through.
    is_seen = item.state.started.stacked or (verdicts and verdicts[-1].reviewer == PERSON)
    start = own_change(replace(item, tip=end)).start if is_seen else item.project.repo.merge_base(span.base, end)
    own = {change.path: change for change in item.state.completed.files}
    raised = set(map(_subject, item.state.raised))

    def is_own(path: str) -> bool:
        """A squash can put several items' changes to one file between the same two commits."""
        sides = (objects.id(f"{commit}:{path}") or "" for commit in (start, end))
        return path in own and (own[path].old, own[path].new) == tuple(sides)

    before = start or span.base
    if rerun:
        old = rerun.old_tests(item, before, end)
        flags = [*weakened_between(item, before, end, was_run=old.was_run).flags]
        is_flagged = any(flag.kind == "test-weakened" and flag.check for flag in item.state.raised)
        changed = list(behaviour_flags(item, old, rerun.broken(item, old, end), end))
        flags += () if is_flagged else changed
        notes += (f"in {item.id}, as its review was told, {flag.text}" for flag in changed if is_flagged)
    else:
        flags = [*weakened_between(item, before, end, was_run=lambda unit: not item.has_first_rules).flags]
        if old_files(item, before, end):
            notes.append(f"{item.id} touches tests, and the old ones were not run again")
    for flag in flags:
        # One flag for many deleted files lists them as a diff would.
        path = flag.path or flag.lines.partition("\n")[0].removeprefix("-")
        if _subject(flag) not in raised and is_own(path):
            line = first_difference(objects.blob(own[path].old), objects.blob(own[path].new))
            message = f"no person has signed this off: {flag}"
            yield Violation("flag", path, line, message, f"phasegate reopen {item.target}", item.id)


def _subject(flag: Flag) -> tuple[str, str]:
    """A file has one flag for its weakenings. The first release could give a conftest.py either kind."""
    return "test-weakened" if flag.kind == "runner-changed" and flag.path.endswith(".py") else flag.kind, flag.path


def unmet(project: CommittedProject, item: Item, *, will_rerun: bool) -> Iterator[Violation]:
    """What the base demands of an item. None of it is read from the item's branch."""
    require, name, where = project.settings.require, item.workflow.name, project.ref or FILE
    completed = item.state.completed

    def violation(kind: type, sign: str, message: str, hint: str) -> Violation:
        return at_record("require", item, item.state.last_record(kind, Started), message, hint, sign)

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
        if own.work != project.work and CommittedItems(own, own.commit).folders:
            line = line_of(project.repo.objects.blob(f"{own.commit}:{FILE}"), "work:")
            message = f"this branch keeps its items in {own.work}, and {project.ref} in {project.work}"
            yield Violation("require", FILE, line, message, f"Change `folders.work` in {project.ref} first.")
