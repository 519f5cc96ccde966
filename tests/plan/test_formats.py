"""Plans with no task headings and no boxes, or with more than one list."""

import json
import shlex
from codecs import BOM_UTF8

import pytest

from orchestrator.errors import InputError
from orchestrator.plan.append import NewTask, append_task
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
        "## Changes\n### 1. Pick\n## Impact\n## Agreed since\n### 2. Pack\n",
        "## Track 1: Pick\n## Track 2: Pack\n## Execution order\n### Phase 1: Together\n### Phase 2: Later\n",
        "## Phase 1: Harvest\n- [ ] Pick\n## Phase: Review fixes\n- [ ] Pack\n",
        "## Tasks\n| # | Task | Depends on |\n|--|--|--|\n| 1 | Pick | - |\n| 2 | **Pack** | 1 |\n",
        "## 1. Trees\n## 2. Soil\n## 3. Roadmap\n- [ ] Pick\n- [ ] Pack\n",
        "## 一、后端改造\n### 1. Pick\n## 二、前端\n### 1. Pack\n",
        "## R1: Pick\n### Problem\n## R2: Pack\n",
        "## Option A: Wait\n## Option B: Sell\n## Track A: Pick\n## Track B: Pack\n",
        "## Backend\n### 1. Pick\n## Frontend\n### 1. Pack\n",
        "## Backend\n### Pick\n### Ladder unchanged\n## Frontend\n### Pack\n",
        "## 1. Choose a crate\n## 2. Execution phases\n1. Pick\n2. Pack\n## 3. After the harvest\n",
        "## 1. Trees\n## 2. Season\n### Phase 1: Pick\n### Phase 2: Pack\n## 3. Soil\n",
        "## 1. Trees\n## 2. Implementation plan\n1. Pick\n2. Pack\n## 3. Soil\n",
        "## Changes\n### 1. No ladder changes\n- It holds\n### 2. Pick\n### 3. Pack\n",
        "## Files to modify\n### New files\n### Modified files\n## Implementation order\n1. Pick\n2. Pack\n",
        "## Tasks / Subtasks\n- [ ] Pick\n- [ ] Pack\n## Dev Notes\n### Testing\n- [ ] Jest\n",
        "## Crate usage implementation plan\n### 1. Pick\n### 2. Pack\n",
        "## Step 1: Pick\n## Step 2: Pack\n## Integration checklist\n- [ ] The lids fit\n",
        "## Milestone M1 — Pick\n## Milestone M2 — Pack\n",
        "## 6.1 Pick\n## 6.2 Pack\n",
        "## Steps\n1. **Step 1**: Pick\n2. **Step 2**: Pack\n",
        "## Phase 1: Pick — Complete\n## Phase 2: Pack\n## Deliverables\n- [ ] A full crate\n",
        "## Implementation status: begun\n- [x] Pick\n- [ ] Pack\n## Phase 1: Trees\n## Phase 2: Crates\n",
        "## Stories\n### 1. Pick\n### 2. Pack\n",
        "## Step 1: Pick\n- [ ] Done\n## Step 2: Pack\n- [ ] Done\n",
        "## 1. Current state analysis\n## 2. Target architecture of the shed\n- [ ] Pick\n- [ ] Pack\n",
        "## Tasks\n- [ ] Pick\n- [ ] Pack\n## QA Results\n### Improvements\n- [ ] A taller ladder\n",
        "## Changes by page\n### 1. Pick\n### 2. Pack\n",
        "## Tracker\n### Tasks\n- [ ] Pick\n### Testing\n- [ ] Pack\n## Step 1: A\n## Tasks\n- [ ] All\n",
        "## Détail des modifications\n### 1. Pick\n### 2. Pack\n",
        "## План реализации\n### 1. Pick\n### 2. Pack\n",
        "## Urgent\n### 1. Pick\n## Soon\n### 2. Pack\n",
        "## Urgent\n### TREE-01: Pick\n## Soon\n### SHED-01: Pack\n",
        "## Part A: Trees\n### JOB-1: Pick\n## Part B: Shed\n### JOB-2: Pack\n",
        "## Plan 1: Pick\n### Changes required\n#### 1. Ladder\n#### 2. Bag\n## Plan 2: Pack\n",
        "## Backend\n### 1. Pick\n## Frontend\n### Pack\n",
        "## Backend\n### Ladder\n### Bag\n## Sequencing\n1. Pick\n2. Pack\n",
        "## Execution\n| Step | Description |\n|--|--|\n| 1 | Pick |\n| 2 | Pack |\n## Changes\n### Ladder\n",
        "## Phase 1: Pick\n## Phase 2: Pack\n## Phase 3: Juice (future)\n",
        "## Phase 1: Pick\n## Phase 2: Pack\n## Exit checklist\n### Shed\n- [ ] It is swept\n",
        "## Phase 1: Pick\n### Wiring\n- [ ] Hook\n### Changes\nAll.\n## Phase 2: Pack\n### Wiring\n- [ ] Lid\n",
        "## Plan\n### Phase 1: Pick all\n### Phase 2: Rest\n## Steps\n### Phase 1: Pick\nHow.\n### Phase 2: Pack\n",
        "## 1. Orchard goals\n## 2. Soil\n## 3. Sun\n## 4. Implementation steps & dates\n1. Pick\n2. Pack\n",
        "## Tickets\n- TASK-1: Rot\n- TASK-2: Wasps\n- TASK-3: Hail\n## Step 1: Pick\n## Step 2: Pack\n",
        "## Steps\n1. Pick\n2. Pack\n## Checklist\n- [ ] Tests pass\n- [ ] Docs updated\n",
        "## Changes\n### Pick\n### Pack\n## Before merging\n- [ ] Ask the farmer\n",
        "## Changes\n1. Pick\n2. Pack\n## Deployment steps\n1. Merge\n2. Restart\n",
        "## Approach\n1. Pick\n2. Pack\n## Breaking changes\n1. Lids\n2. Labels\n",
        "## Plan\nToday it goes so:\n1. Shake\n\nInstead:\n1. Pick\n2. Pack\n\nOut of scope:\n1. Juice\n",
        "## Changes\nThere are two sorts:\n1. Red\n2. Green\n### Pick\n### Pack\n",
        "## Tickets\n### TREE-999: Pick\n### TREE-1000: Pack\n",
        "## Earlier\n- [x] Plant\n## Phase 1: Pick\n## Phase 2: Pack\n",
        "## Scope\n### Pick\n### Pack\n",
        "## Issue 1 — Pick\n**Step A — Add a ladder**\n\n**Step B — Add a bag**\n## Issue 2 — Pack\n",
        "## P0 — Fix now\n### 1. Pick\n## P1 — In the current season\n### 2. Pack\n",
        "## Fix plan\n### Phase 1: Pick\n## Phase 2: Pack\n",
        "## Phases\n### Trees\n#### Fix A1: Pick\n### Shed\n#### Fix B1: Pack\n",
        "## Changes\n### 1. Pick\n### 2. Pack\n### 3. The ladder — no change (it holds)\n",
        "## 1. Trees\n## 2. Phase 1: Pick\n## 3. Phase 2: Pack\n## 4. Soil\n",
        "## 第一步：Pick\n## 第二步：Pack\n",
        "## Season\n### Phase 4-1: Pick\n### Phase 4-2: Pack\n",
        "## Task Group 1.1 — Pick\n## Task Group 1.2 — Pack\n## Dependency order\n1. Trees\n2. Shed\n",
        "## Stream A: Pick\n### Phase 1: Red\n### Phase 2: Green\n## Stream B: Pack\n### Phase 1: Red\n",
        "## Phase A — Trees\n### A1. Pick\n## Phase B — Shed\n### B1. Pack\n",
        "## Phase 1: Pick\n## Phase 2: Pack\n## Phase 1 findings\nThey were ripe.\n",
        "## Phase 1: Pick\n**Complete when:**\n- [ ] Bare trees\n## Phase 2: Pack\n**Exit criteria**\n- [ ] No gaps\n",
        "## Phase 1: Pick\n- [ ] All trees are bare\n## Phase 2: Pack\n- [ ] Every lid is shut\n",
        "## Phase 1: Pick\n- [ ] Fetch a ladder\n## Phase 2: Pack\nIn the shed.\n",
        "## Work\n- [ ] Pick\n- [ ] Pack\n## After completion\n- [ ] Show the farmer\n",
        "## Tasks\n- [ ] Pick\n- [ ] Pack\n## QA Results\n### Review\n#### Found\n- [x] A loose rung\n",
        "## Steps\n| # | Owner | Outcome |\n|-|-|-|\n| 1 | A | Pick |\n| 2 | B | Pack |\n\n**Phase 2 note**: slowly.\n",
        "## Fixes\n### Now\n1. Pick\n### Soon\n2. Pack\n",
        "## Changes\n### 1. Pick\n### 2. Pack\n### 3. No new crates\n## Implementation rules\n1. Gently\n2. Quietly\n",
        "## Steps\n### Step 1: Pick\n### Step 2: Pack\n## Phase 1 scope\nApples alone.\n",
        "## Phases\n| Phase | Focus |\n|-|-|\n| 1 | Trees |\n| 2 | Shed |\n## Phase 1: Pick\n## Phase 2: Pack\n",
        "## Progress\n- [ ] Pick\n- [ ] Pack\n## Plan of Work\n### Milestone 1: Trees\n### Milestone 2: Crates\n",
    ],
)
def test_the_work_is_found_beside_context_and_verification(read, body):
    before = "# Apples\n## Context\n1. Apples rot\n2. Crates are few\n"
    plan = read(f"{before}{body}## Verification\n- [ ] The crates are full\n- [ ] None is bruised\n")
    assert titles(plan) == ["Pick", "Pack"]
    assert plan.tasks[1].after == (plan.tasks[0].id,)
    assert any('2 boxes under "Verification"' in other for other in plan.left_out)


