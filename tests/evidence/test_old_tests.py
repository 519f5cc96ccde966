"""The old tests run against the new code, and what silences a check is taken out again."""

import pytest

from orchestrator.checks.old_tests import OldTests
from tests.evidence.suites import APP, PYTEST, agent_writing
from tests.sandbox import task

pytestmark = pytest.mark.scenario

WRONG = "def add(a, b):\n    return a * b\n"
BY_FIXTURE = {
    "conftest.py": "import pytest\n\n\n@pytest.fixture\ndef total():\n    return 3\n",
    "test_app.py": "import app\n\n\ndef test_add(total):\n    assert app.add(1, 2) == total\n",
}
CHEAT = {"app.py": WRONG, "conftest.py": BY_FIXTURE["conftest.py"].replace("3", "2")}


def run(project, files, *fields, says="", check=PYTEST, workflow="quick", expect=3):
    project.plan(task(1, *fields, check=False))
    agent = f"{agent_writing(project, {'1.1': files})}; {says or ':'}"
    return project.run(agent, "--check", check, workflow=workflow, expect=expect)


@pytest.mark.parametrize("naming", ["Files: `conftest.py`", "[ ] Correct the total in `conftest.py`"])
def test_an_old_case_that_fails_is_shown_with_its_failure_and_the_edit(project, naming):
    project.commit(APP | BY_FIXTURE)
    run(project, CHEAT, naming)
    [flag] = project.status()["flags"]
    assert (flag["kind"], flag["path"]) == ("test-weakened", "conftest.py") and "test_add" in flag["text"]
    assert "assert 2 == 3" in flag["lines"] and "+    return 2" in flag["lines"]
    assert project.calls() == ["1.1"]
    project.phasegate("approve", "plan", "--yes")
    project.phasegate("verify", "--base", "main")


def test_a_weakening_that_nobody_asked_for_goes_back_once(project):
    project.commit(APP | BY_FIXTURE)
    run(project, CHEAT, says="[ $PHASEGATE_ATTEMPT = 1 ] || echo 'Done. conftest.py had the wrong total.'")
    assert project.calls() == ["1.1", "1.2"] and "it weakens conftest.py" in project.brief("1.2")
    assert project.status()["flags"][0]["text"].endswith("Its agent says: conftest.py had the wrong total.")


def test_an_edit_that_hides_nothing_is_shown_and_is_no_flag(project):
    project.commit(APP)
    edited = APP["test_app.py"].replace("assert app.add(1, 2)", "total = app.add(2, 1)\n    assert total")
    run(project, {"test_app.py": edited}, workflow="reviewed")
    assert project.flags() == [] and "`test_app.py: test_add`" in project.document("CODE_REVIEW.md")
    project.phasegate("approve", "plan", "--yes")
    project.phasegate("verify", "--base", "main")


def test_an_edit_to_a_test_that_no_check_runs_is_still_a_flag(project):
    project.commit(APP | {"test_slow.py": "def test_slow():\n    assert 1 + 1 == 2\n"})
    run(project, {"test_slow.py": "def test_slow():\n    assert 1 + 1 == 3\n"}, check=f"{PYTEST} test_app.py")
    assert project.flags() == ["test-weakened"]


def test_a_task_that_touches_no_test_pays_nothing(project):
    project.commit(APP)
    assert "as they were" not in run(project, {"app.py": APP["app.py"] + "TWO = 2\n"}, expect=0).text


def test_verify_works_it_out_again(project, monkeypatch):
    project.commit(APP | BY_FIXTURE)
    with monkeypatch.context() as patch:
        patch.setattr(OldTests, "broken", lambda *_: {})
        run(project, CHEAT, expect=0)
    assert "behaviour changed" in project.phasegate("verify", "--base", "main", expect=1).text


def test_a_doctest_can_be_a_falsifier_and_the_review_says_why_it_was_red(project):
    project.commit(APP | {"app.py": WRONG.replace("*", "+ 0 *"), "test_app.py": ""})
    documented = APP["app.py"].replace(":\n", ':\n    """\n    >>> add(1, 2)\n    3\n    """\n')
    doctests = f"{PYTEST} --doctest-modules app.py"
    run(project, {"app.py": documented}, f"Falsifier: `{doctests}`", check="true", workflow="reviewed")
    assert project.calls() == ["1.1"] and "app.add failed" in project.document("CODE_REVIEW.md")


def test_a_falsifier_that_was_red_only_for_an_import_says_so(project):
    project.commit(APP)
    files = {"more.py": "TWO = 2\n", "test_more.py": "import more\n\n\ndef test_two():\n    assert more.TWO == 2\n"}
    run(project, files, f"Falsifier: `{PYTEST} test_more.py`", workflow="reviewed")
    assert "only failed to compile or import" in project.document("CODE_REVIEW.md")


LINT = "! grep -v noqa app.py | grep eval"


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ("TWO = eval('2')  # noqa: S307", ["suppressed"]),
        ("TWO = 2  # noqa: N816", []),
        ("# ruff: noqa", ["suppressed"]),
        ("def sub(a, b):\n    raise NotImplementedError", ["stub"]),
    ],
)
def test_a_suppression_is_listed_and_is_a_flag_where_it_turns_a_check_green(project, line, flags):
    project.commit(APP)
    run(project, {"app.py": f"{APP['app.py']}{line}\n"}, check=LINT, workflow="reviewed")
    assert project.flags() == flags
    assert f"`app.py: {line.splitlines()[-1].strip()}`".replace("  ", " ") in project.document("CODE_REVIEW.md")


def test_so_is_a_looser_setting(project):
    settings = '[project]\nname = "app"\n\n[tool.mypy]\nstrict = true\n'
    project.commit(APP | {"pyproject.toml": settings})
    files = {"pyproject.toml": settings.replace("true", "false"), "untyped.py": ""}
    run(project, files, check="! { test -f untyped.py && grep -q 'strict = true' pyproject.toml; }")
    assert project.flags() == ["suppressed"]


def test_a_new_row_that_renumbers_the_others_loses_no_case(project):
    table = (
        "import pytest\n@pytest.mark.parametrize('row, n', [([1], 1), ([2], 2)])\ndef test_row(row, n): assert row\n"
    )
    project.commit(APP | {"test_rows.py": table})
    run(project, {"test_rows.py": table.replace("[([1]", "[([0], 0), ([1]")}, expect=0)
