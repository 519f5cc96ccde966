import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from orchestrator.plan.parallel import infer_parallel
from orchestrator.plan.reader import read_plan

FIRST = "### Task 1: A\nFiles: `app/bucket.py`\n- Produces: `Bucket.take(n)`\n### Task 2: B\n"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("Files: `web/page.py`", None),
        ("Files: `web/bucket.py`\n- Consumes: nothing", None),
        ("Files: `./app/bucket.py`", "both name ./app/bucket.py"),
        ("Files: `app/`", "both name app/"),
        ("Files: `app/*.py`", "both name app/*.py"),
        ("Files: `bucket.py`", "both name bucket.py"),
        ("Files: `b.py`\nAfter: 1", "stated"),
        ("Files: `b.py`\n- Consumes: `Bucket`", "it produces Bucket"),
        ("Files: `b.py`\n- Consumes: the class from Task 1", "this task refers to it"),
        ("Files: `b.py`\n- Consumes: the limiter", "this task does not say where what it consumes comes from"),
        ("Files: `b.py`\n```py\nfrom app.bucket import take\n```", "this task imports bucket"),
        ("- [ ] Tidy up", "this task names no files, so it keeps its place"),
    ],
)
def test_why_a_task_still_waits(read, body, reason):
    assert infer_parallel(read(FIRST + body)).tasks[1].why() == ({"1": reason} if reason else {})


def test_a_task_that_checks_earlier_work_keeps_its_place(read):
    plan = infer_parallel(read("- [ ] T1 Write a.py\n- [ ] T2 Write b.py\n- [ ] T3 Run the steps in quickstart.md"))
    assert [set(task.after) for task in plan.tasks] == [set(), set(), {"T1", "T2"}]


def above(plan):
    found = {}
    for task in plan.tasks:
        found[task.id] = set(task.after).union(*(found[id] for id in task.after))
    return found


@seed(1)
@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(["", "[P]"]), st.sets(st.sampled_from("abcd"), max_size=2)), min_size=1))
def test_it_adds_no_order_and_keeps_apart_the_tasks_that_may_clash(tasks):
    lines = (f"- [ ] T{n} {mark} Do {'.py '.join([*sorted(files), ''])}\n" for n, (mark, files) in enumerate(tasks))
    plan = read_plan("".join(lines).encode(), "plan.md")
    freed = infer_parallel(plan)
    before, now = above(plan), above(freed)
    files = {task.id: set(task.files) for task in plan.tasks}
    for id, earlier in before.items():
        assert {o for o in earlier if files[o] & files[id] or not (files[o] and files[id])} <= now[id] <= earlier
    assert above(infer_parallel(freed)) == now