def test_a_row_has_its_status_and_its_order(read):
    rows = "| 0 | Pick | complete | - |\n| 1 | Wash `a\\|b.py` | open | none |\n| 2 | Pack | | 0 |\n"
    plan = read(f"# A\n## Milestones\n| Phase | Milestone | Status | Depends on |\n|-|-|-|-|\n{rows}")
    assert [(t.id, t.done, t.after) for t in plan.tasks] == [("0", True, ()), ("1", False, ()), ("2", False, ("0",))]


def test_a_table_pasted_from_a_web_page_reads_the_same(read):
    text = "# A\n## Steps\n| # | Task | Status |\n|-|-|-|\n| 1 | Pick | Done |\n| 2 | Pack | |\n"
    plan = read(text.replace(" |", "\xa0|"))
    assert [(t.id, t.title, t.done) for t in plan.tasks] == [("1", "Pick", True), ("2", "Pack", False)]


def test_a_series_under_any_heading_is_the_tasks_if_it_names_files_and_has_no_rival(read, refusal):
    series = "## Omenat\n### 1. Pick\nIn `pick.py`.\n### 2. Pack\nIn `pack.py`.\n"
    rival = "## Luumut\n### 1. Stone\nIn `stone.py`.\n### 2. Stew\nIn `stew.py`.\n"
    assert titles(read(f"# A\n{series}")) == ["Pick", "Pack"]
    assert "more than one list" in refusal(f"# A\n{series}{rival}").message
    retold = read(f"# A\n{series}{series.replace('Omenat', 'Luumut')}")
    assert retold.left_out == ('2 numbered headings under "Luumut" (line 8)',)


