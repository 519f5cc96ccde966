"""One phase's review, as one commit and the user's checkout have it: what it covers, and the boxes that it asks for."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from orchestrator.items.change import OwnChange, commit_of, own_change
from orchestrator.items.item import Item, saved_file
from orchestrator.journal.evidence import Box, Change, Finding, Flag, Subject
from orchestrator.journal.records import CODE, PERSON, Decided, Opened
from orchestrator.repo.history import History
from orchestrator.review.blocks import gist
from orchestrator.review.findings import is_grave
from orchestrator.review.gate import CODE_TIER, Gate
from orchestrator.review.reading import NO_HEADER, Reading, SheetProblem, has_header, read_sheet
from orchestrator.review.sameness import as_judged, can_replay, replayed_on
from orchestrator.review.sheet import Answers, as_label, carry
from orchestrator.text import decode, printable, read_file, require_size, sha256

_MOST_FILES = 300


class ReviewScope(NamedTuple):
    """The part of the change that one reviewer has to look at."""

    paths: list[str]
    since: Decided | None = None


class PhaseReview:
    def __init__(self, item: Item, phase: str | None = None, change: OwnChange | None = None) -> None:
        """`change` is what is judged, if that is not the item's own change as it is now."""
        self._change = change
        self.item = item
        self.phase = phase or item.state.phase
        self.history = History(item.project.repo, item.tip)
        file = item.workflow.phases[self.phase].file
        self.topic = file.removesuffix(".md").lower() or CODE
        self.document = item.document(self.phase) if file else item.plan_path
        self.round = len(item.state.decided(self.topic))
        opened = item.state.opened.get(self.topic)
        self.opened = opened if opened and opened.sheet else None
        self.is_lost = bool(opened and not opened.sheet)
        """Whether a file is out that cannot be read, since this clone's history does not have its blank sheet."""
        self.earlier_phases = item.workflow.before(self.phase, "document", "tasks")
        self._marks = [mark for mark in (item.state.started.lane, item.state.started.grade) if mark]
        self.path = f"{item.folder}/{'-'.join([f'{self.topic.upper()}_REVIEW', *self._marks])}.md"

    @property
    def logs(self) -> tuple[str, str]:
        """What the review and its document become when the round closes."""
        stems = f"{self.topic}_review", "plan" if self.topic == CODE else f"{self.topic}_draft"
        review, document = (f"{self.item.folder}/{'_'.join([stem, *self._marks])}_{self.round}.log" for stem in stems)
        return review, document

    @property
    def sheet(self) -> Opened:
        """For a caller who knows that one is out."""
        assert self.opened
        return self.opened

    @property
    def ways_back(self) -> list[str]:
        """The earlier phases, where a reviewer has more to choose from than the tasks."""
        return self.earlier_phases if self.item.workflow.before(self.phase, "document") else []

    @cached_property
    def change(self) -> OwnChange:
        return self._change or own_change(self.item)

    @cached_property
    def gate(self) -> Gate:
        item, (tier, sensitive) = self.item, risk(self.item, self.change.files)
        if self.topic != CODE:
            return Gate(item.state, self.phase, _document_subject(item, self.document), tier, ())
        flags: tuple[Flag, ...] = tuple(dict.fromkeys([*item.state.raised, *sensitive]))
        return Gate(item.state, self.phase, _code_subject(item, self.change.files), tier, flags)

    def scope(self, reviewer: str | None) -> ReviewScope:
        """Everything or, after `reviewer`'s WARN or PASS, what has changed since."""
        since = self.gate.last_look(reviewer) if reviewer else None
        paths = _differing(since.subject, self.gate.subject) if since else []
        # A squash or a rebase can leave a clone without what was judged.
        if since and paths and can_replay(self.item.project.repo, (c for c in since.subject.files if c.path in paths)):
            return ReviewScope(paths, since)
        return ReviewScope([change.path for change in self.gate.subject.files])

    def base_of(self, scope: ReviewScope) -> str:
        """The commit or tree that the scope's paths are compared with."""
        if not scope.since:
            return self.change.base
        if self.topic != CODE:
            return commit_of(self.item, self.item.state.record_of(scope.since)) or self.change.base
        judged = (change for change in scope.since.subject.files if change.path in scope.paths)
        return replayed_on(self.item.project.repo, self.change.base, judged)

    def patch(self, scope: ReviewScope) -> str:
        return self.history.patch(self.base_of(scope), scope.paths)

    def changed_since(self, old: Subject) -> list[str]:
        """The files that make `old` out of date."""
        now = self.gate.subject
        code = _differing(old, now) if self.topic == CODE else []
        return [*code, *(name for name, digest in now.documents.items() if old.documents.get(name) != digest)]

    @property
    def file(self) -> Path:
        """Where a person edits it. A checkout of another branch gets a draft of each sheet, which git ignores."""
        item, project = self.item, self.item.project
        if self.opened:
            record = item.state.record_of(self.opened)
            draft = project.local / "reviews" / f"{item.id}-{record.id}" / basename(self.path)
            if project.repo.branch() != item.branch or (draft.exists() and self._edited is None):
                return draft
        return project.root / self.path

    @cached_property
    def _edited(self) -> bytes | None:
        return saved_file(self.item, self.path, "review", self._sheet_size)

    @cached_property
    def saved(self) -> bytes | None:
        if (file := self.file) == self.item.project.root / self.path:
            return self._edited
        draft = read_file(file, "review", self.shown, self._sheet_size) if file.is_file() else None
        return None if draft == self.item.read(self.path) else draft

    @property
    def shown(self) -> str:
        """The path that a message names."""
        return str(self.file.relative_to(self.item.project.root)) if self.file.exists() else self.path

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
        text = self.text or "" if text is None else text
        if (sheet := self._sheet_of(text)) and sheet is not self.sheet:
            return Reading(self.answers_for(self.sheet.boxes), [NO_HEADER])
        reading = read_sheet(text, self.sheet, self.earlier_phases)
        if reading.answers.verdict == "PASS" and not self.gate.agent_has_passed(self.gate.rounds):
            line = next(box.line for box in self.sheet.boxes if box.key == "PASS")
            problem = SheetProblem(line, "on this workflow only the reviewing agent can pass the work")
            reading.problems.insert(0, problem)
        return reading

    def answers_for(self, boxes: Sequence[Box]) -> Answers:
        """What the file says, moved to other boxes. It may be an editor's copy of a sheet that has been replaced."""
        if not self.text or not (sheet := self._sheet_of(self.text) or self.opened):
            return Answers()
        return carry(read_sheet(self.text, sheet, self.earlier_phases).answers, sheet.boxes, boxes)

    @property
    def handed(self) -> dict[str, bytes]:
        """A saved file that was never a sheet of ours is the user's own, and stays in the way."""
        if self.saved is not None and (self.opened or self._sheet_of(self.text or "")):
            return {self.path: self.saved}
        return {}

    def _sheet_of(self, text: str) -> Opened | None:
        sheets = (opened for opened in reversed(self.item.state.events(Opened)) if opened.topic == self.topic)
        return next((sheet for sheet in sheets if sheet.sheet and has_header(text, sheet)), None)

    @property
    def is_current(self) -> bool:
        """Whether the file that is out still asks the right reviewer everything about the right change."""
        if not (opened := self.opened) or self.text is None:
            return False
        asked = opened.subject.digest, opened.round, opened.for_person, opened.mutated
        if asked != (self.gate.subject.digest, self.round, self.is_for_person, self.item.state.rules.mutate):
            return False
        return {box.key for box in required_boxes(self, self.scope(self.reader))} <= {b.key for b in opened.boxes}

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


