"""The finished code is broken on purpose, and the checks should notice."""

import pytest

from orchestrator.checks.mutants import NotApplied, mutated, reversals
from orchestrator.plan.model import Mutant
from orchestrator.plan.reader import read_plan
from tests.evidence.suites import APP, PYTEST, agent_writing
from tests.sandbox import plan_text, task

pytestmark = pytest.mark.scenario

CODE = "def sign(a):\n    return a > 0\n\n\n" + APP["app.py"] + "\n\ndef untested():\n    return 7\n"
WORK = {"app.py": CODE, "test_sign.py": "import app\ndef test_sign():\n    assert app.sign(1)\n", "README.md": "New.\n"}


def table(project):
    section = project.document("CODE_REVIEW.md").partition("## Mutants")[2].partition("\n## ")[0]
    return [tuple(cell.strip() for cell in row.split("|")[1:4]) for row in section.strip().split("\n")[2:]]


def test_a_listed_mutant_that_survives_is_a_flag(project):
    project.commit(APP)
    mutants = (f"Mutant: `app.py`: `a > 0` -> `a < 0`, caught by `{PYTEST}`", "Mutant: `app.py`: `a > 0` -> `a >= 0`")
    project.plan(
        task(1, *mutants, check=False), head="## Mutants\n\n- In `app.py`, remove `nowhere`\n- `app.py`: `> 0` -> `>`"
    )
    project.run(agent_writing(project, {"1.1": WORK}), "--check", PYTEST, expect=3)
    assert table(project) == [
        ("app.py: `nowhere` to nothing", "listed", "not applied"),
        ("app.py: `> 0` to `>`", "listed", "not tried"),
        ("app.py: `a > 0` to `a < 0`", "listed", "killed"),
        ("app.py: `a > 0` to `a >= 0`", "listed", "survived"),
    ]
    assert project.flags() == ["mutant"] * 3
    assert project.read("app.py") == CODE


def test_automatic_mutants_are_shown_and_raise_no_flag(project):
    project.commit(APP)
    project.plan(task(1, check=False))
    agent = agent_writing(project, {"1.1": WORK})
    project.run(agent, "--check", PYTEST, workflow="reviewed", expect=3)
    project.run(agent, "--mutate", workflow="reviewed", expect=3)
    assert table(project) == [
        ("app.py:7: undoing `def untested():`", "automatic", "survived"),
        ("1 hunk", "automatic", "killed"),
    ]
    assert project.flags() == []


def test_automatic_mutants_stop_when_their_time_is_up(project):
    project.commit({"phasegate.yaml": "limits: {mutation: 1}\n"})
    project.plan(task(1, check="test -f a.py -a -f b.py || sleep 1"))
    said = project.run("echo 1 > a.py; echo 2 > b.py", "--mutate").text
    assert "not tried (the budget ran out)" in said
    assert "b.py: without the new file" not in said


def test_a_script_keeps_its_mode_and_a_check_that_fails_anyway_kills_nothing(project):
    mutants = ("Mutant: `go`: `one` -> `two`", "Mutant: `go`: `one` -> `three`, check: `false`")
    project.plan(task(1, *mutants, check="./go"))
    project.run("echo 'echo one' > go; chmod +x go", expect=3)
    assert [row[2] for row in table(project)] == ["survived", "not tried"]


@pytest.mark.parametrize(
    ("text", "mutant"),
    [
        ("`a.py:3` `x` → `y`", Mutant("a.py", "x", "y", 3)),
        ("replace `x` with `y` in `./a.py`; check: `make`", Mutant("a.py", "x", "y", check="make")),
        ("`a.py` | `x` | `y` | `make`", Mutant("a.py", "x", "y", check="make")),
        ("in `a.py`, `x` -> nothing, killed by `make`", Mutant("a.py", "x", "", check="make")),
        ("swap the operands", None),
        ("`../a.py`: `x` -> `y`", None),
    ],
)
def test_a_mutant_is_read_or_left_to_a_person(text, mutant):
    (read,) = read_plan(plan_text(task(1, f"Mutant: {text}")).encode(), "plan.md").tasks
    assert (read.mutants, len(read.manual)) == (((mutant,), 0) if mutant else ((), 1))


def test_text_that_is_there_twice_needs_its_line():
    with pytest.raises(NotApplied, match="there 2 times; name one as `a:1`"):
        mutated(b"x\r\nx\r\n", Mutant("a", "x", "y"))
    assert mutated(b"x\r\nx\r\n", Mutant("a", "x", "y", 2)) == b"x\r\ny\r\n"


def test_hunks_are_undone_one_at_a_time_in_any_language():
    old, new = b"a();\nb();\nc();\nd();\n", b"// why\na();\nB();\nc();\n"
    assert [each.content for each in reversals("x.c", old, new)] == [b"// why\na();\nb();\nc();\n", new + b"d();\n"]
    assert [each.content for each in reversals("x.c", None, new)] == [None]
