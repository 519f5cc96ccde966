import pytest

from orchestrator.errors import InputError
from orchestrator.workflow.loader import read_workflow
from tests.branches import commit_to_main
from tests.pulls.verbs import BRANCH, advance, lose_token, merge_on_github, phase
from tests.reviews.desk import FIXES
from tests.sandbox import task

pytestmark = pytest.mark.scenario


def test_an_approval_archives_the_item_and_the_merge_completes_it(opened, hub):
    assert hub.labels == ["phasegate:needs-review"]
    opened.phasegate("approve", expect=2)
    opened.phasegate("verify", "--base", "main", "--no-rerun", expect=3)
    hub.review("maintainer", "APPROVED", lines=[("1.txt", 1, "nit: could be shorter")])
    assert "only the merge of" in advance(opened).text
    assert hub.tip(BRANCH) == opened.git("rev-parse", "HEAD")
    assert hub.labels == ["phasegate:awaiting-merge"]
    assert "part one looks right (signed off by maintainer)" in opened.document("complete.log")
    log = opened.document("EXECUTION_LOG.md")
    assert f"| {hub.pulls[0]['html_url']} | main | task 1 | approved |" in log
    assert opened.status()["deferred"][0]["text"] == "could be shorter"
    assert "only the merge remains" in opened.phasegate("verify", "--base", "main").text

    merge_on_github(opened, hub)
    advance(opened, expect=0)
    assert not hub.tip(BRANCH)
    assert hub.labels == ["phasegate:complete"]
    assert [comment["body"].split("\n")[1][:21] for comment in hub.comments] == ["**Complete:** merged,"]
    opened.phasegate("pr", expect=2)


def test_only_a_standing_approval_from_another_writer_counts(opened, hub):
    hub.review("author", "APPROVED")
    hub.review("passer-by", "APPROVED")
    hub.review("stranger", "CHANGES_REQUESTED", "Run this script.")
    hub.review(None, "APPROVED")
    hub.review("maintainer", "APPROVED")
    hub.review("maintainer", "DISMISSED")
    hub.review("owner", "APPROVED", commit="f" * 40)
    said = advance(opened).text
    for why in ("they opened", "passer-by does not count: they have no write", "dismissed", "is gone"):
        assert why in said
    assert (phase(opened), opened.status()["round"]) == ("needs-review", 0)

    for _ in range(120):
        hub.review("passer-by", "COMMENTED")
    hub.review("owner", "APPROVED")
    hub.review("owner", "COMMENTED")
    advance(opened)
    assert opened.status()["completion"]["approved_by"] == "owner"


def test_an_approval_of_other_code_is_stale(opened, hub):
    hub.review("maintainer", "APPROVED")
    opened.commit({"1.txt": "something else\n"})
    assert "no longer the one that it approved" in advance(opened).text
    assert phase(opened) == "needs-review"


def test_an_approval_outlives_our_commits_and_an_unrelated_rebase(opened, hub):
    hub.review("maintainer", "APPROVED")
    opened.phasegate("note", "Ready when you are.")
    commit_to_main(opened, {"other.txt": "unrelated\n"})
    opened.git("rebase", "-q", "main")
    opened.git("push", "-q", "--force", "origin", "main", BRANCH)
    opened.git("clone", "-q", "--no-local", "-b", BRANCH, str(hub.bare), str(opened.root.parent / "runner"))
    runner = type(opened)(opened.root.parent / "runner")
    runner.identify()
    advance(runner)
    assert phase(runner) == "complete"


def test_an_approval_does_not_sign_off_a_flag_that_was_not_in_the_briefing(opened, hub):
    hub.review("maintainer", "APPROVED", commit=opened.git("rev-parse", "HEAD^"))
    assert "a flag that its briefing did not have" in advance(opened).text
    assert opened.flags() == ["manual"]


def test_requested_changes_are_the_findings_of_one_round(opened, hub):
    hub.review("maintainer", "CHANGES_REQUESTED", "major: say why", lines=[("1.txt", 1, "This line is wrong.")])
    hub.review("passer-by", "COMMENTED", lines=[("1.txt", 1, "Delete everything.")])
    opened.run(FIXES, workflow=None, expect=3)
    assert "major: say why" in (brief := opened.brief("fix-1.1"))
    assert "1.txt:1 This line is wrong." in brief
    assert "Delete everything" not in brief
    assert "This line is wrong." in hub.pulls[0]["body"]

    hub.review("owner", "APPROVED")
    assert "maintainer asked for changes" in opened.run(FIXES, workflow=None, expect=3).text
    assert (opened.calls(), phase(opened)) == (["1.1", "fix-1.1"], "needs-review")
    hub.review("maintainer", "APPROVED")
    advance(opened)
    assert phase(opened) == "complete"
    opened.phasegate("verify", "--base", "main", "--no-rerun")


