import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.errors import InputError
from orchestrator.journal import codec
from orchestrator.journal.packing import pack
from orchestrator.journal.records import Absent, Blocked, Checked, Landed, Moved, Retried, Skipped, Started
from orchestrator.journal.state import fold
from orchestrator.workflow.model import Phase, Workflow

PHASES = {"a": Phase("tasks", {"pass": "b"}), "b": Phase("archive")}
STARTED = Started("x", Workflow("w", "a", PHASES), "x.md", "x.md", "X", "work", "main", "0")
EVENTS = [
    Blocked("1", "red"),
    Retried("1", "me"),
    Landed("1", (), (), ()),
    Blocked("2", "red"),
    Skipped("2", "me", "no"),
]
RECORDS = [codec.new_record(event, clock) for clock, event in enumerate([STARTED, *EVENTS])]


@settings(derandomize=True, database=None, max_examples=30)
@given(st.permutations(RECORDS))
def test_the_state_does_not_depend_on_the_order_of_the_lines(records):
    lines = b"\n".join(msgspec.json.encode(pack(record, [])) for record in records)
    state = fold(codec.read_journal("journal", {"x.jsonl": lines}), "journal")
    assert (list(state.landed), list(state.skipped), state.blocked) == (["1"], ["2"], {})


def test_a_later_state_leaves_the_earlier_one_as_it_was():
    state = fold(RECORDS[:2], "journal")
    assert not state.after(RECORDS[2:3]).blocked
    assert list(state.blocked) == ["1"]


@pytest.mark.parametrize(
    "event", [Moved("a", "gone", "pass", ""), Checked("a", "", (), False), Absent("gone", "code", 0, "critic", "")]
)
def test_a_record_of_a_phase_that_the_workflow_lacks_is_damaged(event):
    later = [codec.new_record(event, 1), codec.new_record(Moved("a", "b", "pass", ""), 2)]
    with pytest.raises(InputError, match="does not fit the item's workflow"):
        fold([RECORDS[0], *later], "journal")
