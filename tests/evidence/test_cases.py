"""Per-case results, baselines, and results that are not found out twice."""

import pytest

from tests.evidence.suites import APP, PYTEST, agent_writing, last_checks, needs_node, node_test
from tests.sandbox import WORKS, task

pytestmark = pytest.mark.scenario

OLD_FAILURES = {
    "test_old.py": "import pytest\n\n\n@pytest.mark.parametrize('n', range(62))\ndef test_old(n):\n    1 / 0\n"
}


def test_only_new_failures_count(project):
    project.commit(APP | OLD_FAILURES)
    project.plan(task(1, check=False))
    agent = agent_writing(project, {"1.1": {"app.py": "def add(a, b):\n    return 0\n"}, "1.2": {**APP, "1.txt": ""}})
    out = project.run(agent, "--check", PYTEST).out
    assert out.index("62 cases of") < out.index("task 1: started")
    assert "with 1 new failure: test_app::test_add" in project.brief("1.2")
    assert "failed only in 62 cases that failed before the work" in project.document("complete.log")


def test_a_tasks_own_check_gets_no_excuse(project):
    project.commit(APP | OLD_FAILURES)
    project.plan(task(1, check=PYTEST))
    project.run(WORKS, "--check", PYTEST, "--attempts", "1", expect=1)


def test_an_old_failure_that_was_mended_cannot_come_back(project):
    broken = {
        "test_two.py": "import os\n\n\ndef test_two():\n    assert open('state').read() == 'good'\n",
        "state": "bad",
    }
    project.commit(APP | broken)
    project.plan(task(1, check=False), task(2, check=False))
    agent = agent_writing(project, {"1.1": {"state": "good"}, "2.1": {"state": "bad"}})
    project.run(agent, "--check", PYTEST, "--attempts", "1", expect=1)
    assert project.states() == {"1": "done", "2": "blocked"}


def test_cases_that_vanish_or_are_skipped_are_flagged_though_no_test_file_changed(project):
    cases = "import pytest\n\nimport app\n\n\n@pytest.mark.parametrize('n', app.SIZES)\ndef test_size(n):\n"
    project.commit(
        {**APP, "app.py": "SIZES = [1, 2]\n", "test_app.py": f"{cases}    len(app.SIZES) == 2 or pytest.skip()\n"}
    )
    project.plan(task(1, check="true"))
    project.run(agent_writing(project, {"1.1": {"app.py": "SIZES = [1, 3, 4]\n"}}), "--check", PYTEST, expect=3)
    assert last_checks(project)[0]["cases"]["diff"] == {
        "added": ["test_app::test_size[3]", "test_app::test_size[4]"],
        "removed": ["test_app::test_size[2]"],
        "newly_skipped": ["test_app::test_size[1]"],
    }
    assert project.flags().count("cases-lost") == 2
    assert "- Removed: test_app::test_size\\[2\\]" in project.document("CODE_REVIEW.md")


@pytest.mark.parametrize("suite", [PYTEST, f"{PYTEST} || true", pytest.param("node --test", marks=needs_node)])
def test_a_suite_that_ran_no_test_is_not_verified(project, suite):
    project.plan(task(1, check=False))
    project.run(WORKS, "--check", suite, expect=3)
    assert not project.status()["tasks"][0]["proved"]
    assert set(project.flags()) == {"no-tests"}


@needs_node
def test_node_gives_cases_with_no_setting(project):
    old = node_test(("good", ""), ("bad", "throw new Error('\\x1b[31m\\0')"))
    project.commit({"package.json": '{"scripts": {"test": "node --test"}}', "old.test.js": old})
    project.plan(task(1, check=False))
    attempts = {"1.1": {"new.test.js": "require('./missing')"}, "1.2": {"new.test.js": node_test(("new", ""))}}
    project.run(agent_writing(project, attempts))
    assert "1 new failure: new.test.js" in project.brief("1.2")
    assert last_checks(project)[0]["cases"] == {
        "passed": 2,
        "skipped": 0,
        "failing": ["bad"],
        "diff": {"added": ["new"]},
    }


@needs_node
def test_a_node_command_with_its_own_reporter_still_runs(project):
    project.commit({"a.test.js": node_test(("good", ""))})
    project.plan(task(1, check="node --test --test-reporter=tap"))
    assert "`node --test --test-reporter=tap` passed" in project.run().out


def test_any_runner_gives_cases_through_the_setting(project):
    cases = '<testcase classname="A" name="b"/><testcase classname="A" name="c"><error/></testcase>'
    runner = f"mkdir -p out; echo '<testsuite name=\"s\">{cases}</testsuite>' > out/TEST-a.xml; exit 1"
    project.commit({"phasegate.yaml": "junit: out/*.xml\nchecks: sh runner.sh", "runner.sh": runner})
    project.plan()
    project.run()
    assert last_checks(project)[0]["cases"]["failing"] == ["A::c"]


def test_a_check_that_was_red_and_stays_red_costs_one_attempt_and_can_be_accepted(project):
    project.plan(task(1), task(2))
    out = project.run(WORKS, "--check", "echo broken; false", expect=1).out
    assert out.index("is already red") < out.index("task 1: started")
    assert project.status()["next"] == "phasegate run plan --accept-baseline"
    project.run(WORKS, "--accept-baseline", expect=3)
    assert (project.calls(), project.flags()) == (["1.1", "2.1"], ["baseline"])


def test_a_red_check_that_a_task_mends_counts_from_then_on(project):
    project.plan(task(1), task(2))
    project.run(
        f"{WORKS}; case $PHASEGATE_TASK.$PHASEGATE_ATTEMPT in 2.1) rm 1.txt;; *) touch 1.txt;; esac",
        "--check",
        "ls 1.txt",
    )
    assert project.calls() == ["1.1", "2.1", "2.2"]


def test_a_case_that_fails_and_then_passes_on_the_same_tree_is_flaky(project):
    runs = project.scratch / "runs"
    flaky = f"def test_moody():\n    f = open('{runs}', 'a')\n    f.write('x')\n    assert f.tell() != 2\n"
    project.commit({**APP, "test_moody.py": flaky})
    project.plan()
    assert "flaky: test_moody::test_moody" in project.run(WORKS, "--check", PYTEST, workflow="reviewed", expect=3).out
    assert project.calls() == ["1.1"]
    assert "Flaky: test_moody::test_moody" in project.document("CODE_REVIEW.md")


def test_a_result_is_reused_while_the_tree_and_the_command_are_the_same(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--check", f"echo >> {project.scratch}/runs", workflow="reviewed", expect=3)
    assert len((project.scratch / "runs").read_text()) == len(["base", "1", "2"])
    assert project.status()["reruns"] == []
    project.commit({"other.txt": ""})
    assert "because the code has changed since it ran in verification" in project.phasegate("status", "plan").out


def test_a_check_that_needs_what_a_reused_one_builds_still_passes(project):
    project.plan(task(1, "Check: `touch built`", check="test -f built"), task(2, "Check: `touch built`"))
    project.run()
    assert project.flags() == []
