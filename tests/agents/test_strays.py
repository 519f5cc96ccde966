"""An agent that writes into the user's checkout is reported, and a user who works there is not accused."""

from tests.reviews.desk import verdict
from tests.sandbox import WORKS, task


def test_an_implementers_write_is_flagged_and_left(project):
    project.plan()
    answer = project.run(
        f"{WORKS}; echo theirs > {project.root}/README.md; echo I edited {project.root}/README.md", expect=None
    )
    assert "implementer agent wrote to README.md in your own checkout" in answer.text
    assert (project.flags(), project.read("README.md")) == (["checkout-changed"], "theirs\n")


def test_a_reviewers_write_is_flagged(project):
    project.plan()
    reviewer = f"rm -v {project.root}/README.md >&2; {verdict('PASS')}"
    project.run(WORKS, "--reviewer-cmd", reviewer, workflow="reviewed", expect=3)
    assert "reviewer agent wrote to README.md" in project.document("CODE_REVIEW.md")


def test_a_change_that_may_be_the_users_gets_one_line_and_no_flag(project):
    project.plan(task(1), task(2))
    project.write({"idle.txt": "mine\n"})
    answer = project.run(f"{WORKS}; cat {project.root}/idle.txt; echo more >> {project.root}/notes.txt")
    assert answer.text.count("notes.txt changed in your checkout") == 1
    assert ("idle.txt" in answer.text, project.flags()) == (False, [])


def test_our_own_landings_are_not_reported(project):
    project.plan(*(task(number, "After: none") for number in range(1, 7)))
    assert "your checkout" not in project.run().text