def test_a_to_do_file_needs_no_boxes():
    text = b"# Trees\n- Pick\n  - gently\n# Shed\n1. Pack\n"
    assert titles(read_plan(text, "docs/TODO.md")) == ["Pick", "Pack"]
    with pytest.raises(InputError, match="no tasks"):
        read_plan(b"# Todo app\n" + text, "docs/todo-app.md")


@pytest.mark.parametrize(
    "first",
    [
        "## Phase 1: Pick - implemented\n",
        "## Phase 1: Pick (complete — in the autumn)\n",
        "## Phase 1: Pick\n- **Status**: [x] Resolved\n",
        "## Phase 1: Pick\n### 1. Ladder ✅\n### 2. Bag [DONE]\n",
        "## Log\n### Phase 1: Pick them all (Completed 2026-03-26)\n## Phase 1: Pick\n",
        "## Phase 1: Pick — **DONE 2026-08-17**\n",
        "## Phase 1: Pick\n| # | Task | Status |\n|-|-|-|\n| 1.1 | Ladder | ✅ |\n| 1.2 | Bag | Done |\n",
        "## Status\n| Phase | Status |\n|-|-|\n| P1 Trees | ✅ Done |\n| P2 Shed | Open |\n## Phase 1: Pick\n",
    ],
)
def test_a_phase_is_done_however_the_plan_says_so(read, first):
    plan = read(f"# A\n{first}## Phase 2: Pack (complete crates)\n### 1. Lid ✅\n### 2. Label\n")
    assert [(t.title, t.done) for t in plan.tasks] == [("Pick", True), ("Pack (complete crates)", False)]


@pytest.mark.parametrize(
    ("status", "line"),
    [
        ("**Status:** Phase 1 shipped", 2),
        ("> **Status**: complete", 2),
        ("## Status\nAll is done.", 3),
        ("## Log\n- **Phase 2** landed in May", 3),
        ("| Part | Result |\n|-|-|\n| P1 | Already done |", 4),
        ("Status: not implemented", 0),
        ("Status: not yet implemented", 0),
        ("Phase 1 can be done in a day.", 0),
        ("```\nstatus: done\n```", 0),
    ],
)
def test_a_status_in_prose_is_named_as_left_out(read, status, line):
    plan = read(f"# A\n{status}\n## Phase 1: Pick\n## Phase 2: Pack\n")
    assert plan.left_out == (f"the status on line {line}, which marks no task done",) * bool(line)


@pytest.mark.parametrize(
    ("first", "is_done"),
    [
        ("Pick\nUse the ladder.\n- [x] Asked the farmer\n", False),
        ("Pick\n- [x] Asked the farmer\n- Use the ladder\n", False),
        ("Pick\n- [x] Climb the ladder\n", True),
        ("Pick\nUse the ladder.\n- [x] Done\n", True),
        ("Pick\nUse the ladder.\n- [x] Apples\n- [x] Pears\n", True),
        ("Pick ✅\nUse the ladder.\n- [x] Asked the farmer\n", True),
        ("Sign the lease (manual)\nAt the farm.\n- [x] Signed\n", True),
    ],
)
def test_one_ticked_box_beside_a_description_does_not_finish_a_step(read, first, is_done):
    text = f"# A\n## Step 1: {first}## Step 2: Pack\nGently.\n"
    plan, line = read(text), text[: text.index("- [x]")].count("\n") + 1
    assert [task.done for task in plan.tasks] == [is_done, False]
    assert plan.left_out == (() if is_done else (f"the box on line {line}, which marks no task done",))


