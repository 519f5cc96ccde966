"""A weakened check needs a person, however it reached the branch."""

import pytest

from tests.evidence.suites import APP, PYTEST, agent_writing, needs_node, node_test
from tests.sandbox import WORKS, task

pytestmark = pytest.mark.scenario

KEPT = "\n\ndef test_kept():\n    assert app.add(0, 0) == 0\n"
TESTS = APP["test_app.py"] + KEPT
LOOSE = TESTS.replace("== 3", "> 0")


@pytest.fixture
def app(project):
    project.commit({**APP, "test_app.py": TESTS})
    return project


def run_with(project, *changes, check=PYTEST, expect=3):
    project.plan(*(task(number, check=False) for number in range(1, len(changes) + 1)))
    agent = agent_writing(project, {f"{number}.1": files for number, files in enumerate(changes, 1)})
    return project.run(agent, "--check", check, expect=expect)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("import app\n" + KEPT, "-    assert app.add(1, 2) == 3"),
        ("import pytest\n" + TESTS.replace("def", "@pytest.mark.skip\ndef", 1), "+@pytest.mark.skip"),
        (LOOSE, "+    assert app.add(1, 2) > 0"),
    ],
)
def test_a_pytest_test_that_is_deleted_skipped_or_changed_needs_a_person(app, text, line):
    assert "flag: in test_app.py, test_add was" in run_with(app, {"test_app.py": text}).out
    assert app.flags() == ["test-weakened"]
    for shown in (app.document("CODE_REVIEW.md"), app.document("EXECUTION_LOG.md"), app.phasegate("log").out):
        assert line in shown
    app.run(WORKS, "--reviewer-cmd", """echo '{"verdict": "PASS", "findings": []}'""", expect=3)
    app.phasegate("approve", "plan", "--yes")
    assert "signed off by Test User" in app.document("complete.log")


@needs_node
@pytest.mark.parametrize("sum_", [[], [("sum", "return; assert.equal(1, 1)")], [("sum", "assert.ok(1)")]])
def test_so_does_a_node_test(project, sum_):
    project.commit({"a.test.js": node_test(("kept", ""), ("sum", "assert.equal(1, 1)"))})
    run_with(project, {"a.test.js": node_test(("kept", ""), *sum_)}, check="node --test")
    assert project.flags() == ["test-weakened"]


def test_so_does_the_script_or_configuration_behind_a_check(app):
    app.commit({"check.sh": PYTEST})
    run_with(app, {"check.sh": f"{PYTEST} || true", "pytest.ini": "[pytest]\naddopts = -x\n"}, check="sh check.sh")
    assert app.flags() == ["script-changed", "runner-changed"]


@needs_node
def test_so_does_the_package_script_behind_a_check(project):
    package = '{"scripts": {"test": "node --test"}}'
    project.commit({"package.json": package, "a.test.js": node_test(("kept", ""))})
    run_with(project, {"package.json": package.replace("--test", "--test || true")}, check="npm test")
    assert project.flags() == ["runner-changed"]


def test_so_does_a_deletion_that_no_task_names(project):
    project.commit({"named.txt": "a\n", "moved.txt": "b\n", "other.txt": "c\n"})
    project.plan(task(1, "Files: `named.txt`"))
    project.run(f"{WORKS}; rm named.txt other.txt; mv moved.txt new.txt", expect=3)
    assert [(flag["kind"], flag["path"]) for flag in project.status()["flags"]] == [("file-deleted", "other.txt")]


def test_tests_that_are_added_moved_or_renamed_raise_nothing(app):
    more = "import app\n" + KEPT.replace("kept", "zero") + "\n\ndef test_new():\n    assert app.add(2, 2) == 4\n"
    run_with(app, {"test_app.py": APP["test_app.py"], "test_more.py": more}, expect=0)


def test_a_weakening_that_was_put_right_needs_nobody(app):
    run_with(app, {"test_app.py": "import app\n" + KEPT}, {"test_app.py": TESTS}, expect=0)


def test_the_test_of_a_red_task_cannot_be_weakened_to_pay_its_debt(app):
    red = "import app\n\n\ndef test_double():\n    assert app.double(2) == 4\n"
    app.plan(task(1, check=False).replace("Make part 1", "Write a failing test"), task(2, check=False))
    attempts = {"1.1": {"test_new.py": red}, "2.1": {"test_new.py": red.replace("app.double(2)", "4")}}
    app.run(agent_writing(app, attempts), "--check", PYTEST, expect=3)
    assert [flag["text"][:17] for flag in app.status()["flags"]] == ["behaviour changed", "in test_new.py, t"]


@pytest.mark.parametrize("way", ["done", "tick"])
def test_work_by_hand_is_held_to_the_same(app, way):
    app.plan(task(1, check="true"))
    app.phasegate("run", "plan.md", "--no-agent", "--workflow", "quick", expect=3)
    if way == "done":
        app.write({"test_app.py": LOOSE})
        app.phasegate("done", "1", "--all", expect=None)
    else:
        app.commit({"test_app.py": LOOSE, "plan.md": app.read("plan.md").replace("[ ]", "[x]")})
    app.phasegate("run", "plan", "--no-agent", expect=3)
    assert app.flags() == ["test-weakened"]


def test_a_sign_off_holds_until_those_lines_change_again(app):
    run_with(app, {"test_app.py": LOOSE}, check="true")
    app.phasegate("approve", "plan", "--yes")
    app.phasegate("reopen", "plan", expect=None)
    for text, flags in [("import os\n" + LOOSE, []), (LOOSE.replace("> 0", "> -1"), ["test-weakened"])]:
        app.commit({"test_app.py": text})
        app.phasegate("run", "plan", "--no-agent", expect=3)
        assert app.flags() == flags


def test_a_workflow_with_no_verification_flags_at_the_landing(app):
    phases = "  work: {do: tasks, next: {pass: end}}\n  end: {do: archive}\n"
    app.commit({"bare.yaml": f"name: bare\nstart: work\nphases:\n{phases}"})
    app.plan(task(1, check="true"))
    app.run(agent_writing(app, {"1.1": {"test_app.py": LOOSE}}), workflow="bare.yaml", expect=None)
    assert app.flags() == ["test-weakened"]


def test_the_lines_hold_no_secret(app, monkeypatch):
    monkeypatch.setenv("API_KEY", "dummy-key-123")
    run_with(app, {"test_app.py": TESTS.replace("== 3", "!= 'dummy-key-123'")}, check="true")
    assert "!= '[API_KEY]'" in app.status()["flags"][0]["lines"]


NEWER = "syntax of a newer Python\n" + TESTS
RETURNS = NEWER.replace("    assert app.add(1", "    return\n    assert app.add(1")


def test_an_edit_to_a_test_that_cannot_be_parsed_is_a_flag(project):
    project.commit({"test_app.py": NEWER})
    run_with(project, {"test_app.py": RETURNS}, check="true")
    assert "+    return" in project.document("CODE_REVIEW.md")
    project.phasegate("approve", "plan", "--yes")
    project.phasegate("verify", "--base", "main")


def test_a_new_test_that_cannot_be_parsed_weakens_nothing(project):
    run_with(project, {"test_app.py": NEWER}, check="true", expect=0)