def flag_key(flag: Flag) -> str:
    return f"flag:{flag.kind}:{gist(str(flag))}"


def flag_label(flag: Flag) -> str:
    return as_label(f"Flag: {flag}")


def finding_key(finding: Finding) -> str:
    return f"finding:{gist(str(finding))}"


def required_boxes(review: PhaseReview, scope: ReviewScope) -> list[Box]:
    confirmed = still_confirmed(review, scope)
    return list({box.key: box for box in _required(review) if box.key not in confirmed}.values())


def still_confirmed(review: PhaseReview, scope: ReviewScope) -> dict[str, str]:
    """The ticks of the round that this one narrows. The plan's focus is not asked again, and a changed flag is."""
    before = scope.since.confirmed if scope.since else {}
    kept = (box for box in _required(review) if box.key in before)
    return {box.key: box.stamp for box in kept if box.kind == "focus" or box.stamp == before[box.key]}


def file_boxes(review: PhaseReview, scope: ReviewScope) -> list[Box]:
    if review.topic != CODE:
        return []
    sizes = review.history.sizes(review.base_of(scope))
    changes = {change.path: change for change in review.gate.subject.files}
    boxes = []
    for path in scope.paths[:_MOST_FILES]:
        change = changes.get(path)
        kind = "restored" if not change else "deleted" if not change.new else "changed" if change.old else "new"
        label = as_label(f"{path} ({', '.join(filter(None, [kind, sizes.get(path)]))})")
        boxes.append(Box(f"file:{path}", "file", label, stamp([change] if change else [])[:16], path=path))
    return boxes


