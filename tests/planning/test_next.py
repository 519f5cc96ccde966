from contextlib import chdir

from tests.sandbox import WORKS, plan_text, task, until, wait_for

FORK = (task(1), task(2, "After: none"), task(3, "After: 2"), task(4, "After: 1, 3"))


def ready(project, *target):
    return [each["id"] for each in project.phasegate("next", *target, "--json").json["ready"]]


def test_the_longest_chain_comes_first_with_what_it_unblocks(project):
    project.plan(*FORK)
    before = project.snapshot()
    found = project.phasegate("next", "plan.md", "--json").json["ready"]
    assert [(each["id"], each["unblocks"], each["path"]) for each in found] == [("2", ["3"], 3), ("1", ["4"], 2)]
    assert project.phasegate("show", "plan.md", "--json").json["tasks"][1].items() <= found[0].items()
    assert "2: Make part 2\n    unblocks 3; starts a chain of 3 tasks" in project.phasegate("next", "plan.md").out
    assert project.snapshot() == before


def test_ticks_count_where_there_is_no_repository(project):
    (project.scratch / "plan.md").write_text(plan_text(*FORK).replace("[ ] Write part 2", "[x] Write part 2"))
    project.root = project.scratch
    with chdir(project.scratch):
        assert ready(project, "plan.md") == ["1", "3"]


def test_once_an_item_has_started_a_tick_frees_nothing(project):
    project.plan(*FORK)
    project.run(WORKS, "--task", "1")
    project.edit("plan.md", "[ ] Write part 2", "[x] Write part 2")
    assert ready(project) == ["2"]


def test_a_task_that_a_run_holds_is_not_ready(project):
    project.plan(task(1), task(2))
    agent = project.agent(f"{until(f'test -f {project.scratch}/go')}; {WORKS}")
    with project.spawn("run", "plan.md", "--workflow", "quick", "--agent-cmd", agent) as run:
        wait_for(lambda: project.calls() and project.states()["1"] == "running")
        answer = project.phasegate("next", "--json").json
        (project.scratch / "go").touch()
        run.communicate()
    assert (answer["ready"], answer["running"], answer["reason"]) == ([], ["1"], "work is under way on task 1")
    assert "No task is ready: archived in" in project.phasegate("next", "plan").out


def test_a_blocked_task_is_the_reason(project):
    project.plan(task(1), task(2))
    project.run("true", "--attempts", "1", expect=1)
    answer = project.phasegate("next", "--json").json
    assert (answer["ready"], answer["blocked"], answer["next"]) == ([], ["1"], "phasegate retry 1 --item plan")


def test_nothing_is_ready_before_the_items_turn(project):
    project.plan(path="first.md")
    project.plan(front="after: first")
    assert "plan waits for first\nnext: phasegate run first.md" in project.phasegate("next", "plan.md").out


def test_a_chain_of_ten_thousand_tasks(project):
    project.plan(*(task(number, check=False) for number in range(1, 10_001)))
    assert [each["path"] for each in project.phasegate("next", "plan.md", "--json").json["ready"]] == [10_000]
