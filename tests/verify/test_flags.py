"""A weakened test needs a person, whatever the journal says."""

from tests.evidence.suites import APP
from tests.sandbox import WORKS
from tests.verify.auditor import BASE, record, rewrite, said, squash, verify

WEAKER = APP["test_app.py"].replace("== 3", "!= 0")


def test_a_flag_cannot_be_left_out(project):
    project.commit(APP)
    project.plan()
    (project.scratch / "weaker").write_text(WEAKER)
    project.run(f"{WORKS}; cp {project.scratch}/weaker test_app.py", "--check", "true", expect=3)
    project.phasegate("approve")
    verify(project, *BASE)
    rewrite(project, record(project, "checked"), lambda event: event.pop("flags"))
    squash(project)
    assert said(project, "no person has signed this off", *BASE).startswith("test_app.py:5:")


def test_weakening_a_test_before_the_item_starts_needs_a_person_too(project):
    project.commit(APP)
    project.git("switch", "-qc", "feature")
    project.commit({"test_app.py": WEAKER})
    project.plan()
    project.run(WORKS, "--check", "true")
    said(project, "no person has signed this off", *BASE)
    project.phasegate("reopen", expect=None)
    project.phasegate("approve")
    verify(project, *BASE)