@pytest.mark.parametrize("heading", ["## Step", "### Task"])
def test_a_note_that_says_done_under_an_open_task_is_named(read, heading):
    plan = read(f"# A\n{heading} 1: Pick ✅\n{heading} 2: Pack\n\n> **Done, last week.**\n")
    assert [task.done for task in plan.tasks] == [True, False]
    assert plan.left_out == ("the status on line 5, which marks no task done",)


def test_a_status_is_named_even_where_another_step_is_marked(read):
    plan = read("# A\n**Status:** Phase 1 shipped\n## Phase 1: Pick\n## Phase 2: Pack ✅\n")
    assert plan.left_out == ("the status on line 2, which marks no task done",)


def test_the_steps_of_a_finished_phase_are_done(read):
    plan = read("# A\n## Phase 1: Trees ✅\n### 1.1 Pick\n### 1.2 Wash\n## Phase 2: Shed\n### 2.1 Pack\n")
    assert [task.done for task in plan.tasks] == [True, True, False]


def test_a_finished_phase_of_another_plan_marks_none_of_this_one(read):
    plan = read("# A\n## Background\n- Phase 1: Planting ✅\n## Phase 1: Pick\n## Phase 2: Pack\n")
    assert [task.done for task in plan.tasks] == [False, False]


def test_a_last_step_may_have_lost_its_number(read):
    plan = read("# A\n## Phase 1: Pick\n## Phase 2: Pack\n## Cleanup: Sweep\n## Risks\n")
    assert [(t.id, t.title) for t in plan.tasks] == [("1", "Pick"), ("2", "Pack"), ("3", "Cleanup: Sweep")]


def test_plain_items_are_the_tasks_where_they_ask_for_work(read):
    areas = "# A\n## Backend\n- {}\n## Frontend\n- {}\n## Files to modify\n- `a.py`\n"
    assert titles(read(areas.format("Add a crate", "Show it"))) == ["Add a crate", "Show it"]
    assert titles(read(areas.format("Crates are wooden", "Lids are red"))) == ["A"]


def test_options_are_no_tasks(read):
    plan = read("# Mend it\n## Fixes\n### Option A: Glue\n### Option B: Nails\n## Verification\n- Climb it\n")
    assert titles(plan) == ["Mend it"]


def test_a_step_that_an_open_fence_hides_is_named(read):
    plan = read("# A\n## Phase 1: Pick\n## Phase 2: Wash\n```\n## Phase 3: Pack\n")
    assert plan.left_out == ('"Phase 3: Pack" (line 5), which stands inside a code fence',)


def test_a_number_in_a_later_checklist_is_no_id(read):
    tasks = "## Tasks\n- [x] Task 1: Pick\n- [x] Task 2: Pack\n"
    assert titles(read(f"{tasks}## Review checklist\n- [x] **10 crates** were filled\n")) == ["Pick", "Pack"]


def test_a_number_in_a_list_of_results_is_no_parent(read):
    plan = read("## Results\n- ✅ 1 tree is bare\n## Tasks\n- [ ] 1.0 Harvest\n  - [ ] 1.1 Pick\n  - [ ] 1.2 Pack\n")
    assert titles(plan) == ["Pick", "Pack"]


def test_a_file_that_is_mostly_boxes_is_read_by_its_boxes(read):
    def boxes(tree):
        return "".join(f"- [ ] {job} {tree}\n" for job in ("Pick", "Wash", "Weigh", "Pack"))

    sprints = f"# A\n## Sprint 1: Red\n{boxes('reds')}## Extras\n{boxes('pears')}## Sprint 2: Green\n{boxes('greens')}"
    assert len(read(sprints).tasks) == 12
    assert (
        len(read(f"# A\n## Soon\n{boxes('reds')}{boxes('pears')}## Remaining tasks\n1. Add a\n2. Add b\n").tasks) == 8
    )


def test_boxes_between_two_steps_are_named(read):
    plan = read("# A\n## Step 1: Pick\nClimb.\n## Extras\n- [ ] Oil the ladder\n## Step 2: Pack\nGently.\n")
    assert (titles(plan), plan.left_out) == (["Pick", "Pack"], ('1 box under "Extras" (line 5)',))


def test_a_priority_is_no_id(read):
    plan = read("# A\n## Phase 1: Trees\n- [ ] **[P0]** Pick\n- [ ] **[P0]** Wash\n- [ ] **[P1]** Pack\n")
    assert [task.id for task in plan.tasks] == ["1", "2", "3"]


def test_numbered_boxes_may_be_tracked_and_validated_below(read):
    work = "# A\n## Work\n- [ ] E-1 Pick\n- [ ] E-2 Pack\n"
    below = "## Completion tracking\n- [ ] E-1 Pick\n- [ ] E-2 Pack\n## Validation\n- [ ] V-1 Bare\n- [ ] V-2 Full\n"
    assert [task.id for task in read(work + below).tasks] == ["E-1", "E-2"]


def test_front_matter_that_is_no_yaml_matters_only_if_it_speaks_to_us(read, refusal):
    text = "---\n{}: a: b\n---\n## Step 1: Pick\n## Step 2: Pack\n"
    assert titles(read(text.format("summary"))) == ["Pick", "Pack"]
    assert "YAML" in refusal(text.format("workflow")).message


