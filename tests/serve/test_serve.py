"""The server, asked as its page asks."""

import html
import json
import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.reviews.desk import FIXES, FOCUS
from tests.reviews.test_signatures import needs_openssh, sign_with
from tests.sandbox import WORKS, task, until, wait_for

pytestmark = pytest.mark.scenario


def ask(address, path="", action=None, **headers):
    url = urlsplit(address)
    connection = HTTPConnection(url.netloc, timeout=60)
    if action is not None:
        headers = {"Origin": f"http://{url.netloc}"} | headers
    headers = {name: value for name, value in headers.items() if value}
    connection.request("GET" if action is None else "POST", url.path + path, action and json.dumps(action), headers)
    answer = connection.getresponse()
    status, text = answer.status, answer.read().decode()
    connection.close()
    return status, text


def words(address, path=""):
    status, page = ask(address, path)
    assert status == 200, page
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page.partition("<main")[2].partition("<script>")[0])).split())


def verdict(address, name, **more):
    page = ask(address, "review?item=plan")[1]
    seen, ticked = re.search('data-edition="(.*?)"', page)[1], re.findall('data-key="(.*?)"', page)
    ticked = [key.replace("%3A", ":") for key in ticked]
    return {"do": "verdict", "item": "plan", "verdict": name, "seen": seen, "ticked": ticked} | more


def test_reading_and_writing_need_the_token_the_host_and_the_origin(project, serve):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1", expect=None)
    _, address = serve()
    skip, bare = {"do": "skip", "item": "plan", "task": "2", "text": "Later."}, address.rsplit("/", 2)[0]
    refused = [
        ask(f"{bare}/"),
        ask(f"{bare}/wrong/"),
        ask(f"{bare}/wrong/", "act", skip),
        ask(address, Host="example.test"),
        ask(address, Origin="http://example.test"),
        ask(address, "act", skip, Origin="http://127.0.0.1:1"),
        ask(address, "act", skip, Origin=""),
    ]
    assert {status for status, _ in refused} == {403}
    assert ask(address, "act", {"do": "run"})[0] == ask(address, "item")[0] == 400
    assert ask(address, "file?base=--help&tip=HEAD&path=x")[0] == 409
    assert project.states()["2"] == "ready"
    assert ask(address, "act", skip)[0] == 204
    assert project.states()["2"] == "skipped"


def test_a_verdict_goes_through_the_same_gate_as_the_file(project, serve):
    project.plan(head=FOCUS)
    project.run(workflow="reviewed", expect=3)
    _, address = serve()
    assert "Needs you The plan review" in words(address)
    assert "PASS needs this box" in ask(address, "act", verdict(address, "PASS", ticked=[]))[1]
    assert "major finding" in ask(address, "act", verdict(address, "PASS", findings=["major: 1.txt:1 no"]))[1]
    assert "needs a finding" in ask(address, "act", verdict(address, "WARN"))[1]
    assert ask(address, "act", verdict(address, "WARN", findings=["major: 1.txt:1 too short"]))[0] == 204
    assert project.calls() == ["1.1"]

    project.run(FIXES, workflow="reviewed", expect=3)
    since, whole = words(address, "review?item=plan"), words(address, "review?item=plan&view=whole")
    assert "Put right, or rightly declined: major: 1.txt:1 too short" in since and "Changed by task fix-" in since
    assert "+work of 1" in whole and "+work of 1" not in since
    assert ask(address, "act", verdict(address, "PASS")) == (204, "")
    assert project.status()["standing"] == "complete"
    assert "Complete" in words(address, "review?item=plan")
    project.phasegate("verify")


def test_a_verdict_on_changed_code_is_refused_and_no_check_gets_the_token(project, serve):
    project.plan(task(1, check=f"env >> {project.scratch}/env; test -f 1.txt"))
    project.run(workflow="reviewed", expect=3)
    _, address = serve()
    stale = verdict(address, "PASS")
    project.commit({"by-hand.txt": "Mine.\n"})
    (project.scratch / "env").unlink()
    assert "has changed since this page was loaded" in ask(address, "act", stale)[1]
    assert "+Mine." in words(address, "review?item=plan")
    assert "Bring it up to date" in ask(address, "act", verdict(address, "PASS"))[1]
    assert ask(address, "act", {"do": "refresh", "item": "plan"})[0] == 204
    assert ask(address, "act", verdict(address, "PASS"))[0] == 204
    token, files = address.split("/")[-2].encode(), [project.scratch / "env", *project.root.rglob("*")]
    assert files[0].exists() and not any(token in file.read_bytes() for file in files if file.is_file())


def test_a_document_is_reviewed_there_too(project, serve):
    project.phasegate("new", "plan", "--workflow", "spec", "--goal", "Limit logins.")
    project.edit("agent-work/plan/PLAN.md", "workflow: spec", "workflow: spec\ntier: 5")
    text = "".join(f"\n## {name}\n\n- R1: a limit\n" for name in ("Problem", "Requirements", "Acceptance criteria"))
    project.write({"agent-work/plan/requirements.md": f"# Login\n{text}"})
    project.phasegate("run", "plan", "--no-agent", expect=3)
    _, address = serve()
    assert "+- R1: a limit" in words(address, "review?item=plan")
    assert ask(address, "act", verdict(address, "PASS")) == (204, "")
    assert project.status()["phase"] == "design"


def test_questions_are_answered_and_tasks_retried_with_no_agent(project, serve):
    project.plan(task(1), task(2, "After: none"))
    project.run('[ $PHASEGATE_TASK = 1 ] && echo "QUESTION: Which port?"; touch other', "--attempts", "1", expect=None)
    for question in ("Which colour?", "Which size?"):
        project.phasegate("note", "--question", question)
    _, address = serve()
    calls = project.calls()
    for action in (
        {"do": "answer", "question": "Which colour?", "text": "Blue."},
        {"do": "reply", "task": "1", "text": "Port 80."},
        {"do": "retry", "task": "2", "text": "Name it 2.txt."},
    ):
        assert ask(address, "act", {"item": "plan", **action}) == (204, "")
    assert "Which size?" in words(address) and "Which colour?" not in words(address)
    assert project.calls() == calls
    project.run()
    assert "Port 80." in project.brief("1.2") and "Name it 2.txt." in project.brief("2.2")


def test_a_running_task_shows_its_time_and_latest_activity(project, serve):
    project.plan()
    _, address = serve()
    agent = f"echo Reading the code; {until(f'[ -e {project.scratch}/go ]')}; {WORKS}"
    run = project.spawn("run", "plan.md", "--workflow", "quick", "--agent-cmd", agent)
    try:
        wait_for(lambda: re.search(r"Running .*working · \d+ s 1 Make part 1 Reading the code", words(address)))
        assert "Reading the code" in words(address, "item?item=plan")
    finally:
        (project.scratch / "go").touch()
        run.communicate()


@needs_openssh
def test_a_pass_from_the_page_is_signed_where_that_is_required(project, serve):
    project.commit({"signers": sign_with(project, "owner"), "phasegate.yaml": "require: {signers: signers}\n"})
    project.plan()
    project.run(workflow="reviewed", expect=3)
    _, address = serve()
    assert ask(address, "act", verdict(address, "PASS")) == (204, "")
    project.phasegate("verify", "--base", "main")
