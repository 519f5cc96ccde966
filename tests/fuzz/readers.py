"""Takes any bytes as far as a user's data goes. Each function returns, or raises an error of phasegate's own."""

from contextlib import suppress
from functools import cache

from orchestrator.errors import InputError
from orchestrator.journal import codec, records
from orchestrator.journal import log_rows as story
from orchestrator.journal.board import Board
from orchestrator.journal.evidence import total
from orchestrator.journal.log_rows import pull_rows
from orchestrator.journal.marks import mark_of
from orchestrator.journal.packing import pack, unpack
from orchestrator.journal.state import fold
from orchestrator.plan import graph, ticks
from orchestrator.plan.append import NewTask, append_task
from orchestrator.plan.lint import lint_plan
from orchestrator.plan.parallel import infer_parallel
from orchestrator.plan.reader import read_plan
from orchestrator.review.documents import unwritten
from orchestrator.review.findings import NoVerdict, read_question, read_remarks, read_report
from orchestrator.review.gate import Gate
from orchestrator.review.reading import read_sheet
from orchestrator.review.sheet import carry, fill
from orchestrator.text import decode
from tests.fuzz import seeds


class Around:
    """A repository in which no file exists, and every spec is the plan itself."""

    checks = ()

    def __init__(self, data):
        self._data = data

    def lacks(self, path):
        return True

    def read(self, path, *, beside=False):
        return path, self._data


def plan(data):
    """Linted, read, ordered, ticked and added to."""
    with suppress(InputError):
        lint_plan(data, "plan.md", Around(data))
    read = read_plan(data, "plan.md")
    for tasks in (read.tasks, infer_parallel(read).tasks):
        assert sum(map(len, graph.waves(tasks))) == len(tasks)
        graph.remaining_path(tasks)
    task = read.tasks[len(data) % len(read.tasks)]
    mark_of(task)
    ticked = ticks.tick(data, task)
    assert ticks.digest(ticked) == ticks.digest(data) == ticks.digest(ticks.untick(ticked, task))
    assert [each.id for each in read_plan(ticked, "plan.md").tasks] == [each.id for each in read.tasks]
    append_task(data, "plan.md", NewTask("One more"))


def review(data):
    """As an agent's answer, as a document, and as a review file that is put to the gate and then restored."""
    text = decode(data, "CODE_REVIEW.md")
    with suppress(NoVerdict):
        read_report(text)
    read_remarks(text), read_question(text), unwritten(text, "", ["Findings"])
    state, opened = awaiting_review()
    answers, problems = read_sheet(text, opened, ["design"])
    findings = tuple(answers.findings(opened.boxes))
    if not problems:
        verdict = records.Decided(
            opened.phase, opened.topic, opened.round, opened.subject, answers.verdict, records.PERSON, "Ada", findings
        )
        record = unpack(pack(codec.new_record(verdict, state.clock + 1), []), {}, codec.FORMAT)
        gate = Gate(state.after([record]), opened.phase, opened.subject, 3, ())
        assert (gate.why_shut() is None) == (answers.verdict == "PASS")
    restored = fill(opened, carry(answers, opened.boxes, opened.boxes))
    assert read_sheet(restored, opened).answers.verdict != "PASS"


def record(data):
    """A journal with a record on each line: decoded, folded, told as a story and put to each gate."""
    read = read_plan(seeds.stored_plan(), "plan.md")
    state = _fold(data.split(b"\n")).numbered_by(read)
    board = Board(read, state)
    list(story.log_entries(state, board, state.pair_commits([("1", "c0ffee")])))
    story.transitions(state), story.rounds(state), pull_rows(state), str(total(state.spent.values()))
    board.ready(), list(map(board.proved, read.tasks)), list(map(str, state.deferred)), state.round
    for opened in (opened for opened in state.opened.values() if opened.sheet):
        gate = Gate(state, opened.phase, opened.subject, state.rules.tier, tuple(state.flags))
        gate.why_shut(), gate.next_reviewer(state.rules.reviewers)
        answers = read_sheet(opened.sheet.replace("[ ]", "[x]"), opened).answers
        answers.comments, answers.back_to = dict.fromkeys(answers.ticked, "a remark"), "design"
        fill(opened, answers)


def _fold(lines):
    """Only a record of format 1 says which format it is in."""
    files = {f"{number}-record.json": line for number, line in enumerate(lines) if b'"format"' in line}
    files["item.jsonl"] = b"\n".join(line for line in lines if b'"format"' not in line)
    return fold(codec.read_journal("journal", files), "journal")


@cache
def awaiting_review():
    lines = seeds.journals()[0].split(b"\n")
    last = max(index for index, line in enumerate(lines) if b'"type": "opened"' in line)
    state = _fold(lines[: last + 1])
    return state, state.records[-1].event
