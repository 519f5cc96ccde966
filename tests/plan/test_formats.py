"""Plans with no task headings and no boxes, or with more than one list."""

import json
from codecs import BOM_UTF8

import pytest

from orchestrator.errors import InputError
from orchestrator.plan.model import HowToRead
from orchestrator.plan.reader import read_plan
from orchestrator.plan.ticks import digest, tick, untick
from tests.plan.samples import COPILOT, CURSOR, GSD, RALPH, STEPS, TWO_LISTS


def titles(plan):
    return [task.title for task in plan.tasks]


@pytest.mark.parametrize(
    "body",
    [
        "## Step 1: Pick\ntext\n## Step 2 — Pack\n",
        "## Implementation\n### Phase 1: Pick\n1. a\n2. b\n### Phase 2: Pack\n",
        "## Changes\n### 1. Pick\n### 2. Pack\n### 3. Out of scope\n",
        "## 1. Pick\n## 2. Pack\n",
        "## Phase 0: Pick\n## Wave 1: Pack\n",
        "- T20 crates only\n## Session 1 — Pick\n## Session 2 — Pack\n",
        "## Files to create\n### Pick\n## Files to modify\n### Pack\n",
        "## Steps\n1. Pick\n   - gently\n2. Pack\n",
        "## Proposed changes\n### Pick\n### Pack\n",
        "## Plan\n**Step 1: Pick**\n\ntext\n\n**Step 2: Pack**\n",
        "## Orchard\n### Step 1: Pick\n## Shed\n### Step 2: Pack\n",
        "## Phase 1: Harvest\n### 1.1 Pick\n## Phase 2: Ship\n### 2.1 Pack\n",
        "## 1. Overview\n## 2. Risks\n## 3. Implementation steps\n### 3.1 Pick\n### 3.2 Pack\n",
        "## Changes\n### 1. Pick\n### 2. Pack\n## Implementation order\n1. Ladder\n2. Crates\n",
        "## Phase 1: Harvest\n- [ ] Pick\n## Phase 2: Ship\n- [ ] Pack\n## Abnahme\n- [ ] Nothing is bruised\n",
        "## Progress\n- [ ] Pick\n- [ ] Pack\n## Plan of Work\n### Milestone 1: Trees\n### Milestone 2: Crates\n",
    ],
)
def test_the_work_is_found_beside_context_and_verification(read, body):
    before = "# Apples\n## Context\n1. Apples rot\n2. Crates are few\n"
    plan = read(f"{before}{body}## Verification\n- [ ] The crates are full\n- [ ] None is bruised\n")
    assert titles(plan) == ["Pick", "Pack"]
    assert plan.tasks[1].after == (plan.tasks[0].id,)
    assert any('2 boxes under "Verification"' in other for other in plan.left_out)


def test_steps_have_their_files_checks_and_context(read):
    plan = read(STEPS)
    first, last = plan.tasks
    assert (first.files, first.checks, last.checks) == (("1.txt",), (), ("test -f 1.txt", "test -f 2.txt"))
    assert "Apples rot" in plan.context and "Use the ladder" not in plan.context


@pytest.mark.parametrize(
    ("line", "checks", "is_manual"),
    [
        ("1. Run `npm test`", ("npm test",), False),
        ("- Types: `npx tsc --noEmit` reports no errors", ("npx tsc --noEmit",), False),
        ("- [ ] go build ./shed passes", ("go build ./shed",), False),
        ("```sh\nuv run --extra dev pytest\n```", ("uv run --extra dev pytest",), False),
        ("- Run `node pick.js pear`, which should fail", (), False),
        ("- `make test` in the shed folder", (), False),
        ("- `npm run dev`", (), True),
        ("- Click Pack in the browser", (), True),
        ("- `git push`", (), False),
    ],
)
def test_a_verification_line_is_a_check_only_if_it_can_judge_the_work(read, line, checks, is_manual):
    [task] = read(f"## Step 1: Pick\n## Verification\n{line}\n").tasks
    assert (task.checks, bool(task.manual)) == (checks, is_manual)


def test_a_step_may_be_marked_done_or_share_its_number(read):
    plan = read("## Step 1: Pick ✅ COMPLETE\n## Step 2: Complete the crate\n## Step 2: Pack\n")
    assert [(t.id, t.title, t.done) for t in plan.tasks] == [
        ("1", "Pick", True),
        ("2", "Complete the crate", False),
        ("2b", "Pack", False),
    ]


def test_two_lists_that_could_be_the_tasks_are_refused_until_one_is_chosen(refusal):
    error = refusal(TWO_LISTS)
    assert '2 steps under "Changes" (line 3)' in error.message and '2 phases under "Migration plan"' in error.message
    assert "--tasks Changes or --tasks 'Migration plan'" in error.hint and "--from plan.md" in error.hint
    plan = read_plan(TWO_LISTS.encode(), "plan.md", how=HowToRead(heading="migration plan"))
    assert titles(plan) == ["Copy", "Switch"] and plan.left_out == ('2 steps under "Changes" (line 3)',)
    with pytest.raises(InputError, match="no list under a heading"):
        read_plan(TWO_LISTS.encode(), "plan.md", how=HowToRead(heading="Chnages"))


