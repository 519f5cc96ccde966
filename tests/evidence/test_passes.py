"""What counts as a pass, and how little an old failure excuses."""

import json
import shutil
import subprocess

import pytest

from orchestrator.process.launcher import Launcher
from orchestrator.process.secrets import Secrets
from orchestrator.runners.junit import MOST_MEGABYTES, read_report
from orchestrator.runners.running import run_check
from orchestrator.runners.steps import Steps, left_out, other_failure
from tests.evidence.suites import APP, PYTEST, agent_writing, needs_node, node_test
from tests.sandbox import WORKS, task

pytestmark = pytest.mark.scenario

OLD = {"test_a.py": "def test_fine():\n    pass\n\n\ndef test_old():\n    assert False\n"}
BROKEN = {"app.py": "def add(a, b):\n    return 0\n"}
ONCE = ("--attempts", "1")


def checked(project, command):
    launcher = Launcher(Secrets(project.root), 60)
    return run_check(launcher, command, project.root, "", project.scratch / "out.txt", past_failures=True).result


@pytest.mark.parametrize("shell", [name for name in ("sh", "bash") if shutil.which(name)])
@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("(echo a; exit 3) 2>&1 | tail -5", 3),
        ("(seq 9999; exit 3) | head -1", 3),
        ("cd . && false | tee /dev/null | cat && echo on", 1),
        ("(cd . && false | cat) # a | comment", 1),
        ("{ true; false |\n  cat; }", 1),
        ("set -e; false | cat; true", 1),
        ("(echo 1 failed, 2 passed; exit 1) | grep -q passed", 1),
        ("(echo a; exit 2) | grep -v noise", 2),
        ("for n in 1 2; do false; done | cat", 1),
        ("false | cat || exit 7", 7),
        ("yes | head -1", 0),
        ("python -c 'while 1: print(1)' | head -1", 0),
        ("python -c 'for n in range(50000): print(n)' | head -1 | cat", 0),
        ("yes | grep -q y", 0),
        ("(echo usage; exit 2) | grep -q usage", 0),
        ("echo a | grep -v a | cat", 0),
        ("grep a /dev/null | wc -l", 0),
        ("! echo a | grep b", 0),
        ("false; test $? = 1", 0),
        ('x=\'a | b\'; test "$x" = "$(echo "a | b")"', 0),
        ("x=`echo a | cat` && test $x = a;", 0),
        ("f() { true; }; f | cat", 0),
        ("cat <<E | cat\na && b\nE", 0),
        ("true &&\n\n  test $((1 | 2)) = 3 \\\n  && { true; }\n", 0),
        ("if true; then echo done; fi && true", 0),
        ("sleep 0 & wait", 0),
        ("true |", 2),
    ],
)
def test_a_pipe_hides_no_failure(tmp_path, shell, command, code):
    script = Steps(command, tmp_path, past_failures=True).script
    assert subprocess.run([shell, "-c", script], capture_output=True, check=False).returncode == code


@pytest.mark.parametrize(
    ("command", "passes"),
    [
        ("{} || true", False),
        ("{}; echo over", False),
        ("sh -c '{} | tail'", False),
        ("cd . && ! {}", True),
        ("{}; test $? -eq 1", True),
        ("{} | grep -q '1 failed'", True),
        ("{} --version", True),
    ],
)
def test_a_failed_case_is_a_failure_unless_it_is_looked_for(project, command, passes):
    project.write(OLD)
    assert checked(project, command.format(PYTEST)).passed == passes


@pytest.mark.parametrize(("check", "code"), [(PYTEST, 1), ("sh suite.sh", 3)])
def test_a_suite_that_stops_reporting_has_not_passed(project, check, code):
    project.commit({**APP, "suite.sh": PYTEST})
    project.plan(task(1, check=False))
    project.run(f"{WORKS}; echo 'import os; os._exit(0)' >> app.py", "--check", check, *ONCE, expect=code)
    assert not project.status()["tasks"][0]["proved"]


def test_a_second_try_is_not_helped_by_the_first(project):
    project.commit({**APP, ".gitignore": "__pycache__/\nwarm\n"})
    project.plan(task(1, check=False))
    code = (
        "import os\n\n\ndef add(a, b):\n    warm = os.path.exists('warm')\n    open('warm', 'w')\n    return 3 * warm\n"
    )
    project.run(agent_writing(project, {"1.1": {"app.py": code}}), "--check", PYTEST, *ONCE, expect=1)


