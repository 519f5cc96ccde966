import pytest

from orchestrator.plan.graph import remaining_path, waves


def plan_of(*afters):
    return "".join(f"### Task {n}: T\n" + (f"- After: {after}\n" if after else "") for n, after in enumerate(afters, 1))


@pytest.mark.parametrize(
    ("line", "stated", "after"),
    [
        ("", "", "3"),
        ("After: none (can run beside Task 1)", "", ""),
        ("* **AFTER**: 1, 2", "12", "12"),
        ("**Depends on:** Task 1 (2 helpers) and Task 2 being green", "12", "12"),
        ("_Depends on:_ Tasks 1-3", "123", "123"),
        ("Depends on: T1–T2", "12", "12"),
        ("Depends on: the parser from Task 2, but not Task 1", "2", "2"),
        ("- After: 1,\n  2", "12", "12"),
        ("- After:\n  - 1\n  - `2`", "12", "12"),
        ("After: all", "123", "123"),
        ("Dependencies: requests", "", "3"),
        ("Before: 900\n\nAfter: 200", "", "3"),
    ],
)
def test_what_a_task_waits_for(read, line, stated, after):
    task = read(plan_of(None, None, None, None) + line).tasks[3]
    assert (task.stated, task.after) == (tuple(stated), tuple(after))


def test_a_stated_edge_wins_and_only_the_contradicting_one_goes(read):
    assert [t.after for t in read(plan_of("3", None, None)).tasks] == [("3",), ("1",), ()]
    assert [t.after for t in read(plan_of("3", "none", None)).tasks] == [("3",), (), ("2",)]


def test_an_unknown_prerequisite_gets_its_near_miss(refusal):
    error = refusal("## Task setup: A\n## Task 2: B\nAfter: setpu\n")
    assert error.message == "plan.md:3: task '2' needs 'setpu', which is not in the plan"
    assert error.hint == "Did you mean 'setup'?"
    assert "'1.1'" in refusal("## Task 1.10: A\n## Task 2: B\nAfter: 1.1\n").message


def test_a_cycle_is_spelled_whole(refusal):
    assert refusal(plan_of("3", "1", "2")).message.endswith("1 -> 3 -> 2 -> 1")
    assert refusal(plan_of("1")).message.endswith("1 -> 1")


def test_waves_and_paths_of_a_diamond(read):
    tasks = read(plan_of(None, "1", "1", "2, 3", "none")).tasks
    assert [[t.id for t in wave] for wave in waves(tasks)] == [["1", "5"], ["2", "3"], ["4"]]
    assert remaining_path(tasks) == {"1": 3, "2": 2, "3": 2, "4": 1, "5": 1}
    assert remaining_path(tasks[2:]) == {"3": 2, "4": 1, "5": 1}
    assert waves([]) == []


def test_a_long_chain_needs_no_stack(read):
    tasks = read(plan_of("10000", *[None] * 9_999)).tasks
    assert remaining_path(tasks)["10000"] == len(waves(tasks)) == 10_000