@pytest.mark.parametrize(
    "text",
    [
        "# A\n## Design\nProse.\n## Verification\n- [ ] It works\n",
        "# A\n## Features\n### 1. Fast\n### 2. Small\n",
        "# A\n## Step 1: Pick\n## Step 2: Pack\n## Odds and ends\n- [ ] Oil the ladder\n",
        "# A\n## Context\n1. Apples rot\n2. Crates are few\n",
    ],
)
def test_a_list_that_may_not_be_the_work_is_never_taken_in_silence(refusal, text):
    assert "--from" in refusal(text).hint


@pytest.mark.parametrize("indent", ["", "  "])
def test_a_dot_zero_box_is_a_parent(read, indent):
    plan = read(f"## Tasks\n- [ ] 1.0 Harvest\n{indent}- [ ] 1.1 Pick\n{indent}- [ ] 1.2 Pack\n- [ ] 2.0 Sell\n")
    assert [(task.id, len(task.parents)) for task in plan.tasks] == [("1.1", 1), ("1.2", 1), ("2.0", 0)]


def test_cursor(read):
    plan = read(CURSOR)
    assert [(t.id, t.done, t.after) for t in plan.tasks] == [
        ("ladder", True, ()),
        ("pick", False, ("ladder",)),
        ("pack", False, ("ladder",)),
    ]
    assert (plan.title, plan.goal, plan.left_out) == ("Apples", "Fill the crates", ("the cancelled todo juice",))
    assert plan.tasks[1].files == ("src/pick.ts",) and "Pick from the top" in plan.context


def test_gsd(read):
    pick, look, key = read(GSD).tasks
    assert (pick.title, pick.changes, pick.checks) == ("Pick", ("1.txt",), ("test -f 1.txt && test -f README.md",))
    assert [(task.by_person, task.checks) for task in (look, key)] == [("confirm", ()), ("do", ())]


def test_a_plan_that_quotes_another_format_is_not_one(read):
    quoted = '```\n<task>\n<name>No</name>\n</task>\n| TASK-001 | No | |\ntodos:\n"userStories"\n```\n'
    assert titles(read(f"- [ ] Pick\n\n{quoted}")) == ["Pick"]


def test_ralph(read, refusal):
    plan = read(RALPH)
    assert [(t.id, t.done, t.after) for t in plan.tasks] == [
        ("US-2", True, ()),
        ("US-3", False, ("US-2",)),
        ("US-1", False, ("US-3",)),
    ]
    assert "- None is bruised" in plan.tasks[2].text
    assert "US-2" in read(RALPH.replace('"passes": true\n', '"passes": "cancelled"\n')).left_out[0]
    assert "user stories cannot be read" in refusal(RALPH[:-9]).message


def test_copilot(read):
    plan = read(COPILOT)
    assert [(t.id, t.done, t.group) for t in plan.tasks] == [
        ("TASK-001", True, "Phase 1"),
        ("TASK-002", False, "Phase 1"),
        ("TASK-003", False, "Phase 2"),
    ]
    assert plan.tasks[1].title == "Pick `red | green` apples" and "GOAL-001: Harvest" in plan.tasks[1].text


SAVED = {
    "plain": lambda data: data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: BOM_UTF8 + data,
    "no final newline": bytes.rstrip,
    "trailing spaces": lambda data: data.replace(b"\n", b" \n"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("text", [STEPS, CURSOR, GSD, RALPH, COPILOT], ids=lambda text: text[:12])
def test_a_file_reads_and_is_marked_the_same_however_it_is_saved(text, saved):
    def said(data):
        return [(t.id, t.title, t.done, t.after, t.checks, t.files) for t in read_plan(data, "plan.md").tasks]

    data = marked = SAVED[saved](text.encode())
    assert said(data) == said(text.encode())
    left = [task for task in read_plan(data, "plan.md").tasks if not task.done]
    for task in left:
        marked = tick(marked, task)
    assert digest(marked) == digest(data)
    assert marked == data if text in (STEPS, GSD) else all(task.done for task in read_plan(marked, "plan.md").tasks)
    for task in left:
        marked = untick(marked, task)
    assert marked == data


def test_marking_changes_only_the_tools_own_mark(read):
    def marked(text, index):
        return tick(text.encode(), read(text).tasks[index]).decode()

    assert marked(CURSOR, 1) == CURSOR.replace("status: pending", "status: completed", 1)
    assert marked(COPILOT, 2) == COPILOT.replace("| Pack |           |", "| Pack | ✅        |")
    assert [story["passes"] for story in json.loads(marked(RALPH, 2))["userStories"]] == [True, True, False]


@pytest.mark.parametrize(
    ("title", "by_person"),
    [
        ("Task: Conductor - User Manual Verification 'Harvest'", "confirm"),
        ("Manually test the scale", "confirm"),
        ("Human review of the labels", "confirm"),
        ("Buy a ladder (manual)", "do"),
        ("Manual step: sign the lease", "do"),
        ("Write the manual", ""),
        ("Manual mode for the press", ""),
        ("Human-readable labels", ""),
    ],
)
def test_a_task_that_says_it_is_for_a_person(read, title, by_person):
    assert read(f"- [ ] {title}\n").tasks[0].by_person == by_person
