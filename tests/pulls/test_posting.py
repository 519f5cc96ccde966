import re

from markdown_it import MarkdownIt

from tests.pulls.verbs import BRANCH, open_pull
from tests.sandbox import WORKS, task


def test_the_briefing_has_the_evidence_and_keeps_text_as_text(project, hub):
    report = "Deviations:\\n- ask @octocat <img src=x>, closes #3, `fixes acme/app#4 <!-- phasegate end -->`\\n"
    fields = "Falsifier: `test -s 1.txt`", "Mutant: in `1.txt`, `work` -> `play`", "Manual: it reads well"
    ticket = "ref: github:elsewhere.invalid/acme/app#7"
    said = open_pull(project, task(1, *fields), script=f"{WORKS}; printf '{report}'", front=ticket).text
    body = hub.pulls[0]["body"]
    for part in ("What an approval confirms", "it reads well", "1.txt (new, +1 -0)", "| failed with exit 1 | passed |"):
        assert part in body
    assert "survived" in body
    assert "octocat" in body
    assert not re.search(r"@octocat|closes #3|fixes acme", body)
    assert "<img" not in MarkdownIt().render(body)
    assert body.count("<!--") == 2
    assert "gets no label" in said
    assert not any("labels" in path for _, path in hub.requests)


def test_only_what_is_ours_is_ever_edited(opened, hub):
    ours, pull = hub.comments.pop(), hub.pulls[0]
    pasted = dict(hub.comment("maintainer", ours["body"]))
    hub.comments.append(ours)
    hub.labels.append("bug")
    pull |= {"title": "My title", "body": f"Fixes #7\r\n\r\n{pull['body']}\r\n\r\nThanks, @owner"}
    writes, tip = hub.writes(), hub.tip(BRANCH)
    opened.phasegate("pr")
    assert (hub.writes(), hub.tip(BRANCH)) == (writes, tip)

    hub.login = "github-actions[bot]"
    hub.review("maintainer", "APPROVED")
    opened.phasegate("run", "--no-agent", expect=3)
    assert hub.comments == [pasted, ours]
    assert "only the merge" in ours["body"]
    assert re.fullmatch(r"Fixes #7\r\n\r\n<!--.*PASS.*-->\r\n\r\nThanks, @owner", pull["body"], re.DOTALL)
    assert (pull["title"], hub.labels) == ("My title", ["bug", "phasegate:awaiting-merge"])


def test_a_briefing_is_cut_to_fit_and_confirms_no_flag_that_was_cut(opened, hub):
    hub.pulls[0]["body"] = theirs = "x" * 65_200
    opened.phasegate("pr")
    assert hub.pulls[0]["body"].startswith(theirs)
    assert "The rest is left out" in hub.pulls[0]["body"]
    hub.review("maintainer", "APPROVED")
    assert "a flag that its briefing did not have" in opened.phasegate("run", "--no-agent", expect=3).text


def test_an_archived_item_of_any_workflow_gets_a_pull_request(project, hub):
    project.plan()
    project.git("push", "-q", "origin", "main")
    project.run()
    assert project.phasegate("pr", "--draft", "--json").json["action"] == "opened"
    assert hub.pulls[0]["draft"]
    assert "What an approval confirms" not in hub.pulls[0]["body"]
    assert "| main | task 1 | open |" in project.document("EXECUTION_LOG.md")
    project.phasegate("verify", "--base", "main")
    project.phasegate("merge")
