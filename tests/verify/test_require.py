"""A branch cannot loosen its own rules, and `run` keeps the rules that `verify` will ask about."""

import pytest

from orchestrator.resources import shipped
from tests.branches import commit_to_main
from tests.sandbox import WORKS
from tests.verify.auditor import BASE, said, verify, violations

FILE = "phasegate.yaml"


def loosened(project, strict, loose, script=WORKS, workflow="quick"):
    """An item that is completed on a branch that has changed the rules."""
    project.commit({FILE: strict})
    project.git("switch", "-qc", "feature")
    project.commit(loose)
    project.plan()
    project.run(script, workflow=workflow)
    verify(project)


@pytest.mark.parametrize(
    ("strict", "text"),
    [
        ("require: {workflows: [reviewed]}", "follows the quick workflow, and main allows only reviewed"),
        ("require: {tier: 3}", "is at risk tier 2, and main requires 3"),
        ("require: {checks: [test ! -f 1.txt]}", "run again, `test ! -f 1.txt` failed"),
        ("checks: [test ! -f 1.txt]", "run again, `test ! -f 1.txt` failed"),
        ("tiers: {4: [1.txt]}", "its needs-review gate is shut: there is a flag"),
        ("folders: {work: elsewhere}", "this branch keeps its items in agent-work, and main in elsewhere"),
    ],
)
def test_settings_come_from_the_base(project, strict, text):
    loosened(project, strict, {FILE: "# No rules.\n"})
    said(project, text, *BASE)


def test_a_workflow_is_what_the_base_calls_by_its_name(project):
    lax = (shipped("workflows") / "reviewed.yaml").read_text().replace("tier: 3", "tier: 1")
    loosened(project, "", {"workflows/reviewed.yaml": lax}, workflow="reviewed")
    said(project, "follows a workflow called reviewed, which main defines otherwise", *BASE)
    commit_to_main(project, {"workflows/reviewed.yaml": lax})
    verify(project, *BASE)


def test_a_check_that_the_base_has_gained_only_has_to_pass(approved):
    commit_to_main(approved, {FILE: "require: {checks: [test -f README.md]}"})
    verify(approved, *BASE)
    said(approved, "which plan never ran", *BASE, "--no-rerun")


def test_code_with_no_item(project):
    project.git("switch", "-qc", "feature")
    project.commit({"app.py": "print()\n"})
    verify(project, *BASE)
    commit_to_main(project, {FILE: "require: {all_code: true, checks: [test ! -f app.py]}"})
    assert violations(project, *BASE) == [
        "app.py:1: this change belongs to no item, and `require.all_code` is set",
        "phasegate.yaml:1: the required check `test ! -f app.py` failed with exit 1",
    ]


def test_run_refuses_a_workflow_and_meets_the_rest(project):
    project.commit({FILE: "require: {workflows: [quick], tier: 3, checks: [test -f README.md], all_code: true}"})
    project.plan()
    before = project.snapshot()
    assert "Give --workflow quick" in project.run(workflow="pair", expect=2).err
    assert "does not allow the spec workflow" in project.phasegate("new", "x", "--workflow", "spec", expect=2).err
    assert project.snapshot() == before
    project.run(expect=3)
    assert project.status()["checks"] == ["test -f README.md"]
    project.phasegate("approve")
    verify(project, *BASE, "--no-rerun")