def test_a_tick_reads_the_same_whether_or_not_the_plan_is_read_again(read):
    old = "# A\n## Step 1: Pick\nUse the ladder.\n- [ ] Ask the farmer\n## Step 2: Pack\n"
    new = old.replace("[ ]", "[x]")
    assert not read(old).reticked(old.encode(), new.encode()).tasks[0].done
    assert not read(new).tasks[0].done


def test_a_prerequisite_may_be_spelt_as_a_ticket(read):
    plan = read("### Task 001: Pick\n### Task 002: Wash\n### Task 003: Pack\n- **Dependencies**: `task-001`\n")
    assert plan.tasks[2].after == ("001",)


def test_a_dot_zero_box_under_a_heading_of_its_own_is_a_task(read):
    plan = read("### Ladder\n- [ ] 7.0 Mend it\n### Trees\n- [ ] 7.1 Pick\n")
    assert [task.id for task in plan.tasks] == ["7.0", "7.1"]


def test_a_box_with_a_stray_space_is_still_a_task(read):
    text = "- [ ] 1. Harvest\n  - [x] 1.1 Pick\n  - [x ] 1.2 Wash\n  - [] 1.3 Pack\n"
    assert [(t.title, t.done) for t in read(text).tasks] == [("Pick", True), ("Wash", True), ("Pack", False)]
    assert titles(read_plan(text.encode(), "plan.md", how=HowToRead(1))) == ["Pick"]


def test_a_word_may_stand_in_a_tasks_box(read):
    plan = read("## Phase 1: Trees\n- [DONE] **TASK-001**: Pick\n- [TODO] **TASK-002**: Pack\n")
    assert [(t.title, t.done) for t in plan.tasks] == [("Pick", True), ("Pack", False)]


def test_an_item_may_end_in_its_mark(read):
    plan = read("# A\n## Steps\n1. Pick the red apples (done)\n2. Wash them in the shed ✅\n3. Set the crate to DONE\n")
    assert [task.done for task in plan.tasks] == [True, True, False]


def test_a_list_that_goes_on_is_not_said_to_be_under_its_first_heading(read):
    plan = read("# A\n## Urgent\n### 1. Pick\n## Soon\n### 2. Pack\n")
    assert plan.read_as == '2 numbered headings from "Urgent" (line 3)'


@pytest.mark.parametrize(
    "title",
    [
        "Pick - NOT DONE",
        "Pick — PARTIALLY COMPLETE",
        "Pick - 50% COMPLETE",
        "Pick — PART DONE",
        "Mark the crate COMPLETED",
        "Add ✅ labels to full crates",
        "Pick (done: 2 of 5)",
        "Pick (✅ red, ❌ green)",
        "Move full crates to DONE",
        "Show a ✓ on full crates",
        "Add tabs (completed, open)",
        "Build the shed from the mockups",
    ],
)
def test_a_word_of_the_title_is_no_mark(read, title):
    first, _ = read(f"## Step 1: {title}\n## Step 2: Pack\n").tasks
    assert (first.title, first.done) == (title, False)


@pytest.mark.parametrize(
    ("status", "is_done"),
    [
        ("Done", True),
        ("✅ Completed in May", True),
        ("✅", True),
        ("Done except for the top", False),
        ("Done (red), green pending", False),
        ("Complete rewrite wanted", False),
        ("Completely bare", False),
    ],
)
def test_a_status_means_the_same_on_a_line_and_in_a_cell(read, status, is_done):
    line = f"## Step 1: Pick\n**Status:** {status}\n"
    cell = f"## Tasks\n| # | Task | Status |\n|-|-|-|\n| 1 | Pick | {status} |\n| 2 | Pack | |\n"
    assert [read(text).tasks[0].done for text in (line, cell)] == [is_done, is_done]


@pytest.mark.parametrize(
    "text",
    [
        "## Findings\n| ID | Seen |\n|-|-|\n| ROT-01 | ✅ |\n## Fixes\n### ROT-01: Pick\n### ROT-02: Pack\n",
        "## Background\n- Step 1: Add a gate ✅\n## Step 1: Add a ladder\n## Step 2: Pack\n",
        "## Step 1: Pick\nClimb.\n### Prerequisites\n- [x] A ladder\n- [x] A bag\n## Step 2: Pack\n",
        "## Step 1: Pick\nWhen a tree is bare, set:\n- status: completed\n## Step 2: Pack\n",
        "## Steps\n1. Pick\n2. Pack\n\nAlready in place:\n- [x] A ladder\n- [x] A bag\n",
        "## Steps\n1. Pick\n2. Pack\n\nStatus: done\n",
        "## Phase 1: Trees\n### 1.1 Pick ✅\n### Wash them\n## Phase 2: Pack\n",
    ],
)
def test_a_mark_of_something_else_finishes_no_step(read, text):
    assert [task.done for task in read(f"# A\n{text}").tasks] == [False, False]


