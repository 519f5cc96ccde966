"""A falsifier fails with only the task's tests, and passes with its whole change."""

from tests.evidence.suites import APP, PYTEST, agent_writing, needs_node, node_test
from tests.sandbox import task

DOUBLE = {"app.py": APP["app.py"] + "\n\ndef double(a):\n    return 2 * a\n"}
REAL = {"test_new.py": "import app\n\n\ndef test_double():\n    assert app.double(2) == 4\n"}
VACUOUS = {"test_new.py": "def test_double():\n    assert True\n"}
FALSIFIER = f"{PYTEST} test_new.py"


def test_a_falsifier_that_passes_early_goes_back_to_the_agent(project):
    project.commit(APP)
    project.plan(task(1, f"Falsifier: `{FALSIFIER}`", check=False), head="## Validation Commands\n- `true`")
    project.run(agent_writing(project, {"1.1": DOUBLE | VACUOUS, "1.2": REAL}), workflow="reviewed", expect=3)
    assert "passes without the change" in project.brief("1.2")
    (row,) = [line for line in project.document("CODE_REVIEW.md").split("\n") if "failed with exit 1" in line]
    assert "test_double failed: AttributeError" in row
    assert "1 passed" in row
    (before,) = project.phasegate("log", "--task", "1", "--json").json["entries"][0]["falsified"]
    assert "has no attribute 'double'" in before["output"]
    assert project.flags() == []


def test_an_inferred_falsifier_that_passes_early_is_flagged(project):
    project.commit(APP)
    steps = f"Run: `{FALSIFIER}`\nExpected: FAIL\n\n- [ ] Write it\n\nRun: `{FALSIFIER}`\nExpected: PASS\n"
    project.plan(
        f"### Task 1: Double\n\n- [ ] Write the failing test\n\n{steps}", head="## Validation Commands\n- `true`"
    )
    project.run(agent_writing(project, {"1.1": DOUBLE | VACUOUS}), expect=3)
    assert (project.calls(), project.flags()) == (["1.1"], ["falsifier"])


def test_a_hand_tick_is_falsified_against_the_base(project):
    project.plan(task(1, "Falsifier: `test -f README.md`", check=False))
    project.phasegate("run", "plan.md", "--no-agent", expect=3)
    project.edit("plan.md", "[ ]", "[x]")
    assert "passes without the change" in project.phasegate("run", "--no-agent", expect=1).out


@needs_node
def test_a_falsifier_with_node(project):
    project.plan(task(1, "Falsifier: `node --test`", check=False))
    code = {"app.js": "exports.two = 2;\n", "app.test.js": node_test(("two", "assert.ok(true)"))}
    real = {"app.test.js": node_test(("two", "assert.equal(require('./app').two, 2)"))}
    project.run(agent_writing(project, {"1.1": code, "1.2": real}))
    assert project.status()["tasks"][0]["detail"] == "1 check passed, 1 falsifier held"


def test_a_misspelt_proof_is_pointed_out(project):
    project.plan(task(1, "Falsifer: `test -f 1.txt`", "Mutation: in `1.txt`, `a` -> `b`", "Create: `1.txt`"))
    problems = project.phasegate("lint", "plan.md", "--json").json["problems"]
    assert {problem["hint"] for problem in problems} == {"Did you mean `Falsifier`?", "Did you mean `Mutant`?"}
    assert "`Falsifer` is not a field" in project.run().out


def test_a_dry_run_shows_falsifiers_and_mutants(project):
    project.plan(task(1, "Falsifier: `make one`", "Mutant: in `1.txt`, `a` -> `b`"))
    out = project.phasegate("run", "plan.md", "--dry-run").out
    assert "$ make one  (and without the change, where it must fail)" in out
    assert "mutant 1.txt: `a` to `b`" in out
