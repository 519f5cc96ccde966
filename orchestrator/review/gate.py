"""Whose word a review needs, and whether the journal has it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from orchestrator.journal.evidence import Finding, Flag, Subject
from orchestrator.journal.records import PERSON, SELF, Absent, Decided
from orchestrator.journal.state import State
from orchestrator.review.findings import identity
from orchestrator.workflow.model import PULL_REQUEST, Phase

CODE_TIER = 3
_DOCUMENT_TIER = 5


class Gate(NamedTuple):
    state: State
    phase: str
    subject: Subject
    tier: int
    flags: tuple[Flag, ...]

    @property
    def is_for_agents(self) -> bool:
        """Whether only a reviewing agent can open it."""
        return not self._rules.names_person

    @property
    def is_for_pull(self) -> bool:
        """Whether a person's word must be given on the pull request."""
        return PULL_REQUEST in self._rules.by

    @property
    def rounds(self) -> list[Decided]:
        return [event for event in self._events if isinstance(event, Decided)]

    @property
    def since_person(self) -> list[Decided]:
        """The agents' rounds since a person last gave a verdict."""
        return [decided for decided in self._from_person if decided.reviewer != PERSON]

    @property
    def sent_back(self) -> list[tuple[Decided, Finding]]:
        """The findings that were to be fixed, from a person's last round on."""
        return [(each, finding) for each in self._from_person if each.returns_to for finding in each.findings]

    @property
    def escalation(self) -> Decided | None:
        return next((decided for decided in self.since_person if decided.escalated), None)

    @property
    def open_findings(self) -> tuple[Finding, ...]:
        """Those that the agents have left to a person."""
        return self.escalation.findings if self.escalation else ()

    @property
    def absences(self) -> list[Absent]:
        """The reviewers that have not been heard from since they failed to run, with no person's verdict since."""
        absent: dict[str, Absent] = {}
        for event in self._events:
            if isinstance(event, Absent):
                absent[event.reviewer] = event
            elif event.reviewer == PERSON:
                absent.clear()
            else:
                absent.pop(event.reviewer, None)
        return list(absent.values())

    def why_person(self) -> str | None:
        """Why no agent's word is enough, if it is not."""
        phase, is_code = self._rules, self._rules.do == "review"
        if escalation := self.escalation:
            return escalation.escalated
        if self.flags:
            return "there is a flag" if len(self.flags) == 1 else "there are flags"
        if self.tier >= (CODE_TIER if is_code else _DOCUMENT_TIER):
            return f"a person reviews all work of risk tier {self.tier}"
        if ("agent" not in phase.by or self.is_for_pull) and not phase.optional:
            return "the workflow asks for a person"
        if not self.is_for_agents and (absent := self.absences):
            return f"the review by {absent[0].reviewer} did not run"
        if is_code and self.state.reopened:
            return "the item was reopened"
        return "a person reviewed it before" if any(decided.reviewer == PERSON for decided in self.rounds) else None

    def why_shut(self) -> str | None:
        """None only when the evidence opens the gate, or when nothing asks for any."""
        rounds, why_person = self.rounds, self.why_person()
        if not (why_person or self.is_for_agents or self.is_begun):
            return None
        if not rounds or rounds[-1].verdict != "PASS":
            return why_person or "the review has not passed"
        if rounds[-1].subject.digest != self.subject.digest:
            return "it changed after it was approved"
        if why_person and (rounds[-1].reviewer != PERSON or not set(self.flags) <= set(rounds[-1].cleared)):
            return why_person
        if why_person and self.is_for_pull and not rounds[-1].pull_reviews:
            return "it was not approved on its pull request"
        if self.state.review_open_in(self.phase):
            return "a review is open"
        return None if self.agent_has_passed(rounds) else "the reviewing agent has not passed it"

    def agent_has_passed(self, rounds: Sequence[Decided]) -> bool:
        """For a gate that is for agents. One that gave up has left the decision to a person."""
        by_agents = [decided for decided in rounds if decided.reviewer not in (PERSON, SELF) or decided.escalated]
        if not self.is_for_agents or (by_agents and by_agents[-1].escalated):
            return True
        return bool(by_agents) and self._passes(by_agents[-1])

    def next_reviewer(self, panel: Sequence[str]) -> str | None:
        """Each has rounds until it passes. The last must have passed this very change, unless a person follows."""
        if self.escalation:
            return None
        latest = {decided.reviewer: decided for decided in self.since_person}
        for name in panel:
            if name not in latest or latest[name].verdict != "PASS":
                return name
        has_last_word = self.is_for_agents or not self.why_person()
        return panel[-1] if panel and has_last_word and not self._passes(self.since_person[-1]) else None

    def why_escalate(self, findings: Iterable[Finding], limit: int) -> str:
        """For an agent's WARN or FAIL: why another fix is not worth asking for, if it is not."""
        known = {identity(f) for decided in self.since_person if decided.verdict != "PASS" for f in decided.findings}
        found = set(map(identity, findings))
        if not found:
            return "the reviewing agent rejected it and named no finding"
        if found & known:
            return "a finding came back after its fix"
        return f"the limit of {limit} rounds is reached" if self.state.setbacks + 1 >= limit else ""

    def last_look(self, reviewer: str) -> Decided | None:
        """The round in which `reviewer` last gave a verdict, unless a FAIL since calls for a full review."""
        for decided in reversed(self.rounds):
            if decided.reviewer == reviewer or decided.verdict == "FAIL":
                return decided if decided.verdict != "FAIL" else None
        return None

    @property
    def is_begun(self) -> bool:
        """Once a reviewer has been called on, it takes a PASS to leave."""
        return bool(self._events or self.state.review_open_in(self.phase))

    @property
    def _rules(self) -> Phase:
        return self.state.workflow.phases[self.phase]

    @property
    def _from_person(self) -> list[Decided]:
        rounds = self.rounds
        return rounds[max((index for index, each in enumerate(rounds) if each.reviewer == PERSON), default=0) :]

    @property
    def _events(self) -> list[Decided | Absent]:
        events = self.state.reviews
        if self._rules.do == "review" and self.state.reopened:
            events = events[self.state.reviews_before_reopening :]
        return [event for event in events if event.phase == self.phase]

    def _passes(self, decided: Decided) -> bool:
        return decided.verdict == "PASS" and decided.subject.digest == self.subject.digest
