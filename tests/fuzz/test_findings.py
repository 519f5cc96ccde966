"""What the fuzzers have found."""

import json

import pytest

from orchestrator.errors import InputError
from orchestrator.journal.marks import mark_of
from orchestrator.plan.model import Task
from orchestrator.review.findings import NoVerdict, read_finding, read_question, read_report
from orchestrator.review.reading import read_sheet
from orchestrator.review.sheet import DECISIONS, carry, fill
from tests.fuzz import readers, seeds


@pytest.mark.parametrize(("read", "samples"), [(readers.review, seeds.reviews), (readers.record, seeds.journals)])
def test_the_stored_items_go_all_the_way_through_the_readers(read, samples):
    assert read(samples()[0]) is None


def test_a_long_word_in_a_finding_is_read_at_once():
    """It is not timed. A pattern that tried every way to split the word would take many minutes over these."""
    assert {read_finding(f"major: {'a' * 19_000} in app.py:3").file for _ in range(300)} == {"app.py"}


def test_a_task_with_a_long_run_of_blank_lines_is_marked_at_once():
    assert mark_of(Task("1", "One", text="a" + "\n" * 200_000 + "b")) == mark_of(Task("1", "One", text="a b"))


def test_a_question_is_found_after_any_number_of_lines_that_ask_none():
    assert read_question("BLOCKED: none\n" * 50_000 + "QUESTION: Which?\n- This") == "Which? - This"


@pytest.mark.parametrize("field", ['"count": ' + "9" * 5000, r'"\ud800": 1'], ids=["long-number", "half-a-character"])
def test_json_that_python_cannot_hold_is_no_verdict(field):
    with pytest.raises(NoVerdict):
        read_report(f'{{"verdict": "PASS", {field}}}')


def test_an_overlong_character_number_in_a_review_is_passed_over():
    assert (
        readers.review(readers.awaiting_review()[1].sheet.replace("] PASS", f"] PASS &#{'9' * 5000};").encode()) is None
    )


def test_a_tick_among_the_implementers_words_is_no_verdict_on_the_next_sheet():
    opened = readers.awaiting_review()[1]
    text = f"{opened.sheet.replace('[ ] PASS', '[x] PASS')}\n## {DECISIONS}\n\n- [x] PASS\n"
    carried = carry(read_sheet(text, opened).answers, opened.boxes, opened.boxes)
    answers = read_sheet(fill(opened, carried), opened).answers
    assert (answers.verdict, answers.notes) == (None, {DECISIONS: ["- [x] PASS"]})


def journal_with(kind, change):
    """A stored journal as far as its first record of this kind, which is changed."""
    records = list(map(json.loads, seeds.journals()[0].split(b"\n")))
    last = next(record for record in records if record["event"]["type"] == kind)
    change(last)
    return "\n".join(map(json.dumps, records[: records.index(last) + 1])).encode()


DAMAGE = {
    "no-date": ("landed", lambda record: record.update(at="yesterday")),
    "endless-call": ("landed", lambda record: record["spent"][0].update(seconds=1e308)),
    "dead-end": ("started", lambda record: record["event"]["workflow"]["phases"]["implementation"].pop("next")),
    "no-verdict-box": ("opened", lambda record: record["event"].update(boxes=[])),
    "box-off-the-sheet": ("opened", lambda record: record["event"]["boxes"][-1].update(line=500)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_record_of_the_right_types_that_makes_no_sense_is_damaged(damage):
    with pytest.raises(InputError) as caught:
        readers.record(journal_with(*DAMAGE[damage]))
    assert caught.value.code == "bad-record"
