"""One phase's review, as one commit and the user's checkout have it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from orchestrator.engine.inputs import saved_file
from orchestrator.engine.item import Item
from orchestrator.engine.reviews import subject
from orchestrator.journal.evidence import Box, Flag, Subject
from orchestrator.journal.records import PERSON, Decided, Opened
from orchestrator.journal.state import CODE
from orchestrator.repo.history import History
from orchestrator.review.gate import Gate
from orchestrator.review.reading import NO_HEADER, Problem, Reading, has_header, read_sheet
from orchestrator.review.sheet import Answers, carry
from orchestrator.text import decode, require_size


class Scope(NamedTuple):
    """The part of the change that one reviewer has to look at."""

    base: str
    paths: list[str]
    since: Decided | None = None


class Review:
    def __init__(self, item: Item, phase: str | None = None) -> None:
        self.item = item
        self.phase = phase or item.state.phase
        self.history = History(item.project.repo, item.tip)
        file = item.workflow.phases[self.phase].file
        self.topic = file.removesuffix(".md").lower() or CODE
        self.document = item.document(self.phase) if file else item.plan_path
        self.round = len(item.state.decided(self.topic))
        self.opened: Opened | None = item.state.opened.get(self.topic)
        self.earlier_phases = item.workflow.before(self.phase, "document", "tasks")
        self._marks = [mark for mark in (item.state.started.lane, item.state.started.grade) if mark]
        self.path = f"{item.folder}/{'-'.join([f'{self.topic.upper()}_REVIEW', *self._marks])}.md"

    @property
    def logs(self) -> tuple[str, str]:
        """What the review and its document become when the round closes."""
        stems = f"{self.topic}_review", "plan" if self.topic == CODE else f"{self.topic}_draft"
        review, document = (f"{self.item.folder}/{'_'.join([stem, *self._marks])}_{self.round}.log" for stem in stems)
        return review, document

    @cached_property
    def change(self) -> subject.OwnChange:
        return subject.own_change(self.item)

    @cached_property
    def gate(self) -> Gate:
        item, (tier, sensitive) = self.item, subject.risk(self.item, self.change.files)
        if self.topic != CODE:
            return Gate(item.state, self.phase, subject.document_subject(item, self.document), tier, ())
        flags: tuple[Flag, ...] = tuple(dict.fromkeys([*item.state.raised, *sensitive]))
        return Gate(item.state, self.phase, subject.code_subject(item, self.change.files), tier, flags)

    def scope(self, reviewer: str | None) -> Scope:
        """Everything or, after `reviewer`'s WARN or PASS, what has changed since."""
        whole = Scope(self.change.base, [change.path for change in self.gate.subject.files])
        if not reviewer or not (since := self.gate.last_look(reviewer)):
            return whole
        record = self.item.state.record_of(since)
        base, paths = subject.commit_of(self.item, record), subject.differing(since.subject, self.gate.subject)
        judged = {change.path: change.new for change in since.subject.files}
        objects = self.item.project.repo.objects
        # A squash or a rebase can leave no commit that holds what was judged.
        if not base or not paths or any((objects.id(f"{base}:{p}") or "") != judged[p] for p in judged.keys() & paths):
            return whole
        return Scope(base, paths, since)

    def changed_since(self, old: Subject) -> list[str]:
        """The files that make `old` out of date."""
        now = self.gate.subject
        code = subject.differing(old, now) if self.topic == CODE else []
        return [*code, *(name for name, digest in now.documents.items() if old.documents.get(name) != digest)]

    @cached_property
    def saved(self) -> bytes | None:
        return saved_file(self.item, self.path, "review", self._sheet_size)

    @cached_property
    def text(self) -> str | None:
        data = self.item.read(self.path) if self.saved is None else self.saved
        require_size(len(data or b"") - self._sheet_size, self.path, "review")
        return None if data is None else decode(data, self.path)

    @property
    def _sheet_size(self) -> int:
        """A large change makes a large sheet, which is never a reason to refuse it."""
        return len(self.opened.sheet.encode()) if self.opened else 0

    def read(self, text: str | None = None) -> Reading:
        assert self.opened
        text = self.text or "" if text is None else text
        if (sheet := self._sheet_of(text)) and sheet is not self.opened:
            return Reading(self.answers_for(self.opened.boxes), [NO_HEADER])
        reading = read_sheet(text, self.opened, self.earlier_phases)
        if reading.answers.verdict == "PASS" and not self.gate.agent_has_passed(self.gate.rounds):
            line = next(box.line for box in self.opened.boxes if box.key == "PASS")
            reading.problems.insert(0, Problem(line, "on this workflow only the reviewing agent can pass the work"))
        return reading

    def answers_for(self, boxes: Sequence[Box]) -> Answers:
        """What the file says, moved to other boxes. It may be an editor's copy of a sheet that has been replaced."""
        if not self.text or not (sheet := self._sheet_of(self.text) or self.opened):
            return Answers()
        return carry(read_sheet(self.text, sheet, self.earlier_phases).answers, sheet.boxes, boxes)

    @property
    def handed(self) -> dict[str, bytes]:
        """A saved file that was never a sheet of ours is the user's own, and stays in the way."""
        return (
            {self.path: self.saved}
            if self.saved is not None and (self.opened or self._sheet_of(self.text or ""))
            else {}
        )

    def _sheet_of(self, text: str) -> Opened | None:
        sheets = (opened for opened in reversed(self.item.state.events(Opened)) if opened.topic == self.topic)
        return next((sheet for sheet in sheets if has_header(text, sheet)), None)

    @property
    def editor(self) -> str:
        """Whose edit the file holds."""
        return self.history.last_author(self.path) if self.saved is None else self.item.project.repo.user()

    @property
    def is_for_person(self) -> bool:
        gate = self.gate
        return not gate.is_for_agents or (bool(gate.why_person()) and gate.agent_has_passed(gate.rounds))

    @property
    def reader(self) -> str | None:
        """The reviewer whose earlier rounds can narrow the file."""
        return PERSON if self.is_for_person else None