def test_a_status_table_finds_its_step_where_the_count_starts_again(read):
    status = "# A\n## Status\n| Step | What | Status |\n|-|-|-|\n| {} | Add form | Done |\n"
    steps = "## {}\n### Step 1: Add model\n### Step 2: Add index\n## {}\n### Step 1: Add form\n### Step 2: Add link\n"
    for number, headings in (("Step 1", ("Backend", "Frontend")), ("2.1", ("Phase 1: Data", "Phase 2: Pages"))):
        plan = read(status.format(number) + steps.format(*headings))
        assert [task.title for task in plan.tasks if task.done] == ["Add form"]


@pytest.mark.parametrize(
    ("text", "tasks", "named"),
    [
        ("## Steps\n1. Pick\n\nTests:\n\n2. Weigh\n", ["Pick", "Weigh"], ""),
        ("## Changes\n- Add a lid\n- Add a tag\n\n**Tests:**\n- Weigh\n", ["Add a lid", "Add a tag"], '"Tests"'),
        ("## Step 1: Pick\n## Step 2: Pack\n## Update existing labels\n", ["Pick", "Pack"], '"Update existing labels"'),
        ("## Phase 1: Pick\n### Step 1: Red\n### Add a net\n## Phase 2: Pack\n### Step 2: Lid\n", ["Pick", "Pack"], ""),
        ("## Phase 1: Pick\nFirst add a net.\n### 1.1 Red\n## Phase 2: Pack\n### 2.1 Lid\n", ["Pick", "Pack"], ""),
        ("## Phase 1: A\n### 1.1 Pick\n### Nets\n## Phase 2: B\n### 2.1 Pack\n", ["Pick", "Pack"], '"Nets"'),
        (
            "## Step 1: Pick\n## Step 2: Pack\n## Odds and ends\n- [ ] Oil the ladder\n",
            ["Pick", "Pack"],
            '"Odds and ends"',
        ),
        ("## Design\nProse.\n## Verification\n- [ ] It works\n", ["A"], '1 box under "Verification"'),
        ("## Key changes\n- Add a lid\n## Public API changes\n- Add a tag\n", ["Add a lid", "Add a tag"], ""),
    ],
)
def test_work_is_in_a_task_or_is_named(read, text, tasks, named):
    plan = read(f"# A\n{text}")
    assert titles(plan) == tasks
    assert named in " ".join(plan.left_out) and bool(plan.left_out) == bool(named)


@pytest.mark.parametrize(
    "text",
    [
        "## Migration plan\n1. Pick\n2. Pack\n### Verification\n- [ ] Full\n## Steps\n1. Stone\n2. Stew\n",
        "## Changes in C#\n### Step 1: Pick\n### Step 2: Pack\n## Changes in F#\n### Step 1: Stone\n### Step 2: Stew\n",
        "## Apples\n### Steps\n#### 1. Pick\n#### 2. Pack\n## Plums\n### Steps\n#### 1. Stone\n#### 2. Stew\n",
    ],
)
def test_each_option_in_a_refusal_chooses_its_list(refusal, text):
    options = shlex.split(refusal(f"# A\n{text}").hint.partition(". Or")[0])[3::3]
    chosen = [titles(read_plan(f"# A\n{text}".encode(), "plan.md", how=HowToRead(heading=each))) for each in options]
    assert sorted(chosen) == [["Pick", "Pack"], ["Stone", "Stew"]]


def test_work_beside_the_numbered_steps_is_named_as_left_out(read):
    plan = read("# A\n## Changes\n### 1. Pick\n### 2. Pack\n### Docs\n## Tests to add\n- One for lids\n")
    assert plan.left_out == ('"Docs" (line 5)', 'the text under "Tests to add"')


def test_a_word_in_a_path_makes_no_aside(read):
    paths = ["`src/context.py`", "`src/pick.py`", "`tests/pick.test.ts`"]
    assert titles(read("# A\n## Changes\n" + "".join(f"### {path}\n" for path in paths))) == paths


def test_a_list_of_checks_may_follow_the_steps_under_one_heading(read):
    plan = read("# A\n## Plan\n1. Pick\n2. Pack\n\n**Verification**\n1. Run `pytest`\n")
    assert [(t.title, t.checks) for t in plan.tasks] == [("Pick", ()), ("Pack", ("pytest",))]


def test_a_to_do_file_keeps_what_is_finished_or_refused_out_of_the_work(read):
    plan = read("# TODO\n- ~~Pick~~\n## Tests\n- Weigh\n## Completed\n- Plant\n## Won't do\n- Juice\n")
    assert [(t.title, t.done) for t in plan.tasks] == [("Pick", True), ("Weigh", False)]
    assert plan.left_out[:2] == ('"Completed" (line 5)', '"Won\'t do" (line 7)')


@pytest.mark.parametrize("work", ["## Fix\n", "## Approach\n- Wood\n- Nails\n\n", "## Design\n### Wood\n### Nails\n"])
def test_a_small_plan_with_no_clear_list_is_one_task(read, work):
    plan = read(f"# Mend the ladder\n## Root cause\nA crack.\n{work}Mind `rung.py`.\n## Verification\n- Run `pytest`\n")
    [task] = plan.tasks
    assert (task.title, task.files, task.checks) == ("Mend the ladder", ("rung.py",), ("pytest",))
    assert "A crack." in task.text and plan.read_as == "the whole plan, as one task"


