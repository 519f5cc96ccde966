import pytest

from orchestrator.errors import InputError
from orchestrator.workflow.loader import read_workflow
from orchestrator.workflow.machine import PhaseMachine

TEXT = """\
name: mine
start: build
phases:
  build: {do: tasks, next: {pass: test}}
  test:
    do: checks
    next:
      pass: end
      fail: build
  end: {do: archive}
"""
WORKFLOW = read_workflow(TEXT.encode(), "mine.yaml")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("start: build", "start: biuld", ":2: there is no phase 'biuld' Did you mean 'build'?"),
        ("do: checks", "do: check", ":6: 'phases.test.do' cannot be 'check' Did you mean 'checks'?"),
        ("do: checks", "does: checks", ":6: unknown setting 'phases.test.does'"),
        ("pass: end", "pass: edn", ":8: there is no phase 'edn'"),
        ("fail: build", "warn: build", ":9: a 'checks' phase never ends in 'warn'"),
        ("      fail: build\n", "", ":7: phase 'test' does not say what follows 'fail'"),
        ("fail: build", "fail: end", ":9: a failure in 'test' would go to 'end'"),
        ("pass: end", "pass: build", ":8: passing never reaches an archive phase: build -> test -> build"),
        ("  end:", "  spare: {do: archive}\n  end:", ":10: nothing leads to phase 'spare'"),
        ("  end:", "  test: {do: archive}\n  end:", ":10: 'phases.test' is given twice"),
        ("name: mine\n", "", ":1: the file has no 'name'"),
    ],
)
def test_a_faulty_workflow_is_refused_with_its_line(old, new, said):
    with pytest.raises(InputError) as error:
        read_workflow(TEXT.replace(old, new).encode(), "mine.yaml")
    assert f"mine.yaml{said}" in f"{error.value.message} {error.value.hint}"


def test_the_machine_follows_the_workflow():
    assert PhaseMachine(WORKFLOW, "test", {"test": "it failed"}.get).follow("fail") == "build"
    assert PhaseMachine(WORKFLOW, "end", {"test": "it is stale"}.get).follow("stale", "test") == "test"


def test_the_machine_allows_no_jump_forward():
    assert PhaseMachine(WORKFLOW, "build", {"test": "it is stale"}.get).follow("stale", "test") is None