def _required(review: PhaseReview) -> Iterator[Box]:
    gate = review.gate
    whole = stamp(gate.subject.files)[:16]
    for focus in review.item.plan.focus if review.topic == CODE else ():
        yield Box(f"focus:{gist(focus)}", "focus", as_label(focus), whole, required=True)
    for flag in gate.flags:
        landed = review.item.state.landed.get(flag.task)
        paths = (flag.path,) if flag.path else landed.files if landed else ()
        about = [change for change in gate.subject.files if change.path in paths]
        yield Box(flag_key(flag), "flag", flag_label(flag), stamp(about)[:16] if about else whole, required=True)
    left_open = gate.open_findings
    for _, finding in gate.sent_back if not review.item.has_first_rules else ():
        if is_grave(finding) and finding not in left_open:
            label = as_label(f"Put right, or rightly declined: {finding}")
            yield Box(f"answer:{gist(str(finding))}", "finding", label, whole, required=True, path=finding.file)
    for finding in left_open:
        label = as_label(f"Accept as it is: {finding}")
        yield Box(finding_key(finding), "finding", label, whole, required=True, path=finding.file)


def _code_subject(item: Item, files: tuple[Change, ...]) -> Subject:
    """A change that the base has only moved under stays as it was last judged, so that what was said of it stands."""
    rounds = (each for each in item.state.newest_first() if isinstance(each, Opened | Decided))
    if last := next((each for each in rounds if each.topic == CODE), None):
        files = as_judged(item.project.repo, files, last.subject.files)
    documents = {item.name_of(path): item.digest(item.read_document(path)) for path in item.documents}
    documents[item.name_of(item.plan_path)] = item.digest(item.plan_data)
    return Subject(stamp(files, "".join(documents.values())), files, documents)


def _document_subject(item: Item, path: str) -> Subject:
    text, blob = item.digest(item.read_document(path)), item.project.repo.objects.id(f"{item.tip}:{path}") or ""
    return Subject(text, (Change(path, "", blob, "", ""),), {item.name_of(path): text})


def stamp(files: Iterable[Change], text: str = "") -> str:
    facts = (f"{change.path}\0{change.old}\0{change.new}\0{change.new_mode}\0" for change in files)
    return sha256(os.fsencode("".join(facts) + text))


def _differing(old: Subject, new: Subject) -> list[str]:
    return sorted({change.path for change in {*old.files} ^ {*new.files}})


def risk(item: Item, files: Iterable[Change]) -> tuple[int, tuple[Flag, ...]]:
    """The item's tier, and a flag for each sensitive path that calls for a person."""
    from pathspec import GitIgnoreSpec

    paths, tiers = [change.path for change in files], {}
    for tier, patterns in sorted(item.project.settings.tiers.items()):
        tiers.update(
            {printable(path): int(tier) for path in filter(GitIgnoreSpec.from_lines(patterns).match_file, paths)}
        )
    flags = (
        Flag("sensitive", f"{path} is a sensitive path, of risk tier {tier}", path=path)
        for path, tier in tiers.items()
        if tier >= CODE_TIER
    )
    return max([item.state.rules.tier, *tiers.values()]), tuple(flags)
