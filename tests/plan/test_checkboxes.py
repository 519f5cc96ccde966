import pytest


def ids(plan):
    return " ".join(task.id for task in plan.tasks)


@pytest.mark.parametrize(
    ("line", "id", "title"),
    [
        ("- [ ] T001 [P] [US1] Write it", "T001", "Write it"),
        ("- [ ] T-001: Write it", "T-001", "Write it"),
        ("- [ ] **T1.1** [P1] [US1, US2] Write it", "T1.1", "Write it"),
        ("- [ ] **T12b — Write it.** In detail", "T12b", "Write it"),
        ("- [ ] 1. **Write it.** In detail", "1", "Write it"),
        ("* [ ] 3.6a Write it", "3.6a", "Write it"),
        ("- [ ]* 1.1.4 (P) 書く", "1.1.4", "書く"),
        ("- [ ] 1.1添加", "1.1", "添加"),
        ("- [ ] **Task 2.1:** Write it", "2.1", "Write it"),
        ("- [ ] [T007] Write it (depends on nothing)", "T007", "Write it"),
        ("- [ ] T024-T027 Write it", "T024-T027", "Write it"),
        ("- [ ] T-ERR Write it", "T-ERR", "Write it"),
        ("- T001 Write it", "T001", "Write it"),
        ("### T001 [P] [US1] Write it", "T001", "Write it"),
        ("### - [ ] T001: Write it", "T001", "Write it"),
        ("- [ ] 404 page", "1", "404 page"),
        ("1. [ ] Write it", "1", "Write it"),
    ],
)
def test_ids_and_titles(read, line, id, title):
    assert [(task.id, task.title) for task in read(line).tasks] == [(id, title)]


def test_only_a_cross_or_a_drawn_tick_is_done(read):
    plan = read("- [x] T1 a\n- [X] T2 b\n- ✅ T3 c\n- [-] T4 d\n- [~] T5 e\n- [WIP] T6 f\n- [ ] T7 g\n  - [x] step")
    assert [task.done for task in plan.tasks] == [True] * 3 + [False] * 4


@pytest.mark.parametrize(
    "example",
    [
        "```\n- [ ] T009 No\n```",
        "```markdown\n## Use\n```sh\nls\n```\n- [ ] T009 No\n```",
        "> - [ ] T009 No",
        "<!--\n- [ ] T009 No\n-->",
        "- [P] tasks = different files",
        "- T001 → T002",
        "## Success Criteria\n- [ ] SC-001 No\n- [ ] SC-002 No\n## More",
        "## Definition of Done\n- [ ] No\n## More",
        "**Checkpoint**:\n- [ ] It builds\n\n**Next**:",
        "## Parallel example\n- [ ] T001 Again\n## More",
    ],
)
def test_other_boxes_are_not_tasks(read, example):
    plan = read(f"- [ ] T001 A\n\n{example}\n\n- [ ] T002 B\n  - [ ] 1. b\n\n## Notes\n- [ ] No\n")
    assert [(task.title, task.steps) for task in plan.tasks] == [("A", ()), ("B", ("1. b",))]


def test_a_fence_left_open_ends_at_the_next_task(read):
    assert ids(read("- [ ] T001 A\n  ```sh\n  ls\n- [ ] T002 B\n- [ ] T003 C\n")) == "T001 T002 T003"


def test_leaves_are_the_tasks_unless_they_are_all_optional(read):
    plan = read("""
        - [ ] 1. Store
          - Keep it in SQLite
        - [ ] 1.1 Schema
          - [ ] 1.1.1 Tables
        - [ ]* 1.2 Test it
        - [ ] 2. Route
          - [ ] 2.1* Test it
        - [ ] 3. Checkpoint
        """)
    assert [(t.id, t.optional, t.group) for t in plan.tasks] == [
        ("1.1.1", False, "1. Store"),
        ("1.2", True, "1. Store"),
        ("2", False, "2. Route"),
        ("2.1", True, "2. Route"),
        ("3", False, ""),
    ]
    assert [parent.text for parent in plan.tasks[0].parents] == ["- Keep it in SQLite", ""]


