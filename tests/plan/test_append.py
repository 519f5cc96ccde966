import pytest

from orchestrator.errors import InputError
from orchestrator.plan.append import NewTask, append_task


@pytest.mark.parametrize(
    ("above", "added"),
    [
        ("## Task 9: A\n- [x] a\n", "\n## Task 10: New\n\n- [ ] New\n"),
        ("### 任务 2.4：导出\n", "\n### 任务 2.5：New\n\n- [ ] New\n"),
        ("### Task docs: A\n", "\n### Task 2: New\n\n- [ ] New\n"),
        ("### T1 — A\n- [x] Done\n", "\n### T2 — New\n\n- [ ] New\n"),
        ("- [x] T012 A\n- [x] T009b [P] B\n  - b\n", "- [ ] T013 New\n"),
        ("* [x] **T01** [US1] A\n", "* [ ] **T02** New\n"),
        ("- [x] **T1 — A.** More\n\n- [x] **T2 — B.**\n", "\n- [ ] **T3 — New**\n"),
        ("- [x] 1. **A.** More\n", "- [ ] 2. New\n"),
        ("- [x] 1. A\n  - [ ]* 1.1 a\n", "- [ ] 2. New\n"),
        ("## 3. Docs\n- [ ] 3.9 `a`\n", "- [ ] 3.10 New\n"),
        ("## A\n- [ ] 1. a\n- [ ] 2. b\n## B\n- [ ] 1. c\n", "- [ ] 2. New\n"),
        ("1. [ ] A\n", "2. [ ] New\n"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_task_is_written_like_the_last_and_before_what_trails(above, added, newline):
    def written(middle):
        return f"\ufeff# Plan\n\n{above}{middle}\n---\n\n## Notes\n\nText".replace("\n", newline).encode()

    assert append_task(written(""), "plan.md", NewTask("New"))[0] == written(added)


@pytest.mark.parametrize(
    "plan", ["### Task 1: A", "### Task 1: A\n**Step 1: a**", "- [ ] T1 A", "- [ ] 1.1 A", "- [ ] A"]
)
def test_its_fields_read_back(plan):
    _, task = append_task(plan.encode(), "plan.md", NewTask("New", ["all"], ["test `pwd` = x"], ["a b.py", "c.py"]))
    assert (len(task.stated), task.checks, task.changes) == (1, ("test `pwd` = x",), ("a b.py", "c.py"))


@pytest.mark.parametrize(
    ("plan", "new", "problem"),
    [
        ("- [ ] T1 A", NewTask("B", after=["T9"]), "needs 'T9'"),
        ("- [ ] T1 A", NewTask("B", after=["lunch"]), "'lunch' names no task"),
        ("- [ ] T1 A", NewTask("B", checks=["git push"]), "would not be read as a check"),
        ("- [ ] T1 A", NewTask("B", checks=["true\n- [ ] T7 C"]), "would read differently"),
        ("- [ ] T1 A", NewTask("B", files=["a.py:12"]), "would not be read as that file"),
        ("- [ ] T1 A", NewTask("B <!-- hidden"), "title would read as"),
    ],
)
def test_what_would_not_read_back_is_refused(plan, new, problem):
    with pytest.raises(InputError, match=problem):
        append_task(plan.encode(), "plan.md", new)
