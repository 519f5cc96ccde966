"""A task whose job is to write failing tests lands, and its cases are owed."""

import pytest

from orchestrator.checks.known_failures import may_fail
from orchestrator.plan.model import Task
from tests.evidence.suites import APP, PYTEST, agent_writing, needs_node, node_test

pytestmark = pytest.mark.scenario

PLAN = """# Tasks: shapes

## Phase 1: User Story 1

### Tests for User Story 1

- [ ] T001 [US1] Unit tests for the areas in test_shapes.py

### Implementation for User Story 1

- [ ] T002 [US1] Add square()
- [ ] T003 [US1] Add circle()

## Phase 2: Polish

- [ ] T004 Update the README
"""
TESTS = "import shapes\n" + "".join(f"def test_{name}():\n    assert shapes.{name}\n" for name in ("square", "circle"))
WORK = {
    "T001.1": {"test_shapes.py": TESTS},
    "T002.1": {"shapes.py": "square = 1\n"},
    "T003.1": {"shapes.py": "square = 1\ncircel = 1\n"},
    "T003.2": {"shapes.py": "square = 1\ncircle = 1\n"},
    "T004.1": {"README.md": "Shapes.\n"},
}


def owed(project):
    return [debt["case"] for debt in project.status()["owed"]]


def test_owed_cases_must_pass_by_the_end_of_the_group(project):
    project.commit({**APP, "plan.md": PLAN})
    agent = agent_writing(project, WORK)
    project.run(agent, "--check", PYTEST, "--task", "T001")
    assert owed(project) == ["test_shapes"]
    project.run(agent, "--task", "T002")
    assert owed(project) == ["test_shapes::test_circle"]
    project.run(agent)
    assert "must pass by the end of Phase 1: User Story 1: test_shapes::test_circle" in project.brief("T003.1")
    assert "is due: test_shapes::test_circle" in project.brief("T003.2")
    assert (owed(project), project.flags()) == ([], [])


def test_an_item_cannot_complete_while_a_case_is_owed(project):
    project.commit({**APP, "plan.md": PLAN})
    agent = agent_writing(project, WORK)
    project.run(agent, "--check", PYTEST, "--task", "T001")
    for task in ("T002", "T003"):
        project.phasegate("skip", task, "--reason", "no time")
    project.run(agent, "--attempts", "1", expect=1)
    assert (project.states()["fix-1"], owed(project)) == ("blocked", ["test_shapes"])


def test_a_task_that_should_build_cannot_land_failing_tests(project):
    project.commit({**APP, "plan.md": PLAN.replace("Unit tests for", "Compute").replace(" in test_shapes.py", "")})
    project.run(agent_writing(project, WORK), "--check", PYTEST, "--attempts", "1", expect=1)
    assert project.landed() == []


def test_a_check_with_no_cases_is_owed_as_a_whole(project):
    project.commit({"plan.md": PLAN})
    project.run(agent_writing(project, WORK), "--check", "test ! -f test_shapes.py || grep circle shapes.py")
    assert project.calls() == ["T001.1", "T002.1", "T003.1", "T003.2", "T004.1"]


@needs_node
def test_a_red_task_with_node(project):
    project.commit({"plan.md": PLAN.replace("test_shapes.py", "shapes.test.js"), "a.test.js": node_test(("old", ""))})
    tests = "const shapes = require('./shapes');\n" + node_test(*((n, f"assert.ok(shapes.{n})") for n in ("a", "b")))
    work = {
        "T001.1": {"shapes.test.js": tests},
        "T002.1": {"shapes.js": "exports.a = 1;"},
        "T003.1": {"shapes.js": "exports.a = exports.b = 1;"},
    }
    project.run(agent_writing(project, WORK | work), "--check", "node --test")
    assert project.flags() == []


@pytest.mark.parametrize(
    ("title", "is_red"),
    [
        ("Write the failing test for the parser", True),
        ("Add contract tests (they must fail)", True),
        ("Parser cases (red)", True),
        ("Fix the failing tests", False),
        ("Make the failing tests pass", False),
        ("Write a failing test, then implement the parser", False),
        ("Add a test that login should fail when the password is wrong", False),
        ("Add tests for the parser", False),
    ],
)
def test_with_code_changed_too_only_the_plans_own_words_make_a_task_red(title, is_red):
    assert bool(may_fail(Task("1", title, 1), [Task("2", "Build it", 2)], only_tests=False)) == is_red


def test_a_group_of_nothing_but_tests_owes_until_the_last_one_ends():
    tests = [Task(str(n), "Contract test", n, group="Tests first") for n in (1, 2)]
    builders = [Task("3", "Model", 3, group="Core"), Task("4", "Route", 4, group="Routes")]
    assert may_fail(tests[0], [tests[1], *builders], only_tests=True).group == "Routes"
    assert may_fail(tests[0], tests[1:], only_tests=True) is None