@pytest.mark.parametrize(
    "rest", ["## Scope\nThe shed.\n## Tasks\n<!-- Later. -->\n", "## Validation Commands\n- `true`\n"]
)
def test_a_plan_whose_tasks_are_still_to_be_written_has_none(refusal, rest):
    assert "no tasks" in refusal(f"# Apples\n**Goal:** Full crates\n{rest}").message


def test_a_plan_with_no_list_can_be_given_its_first_task(read):
    text = "# Apples\n## Scope\nThe shed.\n"
    data, added = append_task(text.encode(), "plan.md", NewTask("Pick"))
    assert titles(read(data.decode())) == ["Pick"] and added.id != read(text).tasks[0].id


def test_a_long_plan_with_no_clear_list_is_refused(refusal):
    assert "--from" in refusal("# Mend the ladder\n## Fix\n" + "A rung.\n\n" * 90).hint


@pytest.mark.parametrize("above", ["", "# Plan: a ladder\n"])
def test_a_heading_for_each_file_is_not_outweighed_by_a_list_inside_one(read, above):
    body = "## New: `rung.py`\n## Edit `rail.py`\n## Edit `foot.py`\n## Bug fixes\n1. Rust\n2. Rot\n## Files to touch\n"
    plan = read(f"# Apples\n{above}## Prerequisite\nWood.\n{body}")
    assert titles(plan) == ["New: `rung.py`", "Edit `rail.py`", "Edit `foot.py`", "Bug fixes"]
    assert "Files to touch" in " ".join(plan.left_out)


def test_steps_outweigh_the_headings_of_the_files_that_they_change(read):
    assert titles(read("# Apples\n## `rung.py`\n## `rail.py`\n## Steps\n1. Pick\n2. Pack\n")) == ["Pick", "Pack"]


def test_steps_with_the_names_of_chapters_are_still_steps(read):
    plan = read("# Apples\n## Implementation steps\n### 1. Dependencies\n### 2. Pick\n### 3. Tests\n")
    assert titles(plan) == ["Dependencies", "Pick", "Tests"]


@pytest.mark.parametrize(
    ("items", "tasks"),
    [
        ("1a 2b: 1x 2x 3x 3c", "abc"),
        ("1a 2b: 1x 2x 3c 4d", "abcd"),
        ("1a: 1x 2b: 1x 2x", "ab"),
        ("1a: 1b: 1c", "abc"),
        ("1a 2b 1c 2d", "abcd"),
    ],
)
def test_a_sub_list_with_no_indent_belongs_to_the_step_that_introduces_it(read, items, tasks):
    plan = read("# Apples\n## Steps\n" + "".join(f"{item[0]}. {item[1:]}\n" for item in items.split()))
    assert titles(plan) == list(tasks)


def test_how_the_program_will_run_is_no_list_of_tasks(read):
    plan = read("# A picker\n## Approach\nOne script.\n\nFlow:\n\n1. Open the gate\n2. Climb\n")
    assert titles(plan) == ["A picker"]


@pytest.mark.parametrize("heading", ["1.{} {} Pick", "Step {}: {} Pick", "Task {}: {} Pick", "Step {}: Pick {}"])
def test_a_box_after_a_headings_number_says_whether_it_is_done(read, heading):
    steps = [heading.format(*each) for each in ((1, "[x]"), (2, "[ ]"), (3, "`[x]`"))]
    plan = read("# Apples\n## Tasks\n" + "".join(f"### {step}\nText.\n" for step in steps))
    assert [task.done for task in plan.tasks] == [True, False, False]


def test_a_plan_still_in_the_fence_that_it_came_in_is_read_and_marked(read):
    text = "# Apples\n## Progress\n- [x] Pick\n- [ ] Pack\n## Notes\n```sh\nls\n```\n"
    fenced = f"```md\n{text}```\n"
    assert [(t.title, t.done) for t in read(fenced).tasks] == [("Pick", True), ("Pack", False)]
    assert tick(fenced.encode(), read(fenced).tasks[1]) == fenced.replace("[ ]", "[x]").encode()


def test_a_plan_copied_from_a_terminal_has_its_steps(read):
    plan = read("Plan: Apples\n\nContext\n\n1. Apples rot\nStep 1: Pick\nFile: pick.py\n\nStep 2: Pack\n\n1. Lids\n")
    assert [(t.title, t.files) for t in plan.tasks] == [("Pick", ("pick.py",)), ("Pack", ())]


def test_boxes_that_happen_to_start_with_numbers_do_not_hide_the_others(read):
    boxes = ["Pick", "5 crates for pears", "Wash", "6 crates for apples", "Pack"]
    text = "# Apples\n" + "".join(f"## Day {n}\n- [ ] {box}\n" for n, box in enumerate(boxes, 1))
    assert titles(read(text)) == boxes
    assert [task.id for task in read("# Apples\n- [ ] 5. Pick\n- [ ] 6. Pack\n").tasks] == ["5", "6"]


