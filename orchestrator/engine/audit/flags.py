"""A weakened check has its flag. These are worked out again from the code, so that none can be left out."""

from collections.abc import Iterator
from dataclasses import replace

from orchestrator.engine.audit.report import Violation, first_difference
from orchestrator.engine.audit.spans import Span, last_record
from orchestrator.engine.item import Item
from orchestrator.engine.proving.weakened import weakened_between
from orchestrator.engine.reviews.subject import commit_of, own_change
from orchestrator.journal.evidence import Flag
from orchestrator.journal.records import PERSON, Completed
from orchestrator.proof.python_outline import PYTHON


def missing_flags(item: Item, span: Span, notes: list[str]) -> Iterator[Violation]:
    """For a complete item. Whether a person cleared the flags that it has is a question for its gates."""
    assert item.state.completed
    objects, verdicts = item.project.repo.objects, item.state.decided()
    end = commit_of(item, last_record(item, Completed)) or item.tip
    # What the branch held before the item raises no flag in a run, so it takes a person's review to let it through.
    is_seen = item.state.started.stacked or (verdicts and verdicts[-1].reviewer == PERSON)
    start = own_change(replace(item, tip=end)).start if is_seen else item.project.repo.merge_base(span.base, end)
    own = {change.path: change for change in item.state.completed.files}
    raised = set(map(_subject, item.state.raised))
    is_same_python = any(checked.python == PYTHON for checked in item.state.checked.values())

    def is_own(path: str) -> bool:
        """A squash can put several items' changes to one file between the same two commits."""
        sides = (objects.id(f"{commit}:{path}") or "" for commit in (start, end))
        return path in own and (own[path].old, own[path].new) == tuple(sides)

    weakened = weakened_between(item, start or span.base, end)
    for flag in weakened.flags:
        # One flag for many deleted files lists them as a diff would.
        path = flag.path or flag.lines.partition("\n")[0].removeprefix("-")
        if _subject(flag) in raised or not is_own(path):
            continue
        if path in weakened.unread and not is_same_python:
            notes.append(f"Python {PYTHON} cannot parse all the tests of {path}, so the run's reading of them stands")
        else:
            line = first_difference(objects.blob(own[path].old), objects.blob(own[path].new))
            message = f"no person has signed this off: {flag}"
            yield Violation("flag", path, line, message, f"phasegate reopen {item.target}", item.id)


def _subject(flag: Flag) -> tuple[str, str]:
    """A file has one flag for its weakenings. Which kind a conftest.py gets depends on the Python that reads it."""
    return "test-weakened" if flag.kind == "runner-changed" and flag.path.endswith(".py") else flag.kind, flag.path
