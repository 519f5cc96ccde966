"""What a task's attempts so far call for next."""

from collections.abc import Sequence

from orchestrator.repo.shelf import Draft

_NEED_A_PERSON = ("baseline", "permission", "question")
"""The failures that another attempt would only repeat."""


class Tries:
    def __init__(self, drafts: Sequence[Draft], recorded: int, most: int) -> None:
        """`recorded` is the number of the last attempt that the journal has, and `most` the limit on those after it."""
        self._drafts, self._most = drafts, most
        self.pending = [draft for draft in drafts if draft.attempt.number > recorded]
        self.failed = [draft for draft in self.pending if draft.attempt.failure]
        self.next_number = recorded + len(self.failed) + 1
        self._cause = _cause(self.failed[-1]) if self.failed else ""

    @property
    def can_land(self) -> bool:
        return any(not last.attempt.failure and not last.attempt.interrupted for last in self.pending[-1:])

    @property
    def need_a_person(self) -> bool:
        return self._cause in _NEED_A_PERSON

    @property
    def are_used_up(self) -> bool:
        return self.need_a_person or len(self.failed) >= self._most

    @property
    def next_is_alone(self) -> bool:
        """After a conflict the last attempt has the branch to itself, so that crowding alone blocks no task."""
        return self._cause == "conflict" and len(self.failed) + 1 == self._most

    @property
    def to_carry_on(self) -> list[Draft]:
        """An answer carries on from the work that led to the question."""
        return self.pending or self.ended_by("question")

    def ended_by(self, cause: str) -> list[Draft]:
        """The last draft, recorded or not, if it failed in this way."""
        return [draft for draft in self._drafts[-1:] if _cause(draft) == cause]


def _cause(draft: Draft) -> str:
    return draft.attempt.failure.kind if draft.attempt.failure else ""