@pytest.mark.parametrize("task", ["### Task 1: Pick\n", "- [ ] T001 Pick\n"])
def test_work_beside_numbered_tasks_is_named_as_left_out(read, task):
    rest = "## Phase 2: Ship\nBy cart.\n## Chores\n- [ ] Oil the ladder\n## Success criteria\n- [ ] None is bruised\n"
    plan = read(f"# Apples\n## Phase 1: Harvest\n{task}{rest}")
    assert plan.left_out == ('"Phase 2: Ship" (line 4)', '1 box under "Chores" (line 7)')
    assert read(f"# Apples\n## Phase 1: Harvest\n{task}").left_out == ()


def test_a_word_after_a_dash_marks_a_step_done_unless_it_is_the_whole_title(read):
    plan = read("# Apples\n## Phase 1: Pick — Complete\n## Phase 2 — Complete\n")
    assert [(t.title, t.done) for t in plan.tasks] == [("Pick", True), ("Complete", False)]


def test_a_story_needs_no_title(read):
    assert titles(read('{"userStories": [{"id": "US-1", "description": "Pick", "passes": false}]}')) == ["Task US-1"]


def test_a_date_is_no_id(read):
    boxes = ["2026-03-26 Pick", "2026-03-26 Wash", "2026-03-27 Pack", "Ship"]
    assert titles(read("# Apples\n## Progress\n" + "".join(f"- [x] {box}\n" for box in boxes))) == boxes


def test_a_numbered_step_may_end_in_its_box(read):
    plan = read("# Apples\n## Steps\n1. **Pick the apples:** [x]\n2. Pack [ ]\n")
    assert [(t.title, t.done) for t in plan.tasks] == [("Pick the apples", True), ("Pack", False)]


def test_a_section_that_may_ask_for_work_is_named_as_left_out(read):
    plan = read("# Apples\n## Context\nRot.\n## Steps\n1. Pick\n2. Pack\n## Also\nPrune the trees.\n")
    assert plan.left_out == ('the text under "Also"',)
    plan = read("# Apples\n## Changes\n### New dependencies\n### Pick\n### Testing\n")
    assert (titles(plan), plan.left_out) == (["New dependencies", "Pick"], ('"Testing" (line 5)',))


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


def test_a_task_heading_with_no_box_may_be_marked_in_words_or_in_another_section(read):
    tasks = "### Task 1: Pick ✅\n### Task 2: Wash\n### Task 3: Dry\n**Status:** Done\n### Task 4: Pack\n"
    text = f"# Apples\n## Work\n{tasks}## Progress\n- [x] Task 2: Washed\n- [ ] **Task 4**: Packed\n"
    plan = read(text)
    assert [task.done for task in plan.tasks] == [True, True, True, False]
    assert tick(text.encode(), plan.tasks[3]).decode() == text.replace("[ ]", "[x]")
    assert not any(task.done for task in read_plan(text.encode(), "plan.md", how=HowToRead(1)).tasks)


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
        "# A\n## Spring\nPrune.\n## Autumn\n### Changes required\n1. Pick\n2. Pack\n",
        "# A\n## 1. Goal\n## 2. Model\n### 2.1 Tree\n### 2.2 Root\n## 3. Crates\n### 3.1 Wood\n",
        "# A\n## 0. Snapshot\n## 1. Scope and rules\n## 2. Layout\n## 3. Soil\n## 4. Sun\n",
        "# A\n## Wishes\n## 3. Stack\n## 4. Layout\n",
        "# A\n## Design\nProse.\n## Open questions\n- [ ] Which crate?\n",
        "# A\n## In progress\n### A taller ladder\n## Release checklist\n- [ ] Tag it\n",
        "# A\n## Features\n### 1. Pick\n### 2. Wash\n### 3. Pack\n## API changes\n### Routes\n### Queries\n",
        "# A\n## Features\n### 1. Fast\n### 2. Small\n",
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


def test_a_gsd_plan_for_one_feature(read):
    feature = (
        "<feature>\n<name>Weigh a crate</name>\n<files>scale.ts</files>\n<behavior>In grams</behavior>\n</feature>\n"
    )
    [task] = read(f"---\ntype: tdd\n---\n<objective>Weigh</objective>\n{feature}").tasks
    assert (task.title, task.changes) == ("Weigh a crate", ("scale.ts",)) and "In grams" in task.text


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


def test_a_row_that_has_lost_its_line_break_is_named(read):
    plan = read("# A\n| Task | Description |\n|--|--|| TASK-001 | Pick |\n| TASK-002 | Pack |\n")
    assert (titles(plan), plan.left_out) == (["Pack"], ("TASK-001, which starts no row",))


def test_a_sign_may_stand_before_a_rows_id(read):
    plan = read("# A\n| Task | Description |\n|--|--|\n| ✅ TASK-001 | Pick |\n| ⚠️ TASK-002 | Pack |\n")
    assert [(t.id, t.done) for t in plan.tasks] == [("TASK-001", True), ("TASK-002", False)]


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
        ("Manual: sign the lease", "do"),
        ("Write the manual", ""),
        ("Manual mode for the press", ""),
        ("Human-readable labels", ""),
    ],
)
def test_a_task_that_says_it_is_for_a_person(read, title, by_person):
    assert read(f"- [ ] {title}\n").tasks[0].by_person == by_person