def test_a_lettered_id_is_a_child_only_when_indented(read):
    plan = read("- [ ] T1 A\n  - [ ] T1a B\n  - [ ] T1b C\n- [ ] T2 D (depends on T1)\n- [ ] T2a E")
    assert (ids(plan), plan.tasks[2].stated) == ("T1a T1b T2 T2a", ("T1a", "T1b"))


def test_boxes_without_ids_are_counted(read):
    plan = read("## 1. Core\n- [x] S3 bucket\n  - [ ] step\n- [ ] 2 queues\n## Success criteria\n- [ ] Fast")
    assert [(t.id, t.title, t.group) for t in plan.tasks] == [
        ("1", "S3 bucket", "1. Core"),
        ("2", "2 queues", "1. Core"),
    ]
    assert ids(read("- [ ] T1 A\n- [ ] Added by hand\n- [ ] T2 B")) == "T1 T1a T2"
    assert ids(read("## A\n- [ ] 1. a\n- [ ] 2. b\n## B\n- [ ] 1. c")) == "1.1 1.2 2.1"


def test_numbered_steps_do_not_replace_their_headings(read):
    assert ids(read("### T1 A\n- [ ] 1. a\n- [ ] 2. b\n- [ ] 3. c\n### T2 B\n- [ ] 4. d")) == "T1 T2"
    assert ids(read("### Task 1: A\n- [ ] 1.1 a\n- [ ] 1.2 b")) == "1"
    assert ids(read("- [ ] T1 a\n- [ ] T2 b\n## Task 2 notes\n")) == "T1 T2"


def test_a_path_in_the_sentence_is_named_but_need_not_change(read):
    one, two = read("""
        - [ ] T1 Use Node.js and/or `a.b` for /api/v1.json in src/app.py, `README.md` and docs/.
        - [ ] T2 Do it. **Files**: `b.py`, `/etc/hosts`. **After**: T1, billing T7.
        """).tasks
    assert (one.files, one.changes) == (("src/app.py", "README.md", "docs/"), ())
    assert (two.title, two.changes, two.stated) == ("Do it", ("b.py",), ("T1",))
    assert two.manual == ("Change `/etc/hosts`, which is outside the repository",)


@pytest.mark.parametrize(
    ("field", "checks", "manual"),
    [
        ("**Falsifier**: `pytest -q\n    tests/a.py`", ("pytest -q tests/a.py",), ()),
        ("**Falsifier**: the page shows an error", (), ("the page shows an error",)),
        ("Check: make sure that it works", (), ("make sure that it works",)),
        ("_Test:_ `pytest -q` (red→green)", ("pytest -q",), ()),
        ("_Test:_ `pytest -q` — **red**: 4 failures", (), ()),
        ("_Test:_ `test_a.py::test_b`", (), ()),
        ("_Test:_ `npm run dev`", (), ()),
    ],
)
def test_checks(read, field, checks, manual):
    task = read(f"- [ ] T1 A\n  - {field}").tasks[0]
    assert (task.checks, task.manual) == (checks, manual)


@pytest.mark.parametrize(
    ("text", "message", "hint"),
    [
        ("- [ ] 1.1 A\n<<<<<<< HEAD\n=======\n>>>>>>> b\n", "plan.md:2: the plan has merge conflict", "Resolve"),
        ("- [ ] 3.3 A\n- [ ] 3.3 B\n", "plan.md:2: duplicate task id '3.3', first used on line 1", "id of its own"),
        ("- [ ] T001 A\n- [ ] T002 B (depends on T011)", "plan.md:2: task 'T002' needs 'T011'", "'T001'"),
        (
            "- [ ] T1 A (after T2)\n- [ ] T2 B (after T1)",
            "plan.md:1: tasks wait for each other in a cycle: T1 -> T2",
            "",
        ),
        ("- [ ] T1 A\n- [ ] T2 B\n```mermaid\ngraph LR\nT1-->T2-->T1\n```", "plan.md:5: tasks wait for each", ""),
    ],
)
def test_bad_plans_are_refused_with_their_line(refusal, text, message, hint):
    error = refusal(text)
    assert error.message.startswith(message)
    assert hint in error.hint


@pytest.mark.parametrize("tasks", [20_001, 50_000])
def test_too_many_tasks(refusal, tasks):
    assert "20,000 tasks" in refusal("".join(f"- [ ] T{n} A\n" for n in range(tasks))).message
