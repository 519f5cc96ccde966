import contextlib
import time

import pytest

from orchestrator.errors import InputError
from orchestrator.plan.model import FrontMatter
from orchestrator.plan.reader import read_plan

PLAN = """\
# Export invoices

**Goal:** an accountant can download
a month as CSV.

## Validation Commands
Run these from the root:
- `pytest -q`
- Lint: `ruff check .`
- The file opens in a spreadsheet

## Global Constraints
- Amounts stay
  in cents.

## Review Focus
- No formula injection.

### Task 1: Writer
- After: none
- Files: `app/csv.py`, `tests/test_csv.py`
- Falsifier: `pytest tests/test_csv.py`
- Commit: `feat: write invoices as CSV`
- [x] Quote every cell

### Task 2: Route
- After: 1
- Check: `pytest tests/test_route.py`
- Manual: the button is easy to find
- [ ] Stream the rows

## Afterwards
- [ ] Tell the accountant
- Check: `false`
"""


def test_our_own_format(read):
    plan = read(PLAN)
    assert (plan.title, plan.dialect) == ("Export invoices", "phasegate")
    assert plan.goal == "an accountant can download a month as CSV."
    assert plan.checks == ("pytest -q", "ruff check .")
    assert plan.manual == ("The file opens in a spreadsheet",)
    assert (plan.constraints, plan.focus) == (("Amounts stay in cents.",), ("No formula injection.",))
    writer, route = plan.tasks
    assert (writer.id, writer.title, writer.line, writer.done) == ("1", "Writer", 19, True)
    assert writer.files == writer.changes == ("app/csv.py", "tests/test_csv.py")
    assert writer.checks == writer.falsifiers == ("pytest tests/test_csv.py",)
    assert writer.commit == "feat: write invoices as CSV"
    assert (route.after, route.steps, route.done) == (("1",), ("Stream the rows",), False)
    assert (route.checks, route.manual) == (("pytest tests/test_route.py",), ("the button is easy to find",))
    assert route.text.endswith("Stream the rows")


@pytest.mark.parametrize(
    ("heading", "id", "title"),
    [
        ("## Task 1.10: Ten", "1.10", "Ten"),
        ("### task 10a — Split", "10a", "Split"),
        ("#### **Task B2: Bold**", "B2", "Bold"),
        ("### Task 3 Plain ###", "3", "Plain"),
        ("### 任务 1：导出", "1", "导出"),
        ("### Task docs: Write", "docs", "Write"),
        ("Task 4: Underlined\n------", "4", "Underlined"),
    ],
)
def test_task_headings(read, heading, id, title):
    assert [(t.id, t.title) for t in read(f"## Task list: all\n\n{heading}\n").tasks] == [(id, title)]


def test_a_task_knows_its_group(read):
    plan = read(
        "# Phase 9 plan\n### Task 1: A\n## Chunk 1: Core\n### Task 2: B\n### Task 3: C\n## Notes\n### Task 4: D\n"
        "## Task 5: Parent\n### Task 5.1: E\n## Task 6: F\n## Wave B\n## Task 7: G\n"
    )
    assert [t.group for t in plan.tasks] == ["", "Chunk 1: Core", "Chunk 1: Core", "", "Task 5: Parent", "", "Wave B"]


def test_groups_and_notes_are_not_tasks(read):
    plan = read("## Task 1: G\n### Task 1.1: A\n### Task 1.2: B\n## Task 2: C\nAfter: 1\n## Task 2 notes\n")
    assert [(t.id, t.after) for t in plan.tasks] == [("1.1", ()), ("1.2", ("1.1",)), ("2", ("1.1", "1.2"))]


@pytest.mark.parametrize(
    "example",
    [
        "```\n### Task 2: No\n- [ ] no\n```",
        "~~~md\n### Task 9: No\n- [ ] no\n~~~",
        "````\n```\n### Task 9: No\n- [ ] no\n````",
        "> ### Task 9: No\n> - [ ] no",
        "<!--\n### Task 9: No\n```\n- [ ] no\n-->",
        "text <!-- - [ ] no\n- [ ] no -->",
        "Like so:\n\n    ### Task 9: No\n    - [ ] no",
        "```markdown\n## Use\n```sh\nls\n```\n### Task 2: No\n- [ ] no\n```",
        "```markdown\nPrompt:\n\n```\n### Task 2: No\n- [ ] no\n```\n## More\n```",
        "```markdown\nA fence starts with\n```sh\n```",
    ],
)
def test_examples_are_not_tasks_and_cut_none_short(read, example):
    plan = read(f"### Task 1: A\n\n{example}\n\n- [ ] a\n\n### Task 2: B\n- [ ] b\n```sh\nls\n```\n")
    assert [(t.title, t.steps) for t in plan.tasks] == [("A", ("a",)), ("B", ("b",))]


def test_an_open_fence_ends_at_the_next_task(read):
    plan = read("### Task 1: A\n```sh\nls\n\n### Task 2: B\n```sh\nls\n```\n- [ ] b\n### Task 3: C\n")
    assert [(t.id, t.steps) for t in plan.tasks] == [("1", ()), ("2", ("b",)), ("3", ())]


@pytest.mark.parametrize("box", ["[ ]", "[~]", "[-]"])
def test_only_a_cross_is_done(task, box):
    assert not task(f"- [X] one\n- {box} two").done


def test_front_matter(read):
    plan = read("---\ntier: 2\nauthor: {a: b}\nroadmap: {path: R.md, tasks: [1.10, 2]}\n---\n## Task 1: A")
    assert plan.front == FrontMatter(tier=2, roadmap=("1.10", "2"))
    assert (plan.title, plan.tasks[0].line) == ("plan", 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "plan.md:1: the plan is empty"),
        ("# Notes\n", "plan.md:1: the plan has no tasks"),
        ("## Task 1: A\n<<<<<<< HEAD\n=======\n>>>>>>> b\n", "plan.md:2: the plan has merge conflict"),
        ("## Task 1: A\n## Task 1: B\n", "plan.md:2: duplicate task id '1', first used on line 1"),
        ("---\nref: a\ntier: 9\n---\n## Task 1: A\n", "plan.md:3: 'tier' cannot be '9'"),
        ("---\nref: [a\n---\n## Task 1: A\n", "plan.md:2: this is not valid YAML"),
    ],
)
def test_bad_plans_are_refused_with_their_line(refusal, text, message):
    assert refusal(text).message.startswith(message)


def test_limits(refusal):
    assert "20,000 tasks" in refusal("".join(f"## Task {n}: A\n" for n in range(20_001))).message
    assert "10 MB" in refusal("x" * (11 << 20)).message


@pytest.mark.parametrize("lead", ["", "## Task ", "After: ", "Files: ", "Check: ", "Run: `", "Commit: "])
@pytest.mark.parametrize("unit", [" ", "`a", "(", "[", "<!--", "1,", "a/", '"', "git commit -m ;", "Task 1 x "])
def test_no_line_takes_quadratic_time(lead, unit):
    text = f"## Task 1: A\n## Task 2: B\n{lead}{unit * (60_000 // len(unit))}x`\nExpected: PASS\n"
    start = time.process_time()
    with contextlib.suppress(InputError):
        read_plan(text.encode(), "plan.md")
    assert time.process_time() - start < 2