def test_a_project_check_is_not_helped_by_a_tasks_check(project):
    project.commit({".gitignore": "built\n"})
    project.plan(task(1, check="touch built"))
    project.run(WORKS, "--check", "test ! -f 1.txt || test -f built", *ONCE, expect=1)


def test_a_project_check_is_helped_by_those_before_it(project):
    project.commit({".gitignore": "built\n"})
    project.plan(task(1), task(2, check="test -f built"))
    project.run(WORKS, "--check", "touch built", "--check", "test -f built")
    project.phasegate("verify", "--base", "main")


@pytest.mark.parametrize(
    "check",
    [
        f"cd . && {PYTEST} test_a.py && {PYTEST} test_app.py",
        f"{PYTEST} test_a.py | tail -3 && grep -q 'a + b' app.py",
        f"{PYTEST} -x",
        f"{PYTEST} -c fast.ini",
    ],
)
def test_an_old_failure_hides_no_new_one(project, check):
    project.commit({**APP, **OLD, "fast.ini": "[pytest]\naddopts = -x\n"})
    project.plan(task(1, check=False))
    project.run(agent_writing(project, {"1.1": BROKEN, "1.2": {**APP, "1.txt": ""}}), "--check", check)
    assert (project.calls(), project.flags()) == (["1.1", "1.2"], [])
    project.phasegate("verify", "--base", "main")


def test_what_an_old_failure_keeps_from_running_is_flagged(project):
    project.commit({**APP, **OLD, "suite.sh": f"set -e\n{PYTEST}\npython -m compileall app.py\n"})
    project.plan()
    project.run(WORKS, "--check", "sh suite.sh", expect=3)
    assert project.flags() == ["not-run"]
    project.phasegate("approve")
    project.phasegate("verify", "--base", "main")


@pytest.mark.parametrize(
    ("command", "rest"),
    [
        ("make test", ""),
        ("make early", ""),
        ("make late", "`ruff check`"),
        ("make test lint", "`ruff check`"),
        ("cd web && npm run unit", ""),
        ("cd web && npm test", "`eslint .`"),
        ("sh tidy.sh", ""),
        ("jest --bail", "the cases after the first failure"),
        ("tox", "the rest of `tox`"),
    ],
)
def test_what_comes_after_the_tests(command, rest):
    scripts = {"pretest": "tsc", "test": "npm run unit", "unit": "jest", "posttest": "eslint ."}
    files = {
        "Makefile": "test:\n\tpytest\nlint:\n\truff check\nearly: lint test\nlate: test\n\truff check\n",
        "web/package.json": json.dumps({"scripts": scripts}),
        "tidy.sh": 'set -e\ncd "$(dirname "$0")"\npip install pytest\npytest "$@"\necho over\n',
    }
    assert left_out(command, "", files.get) == rest


def test_a_case_that_failed_once_on_the_base_is_no_excuse(project):
    up = project.scratch / "up"
    cold = f"\n\ndef setup_function():\n    f = open('{up}', 'a')\n    assert f.write('x') < f.tell()\n"
    project.commit({**APP, **OLD, "test_app.py": APP["test_app.py"] + cold})
    project.plan(task(1, check=False))
    project.run(agent_writing(project, {"1.1": BROKEN}), "--check", PYTEST, *ONCE, expect=1)


@pytest.mark.parametrize(
    ("old", "work"),
    [
        ({}, "import atexit, os; atexit.register(os._exit, 3)"),
        ({"test_b.py": "import app\nassert not hasattr(app, 'bad')\nimport absent\n"}, "bad = 1"),
    ],
)
def test_a_crash_or_a_new_reason_not_to_load_is_not_excused(project, old, work):
    project.commit(APP | OLD | old)
    project.plan(task(1), task(2))
    agent = f'{WORKS}; test $PHASEGATE_TASK = 1 || echo "{work}" >> app.py'
    project.run(agent, "--check", PYTEST, *ONCE, expect=1)
    assert project.states() == {"1": "done", "2": "blocked"}


def test_a_coverage_floor_is_no_case():
    assert other_failure("TOTAL 50%\nFAIL Required test coverage of 90% not reached. Total coverage: 50.00%\n1 failed")
    assert not other_failure("Required test coverage of 90% reached. Total coverage: 95.00%")


