"""What a person can do to a review from the terminal. A verdict is an edit to the file, which a run then acts on."""

from collections.abc import Collection, Sequence
from pathlib import Path

from orchestrator.commands.opening import get_ready, require_active, require_checked_out
from orchestrator.commands.run import run_item
from orchestrator.errors import InputError, Paused, Waiting
from orchestrator.items.item import Item, saved_file, with_saved_plan
from orchestrator.items.options import NO_OPTIONS, Options
from orchestrator.items.project import Project
from orchestrator.items.remembered import switches
from orchestrator.items.start import resume
from orchestrator.items.target import resolve_started
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import Box, Verdict
from orchestrator.journal.records import PERSON
from orchestrator.progress import Listener
from orchestrator.repo.folders import make_local
from orchestrator.review.findings import VERDICTS
from orchestrator.review.review import PhaseReview
from orchestrator.review.sheet import FINDINGS, as_item, as_typed, fill
from orchestrator.status.status import Status, status_of
from orchestrator.text import listing


class OpenReview:
    """An item's open review, in the user's checkout."""

    def __init__(self, project: Project, target: str | None, command: str, say: Listener) -> None:
        get_ready(project, command)
        self._say = say
        self._item = require_active(resolve_started(project, target))
        before = self._find()
        resume(self._item, Workspace(project, say))
        if switches(project, NO_OPTIONS, self._item):
            require_checked_out(self._item, "the review")
        self._review, self._changed = self._find(), None
        has_edits = any(saved_file(self._item, path) is not None for path in self._item.documents)
        if has_edits or not self._review.is_current:
            self._item = go_on(self._item, say)
            self._review = self._find()
            if self._review.opened != before.opened:
                self._changed = listing(self._review.changed_since(before.sheet.subject)) or "what it must cover"
        self.file: Path = self._review.file
        if project.repo.branch() != self._item.branch and not self.file.exists():
            make_local(project.local)
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self.file.write_bytes(self._item.read(self._review.path) or b"")

    def restore(self) -> bool:
        """Mend a file that has lost part of its sheet. Every word of the reviewer's is kept."""
        review = self._review
        answers, problems = review.read()
        if is_damaged := not self.file.exists() or any(problem.damage for problem in problems):
            self.file.write_text(fill(review.sheet, answers), encoding="utf-8")
        return is_damaged

    def unticked(self) -> list[Box]:
        """The required boxes that an approval would tick."""
        self._require_seen()
        ticked = self._review.read().answers.ticked
        return [box for box in self._review.sheet.boxes if box.required and box.key not in ticked]

    def give(
        self,
        verdict: Verdict,
        findings: Sequence[str],
        back_to: str = "",
        *,
        seen: str | None = None,
        ticked: Collection[str] | None = None,
    ) -> Status:
        """`seen` is the `edition` that the reviewer read. With `ticked`, a PASS ticks no box by itself."""
        review = self._review
        if seen is not None:
            require_edition(review, seen)
            self._require_seen()
        answers = review.read().answers
        if verdict == "PASS" and (saved := answers.ticked & {"WARN", "FAIL"}):
            hint = f"Untick it, or act on it: phasegate run {self._item.target}"
            raise InputError("bad-verdict", f"{review.shown} has {' and '.join(sorted(saved))} ticked", hint=hint)
        answers.ticked = answers.ticked.difference(VERDICTS) | {verdict}
        if ticked is not None:
            answers.ticked = {verdict, *(b.key for b in review.sheet.boxes if b.kind != "verdict" and b.key in ticked)}
        elif verdict == "PASS":
            answers.ticked |= {box.key for box in self.unticked()}
        answers.back_to = "" if verdict == "PASS" else back_to or answers.back_to
        for finding in (as_item(as_typed(finding)) for finding in findings):
            # A verdict that was written and then held up is given again.
            if finding not in answers.added.get(FINDINGS, ()):
                answers.add(FINDINGS, finding)
        text = fill(review.sheet, answers)
        for problem in review.read(text).problems:
            hint = f"Nothing was changed. To open the file: phasegate review {self._item.target}"
            raise InputError("bad-verdict", f"{review.shown}: {problem.text}", hint=hint)
        self.file.write_text(text, encoding="utf-8")
        status = self.go_on()
        if len(self._item.state.decided(review.topic)) == review.round:
            raise Waiting("review-outdated", f"the verdict has not counted yet: {status.reason}", hint=status.next)
        return status

    def go_on(self) -> Status:
        self._item = go_on(self._item, self._say, signs=True)
        return status_of(self._item)

    def _find(self) -> PhaseReview:
        item = with_saved_plan(self._item)
        if not item.phase.by or not (review := PhaseReview(item)).opened:
            status = status_of(item)
            raise InputError("no-review", f"{item.id} has no open review: {status.reason}", hint=status.next)
        return review

    def _require_seen(self) -> None:
        if self._changed:
            message = f"{self._changed} changed after the review was written, so nothing was approved"
            raise Waiting("review-outdated", message, hint=f"phasegate review {self._item.target} --diff")


def edition(review: PhaseReview) -> str:
    """Names the round, and the very change that it is about."""
    return f"{review.topic}-{review.round}-{review.gate.subject.digest}"


def require_edition(review: PhaseReview, seen: str) -> None:
    if seen != edition(review):
        hint = "Reload the page to read it as it is now. Your comments are kept."
        raise Waiting("review-outdated", "the work has changed since this page was loaded", hint=hint)


def go_on(item: Item, say: Listener, *, signs: bool = False) -> Item:
    """Act on the file. No agent is called, since none was asked for."""
    try:
        run_item(item.project, item.id, Options(no_agent=True, signs=signs), say)
    except Paused as pause:
        if pause.code != "no-reviewer":
            raise
    return resolve_started(item.project, item.id)


def patch_to_review(item: Item, *, whole: bool) -> str:
    """The change, or the part of it since a person's last round."""
    reviews = [name for name, phase in item.workflow.phases.items() if phase.do == "review"]
    review = PhaseReview(item, item.state.phase if item.phase.by or not reviews else reviews[0])
    return review.patch(review.scope(None if whole else PERSON))