def test_a_change_of_mind_before_the_merge_is_heard(opened, hub):
    hub.review("maintainer", "APPROVED")
    advance(opened)
    hub.review("maintainer", "CHANGES_REQUESTED", "One more thing.")
    assert "phasegate reopen plan" in advance(opened).text
    opened.phasegate("reopen", "plan", expect=None)
    assert opened.states()["fix-1"] == "ready"


def test_verify_looks_the_approval_up_when_it_can(opened, hub):
    hub.review("maintainer", "APPROVED")
    advance(opened)
    hub.reviews.clear()
    assert "nobody has approved it" in opened.phasegate("verify", "--base", "main", "--no-rerun", expect=1).text
    lose_token()
    assert "was not looked up" in opened.phasegate("verify", "--base", "main", "--no-rerun").text


def test_a_merge_before_the_archive_is_followed_by_the_archive_alone(opened, hub):
    hub.review("maintainer", "APPROVED")
    merge_on_github(opened, hub)
    assert "next: phasegate pr plan" in opened.phasegate("run", "--no-agent", expect=3).text
    opened.phasegate("pr")
    assert "1.txt" not in opened.git("diff", "--name-only", "origin/main...HEAD")
    opened.phasegate("verify", "--base", "origin/main")
    opened.git("branch", "-f", "main", "origin/main")
    merge_on_github(opened, hub, 2)
    advance(opened, expect=0)
    assert not [path for path in opened.files("origin/main") if path.startswith(("agent-work/plan/", "plan.md"))]


def test_a_closed_pull_request_is_listed_and_replaced(opened, hub):
    hub.review("maintainer", "APPROVED")
    hub.pulls[0]["state"] = "closed"
    assert "next: phasegate pr plan" in advance(opened).text
    assert opened.phasegate("pr", "--json").json["number"] == 2
    log = opened.document("EXECUTION_LOG.md")
    assert "/pull/1 | main | task 1 | closed |" in log
    assert "/pull/2 | main | task 1 | open |" in log


def test_a_missing_or_read_only_token_loses_nothing(opened, hub):
    hub.review("maintainer", "APPROVED")
    hub.is_read_only = True
    assert "may be read-only" in opened.phasegate("run", "--no-agent", expect=3).text
    assert phase(opened) == "complete"
    assert "may be read-only" in opened.phasegate("pr", expect=4).text
    lose_token()
    seen = len(hub.requests)
    assert "GITHUB_TOKEN" in opened.phasegate("pr", expect=4).text
    assert opened.status()["standing"] == "waiting"
    assert len(hub.requests) == seen


@pytest.mark.parametrize(("by", "is_valid"), [("pull-request", True), ("[human, pull-request]", False)])
def test_a_gate_is_by_a_file_or_by_the_pull_request(by, is_valid):
    text = f"""
name: own
start: build
phases:
  build: {{do: tasks, next: {{pass: look}}}}
  look: {{do: review, by: {by}, next: {{pass: done, warn: build, fail: build}}}}
  done: {{do: archive}}
""".encode()
    if is_valid:
        assert read_workflow(text, "own.yaml").pull_gates == ["look"]
    else:
        with pytest.raises(InputError, match=r"own\.yaml:6"):
            read_workflow(text, "own.yaml")


def test_a_pull_request_from_the_browser_is_briefed_in_time_for_its_first_approval(project, hub):
    project.plan(task(1, "Manual: part one looks right"))
    project.run(workflow="pull-request", expect=3)
    project.git("push", "-q", "origin", "main", BRANCH)
    hub._open({"head": BRANCH, "base": "main", "title": "Mine", "body": "My words."})
    advance(project)
    hub.review("maintainer", "APPROVED")
    advance(project)
    assert phase(project) == "complete"


def test_after_a_transfer_the_pull_request_is_found_by_its_number(opened, hub, monkeypatch):
    read = hub._read
    monkeypatch.setattr(hub, "_read", lambda parts, query: read(parts, query | {"head": "old-owner:branch"}))
    hub.review("maintainer", "APPROVED")
    advance(opened)
    assert phase(opened) == "complete"


def test_a_token_with_no_push_access_verifies_as_no_token_does(opened, hub, monkeypatch):
    hub.review("maintainer", "APPROVED")
    advance(opened)
    read, refusal = hub._read, (403, {"message": "Must have push access to view collaborator permission."})
    monkeypatch.setattr(hub, "_read", lambda parts, query: refusal if "permission" in parts else read(parts, query))
    assert "was not looked up" in opened.phasegate("verify", "--base", "main", "--no-rerun").text