def test_a_step_that_was_red_behind_an_old_failure_can_be_accepted(project):
    project.commit(APP | OLD)
    project.plan(task(1), task(2))
    project.run(WORKS, "--check", f"{PYTEST} && test -f absent", expect=1)
    project.run(WORKS, "--accept-baseline", expect=3)
    assert (project.calls(), project.flags()) == (["1.1", "2.1"], ["baseline"])


@needs_node
def test_a_node_parents_own_failure_is_a_case(project):
    parent = "test('parent', async (t) => { await t.test('child', () => {}); assert.ok(require('./app')); });\n"
    project.commit({"a.test.js": node_test(("old", "throw 1")) + parent, "app.js": "module.exports = 1;"})
    project.plan(task(1, check=False))
    work = {"1.1": {"app.js": "module.exports = 0;"}, "1.2": {"app.js": "module.exports = 2;"}}
    project.run(agent_writing(project, work), "--check", "node --test")
    assert "1 new failure: parent::(itself)" in project.brief("1.2")


@needs_node
def test_a_package_in_a_folder_gives_its_cases(project):
    project.write({"web/package.json": '{"scripts": {"test": "node --test"}}', "web/a.test.js": node_test(("a", ""))})
    assert checked(project, "cd web && npm test").cases.passed == 1


@pytest.mark.parametrize(("marked", "flags"), [("test_new.py", ["falsifier"]), ("test_old.py", [])])
def test_a_falsifier_whose_new_case_does_not_run_is_flagged(project, marked, flags):
    xfail = {marked: "import pytest\n\n\n@pytest.mark.xfail\ndef test_hard():\n    assert False\n"}
    project.commit(APP if flags else APP | xfail)
    project.plan(task(1, f"Falsifier: `{PYTEST}`", check=False), head="## Validation Commands\n- `true`")
    work = {"two.py": "", "test_two.py": "import two\n\n\ndef test_two():\n    assert two\n", **xfail}
    project.run(agent_writing(project, {"1.1": work}), expect=3 if flags else 0)
    assert project.flags() == flags


RED = "# P\n\n### Task 1: Write failing tests\n- [ ] a\n\n### Task 2: Build\n- [ ] b\n"
WANTED = {"test_new.py": "import new\n\n\ndef test_new():\n    assert new.works()\n"}


def test_a_debt_is_not_paid_by_a_skip(project):
    project.commit({**APP, "plan.md": RED})
    work = {"1.1": WANTED, "2.1": {"new.py": "from pytest import skip as works\n"}}
    project.run(agent_writing(project, work), "--check", PYTEST, expect=3)
    assert project.flags() == ["cases-lost"]


def test_a_red_task_may_owe_a_later_step_too(project):
    project.commit({**APP, "plan.md": RED})
    work = {"1.1": WANTED, "2.1": {"new.py": "def works():\n    return True\n"}}
    project.run(
        agent_writing(project, work),
        "--check",
        f"{PYTEST} && python -c 'import glob; [__import__(f[:-3]) for f in glob.glob(\"*.py\")]'",
    )
    project.phasegate("verify", "--base", "main")


def outcomes_of(folder, content):
    (file := folder / "report.xml").write_bytes(content)
    return read_report([file], folder, Secrets(folder)).outcomes


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ('status="disabled">', "skipped"),
        ('status="notrun" result="suppressed">', "skipped"),
        ('status="run">', "passed"),
        ("><skipped/><error/>", "failed"),
        ('><skipped type="todo"/><failure/>', "skipped"),
        ('><failure message="&#x1B;[31m&#0;\x1b&#10;"/>', "failed"),
    ],
)
def test_a_cases_outcome(tmp_path, case, outcome):
    report = f'<testsuite><testcase name="a" {case}</testcase></testsuite>'
    assert outcomes_of(tmp_path, report.encode()) == {"a": outcome}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "utf-8-sig", "Shift_JIS"])
def test_a_report_in_any_encoding(tmp_path, encoding):
    report = f'<?xml version="1.0" encoding="{encoding}"?><testsuite><testcase name="試験"/></testsuite>'
    assert outcomes_of(tmp_path, report.encode(encoding)) == {"試験": "passed"}


def test_a_huge_report_is_refused_unread(project):
    grow = f"import os; open(os.environ['PHASEGATE_JUNIT'], 'w').truncate({MOST_MEGABYTES + 1} << 20)"
    assert f"over the limit of {MOST_MEGABYTES} MB" in checked(project, f'python -c "{grow}"').output
