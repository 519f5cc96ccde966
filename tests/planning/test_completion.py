import subprocess

import pytest

from tests.sandbox import WORKS, task

SCRIPT = """
eval "$(_PHASEGATE_COMPLETE=bash_source phasegate)"
compopt() { echo "(paths)"; }
COMP_WORDS=(phasegate "$@"); COMP_CWORD=$#
_phasegate_completion phasegate
echo "${COMPREPLY[@]}"
"""


def offered(*words):
    done = subprocess.run(["bash", "-c", SCRIPT, "bash", *words], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout.split()


def test_bash_offers_commands_items_and_tasks_and_runs_no_check(project):
    project.plan(task(1), task(2, check=f"touch {project.scratch}/ran"), task(21))
    project.plan(task(7), path="other.md")
    project.run(WORKS, "--task", "1")
    before = project.snapshot()
    assert offered("ne") == ["new", "next"]
    assert offered("status", "p") == offered("skip", "--item", "p") == ["plan", "plan.md"]
    assert offered("lint", "docs/") == ["(paths)"]
    assert offered("retry", "") == ["2", "21", "1"]
    assert offered("skip", "--item", "other.md", "") == offered("run", "other.md", "--task", "") == ["7"]
    assert project.snapshot() == before
    assert not (project.scratch / "ran").exists()


@pytest.mark.parametrize("words", [("retry", ""), ("skip", "--item", "missing.md", ""), ("nonsense", "x")])
def test_it_is_silent_where_there_is_nothing_to_offer(sealed, words):
    assert offered(*words) == []
