"""One step, in the environment that a runner gives it."""

import base64
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.actions.hub import SERVER, TOKEN
from tests.sandbox import WORKS, task

pytestmark = pytest.mark.scenario

BRANCH = "phasegate/plan"
MERGE = "refs/pull/1/merge"
BASIC = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()


def test_waiting_holds_the_gate_but_is_no_failure(project, hub):
    project.plan(task(1))
    project.run(workflow="reviewed", expect=3)
    event = hub.pull_request(source={"full_name": "stranger/project"})
    clone = hub.checkout(MERGE)
    ran = hub.step(clone, event=event, expect=3)
    assert (ran.outputs["status"], ran.outputs["phase"], ran.outputs["completed"]) == ("waiting", "needs-review", "[]")
    [notice] = ran.commands
    assert notice.startswith("::notice file=agent-work/plan/CODE_REVIEW.md,line=")
    for part in ("waiting for a person", "```mermaid", "1 check passed", "Still needed"):
        assert part in ran.summary
    assert hub.step(clone, event=event, on_waiting="pass").outputs["status"] == "waiting"
    assert "from a fork" in hub.step(clone, event=event, command="advance", expect=2).commands[0]


def test_advance_works_on_the_branch_not_the_merge_commit_and_survives_a_race(project, hub):
    other, raced = project.scratch / "other", project.scratch / "raced"
    (script := project.scratch / "race").write_text(f"[ -e {raced} ] || {{ touch {raced}; git -C {other} push; }}")
    project.plan(task(1, check=f"sh {script} && test -f 1.txt"), front="workflow: quick")
    project.phasegate("run", "plan.md", "--no-agent", expect=3)
    project.commit({"1.txt": "by hand\n", "plan.md": project.read("plan.md").replace("[ ]", "[x]")})
    event = hub.pull_request()
    project.git("clone", "-q", "-b", BRANCH, str(hub.origin), str(other))
    project.git("-C", str(other), "-c", "user.name=B", "-c", "user.email=b@x", "commit", "--allow-empty", "-m", "Race")
    ran = hub.step(hub.checkout(MERGE), event=event, command="advance")
    assert (ran.outputs["status"], ran.outputs["completed"]) == ("passed", '["plan"]')
    assert "Race" in hub.git("log", "--format=%s", BRANCH)
    assert not hub.git("rev-list", "--merges", BRANCH)
    assert hub.step(hub.checkout(BRANCH), command="advance").outputs["status"] == "passed"
    hub.pull()
    project.git("switch", "-q", "main")
    project.commit({"later.txt": "The base moves on.\n"})
    event = hub.pull_request()
    assert hub.step(hub.checkout(MERGE), event=event).outputs["completed"] == '["plan"]'


def test_agents_checks_and_hooks_get_no_token_and_give_no_commands(project, hub):
    seen = project.scratch / "seen"
    look = f"env >> {seen}; git config --list >> {seen}"
    shout = r"printf '::error::forged\n  ::add-mask::x\r##[error]forged\n'"
    title = "### Task 1: ::error::forged ##[error]forged"
    project.plan(task(1, check=f"{look}; {shout}; false").replace("### Task 1:", title), path="$(touch owned).md")
    hub.push()
    clone = hub.checkout("main")
    kept, header = clone.scratch / "credentials", f"http.{SERVER}/.extraheader"
    clone.git("config", f"--file={kept}", header, f"AUTHORIZATION: basic {BASIC}")
    clone.git("config", f"includeIf.gitdir:{clone.root}/.git.path", str(kept))
    clone.git("config", f"includeIf.gitdir:{clone.root}/.git/worktrees/*.path", str(kept))
    for hook in ("pre-commit", "pre-push"):
        clone.hook(hook, look)
    ran = hub.step(clone, command="run", target="$(touch owned).md", agent_cmd=f"{look}; {shout}; {WORKS}", expect=1)
    assert "PHASEGATE_ROLE" in seen.read_text()
    assert not [word for word in (TOKEN, BASIC, "GITHUB_OUTPUT") if word in seen.read_text()]
    [error] = ran.commands
    assert error.startswith("::error file=$(touch owned).md,line=7,")
    assert "forged" in ran.out
    assert not (clone.root / "owned").exists()
    assert BASIC in clone.git("config", header)


def test_a_token_in_the_remotes_address_is_refused(project, hub):
    project.git("remote", "set-url", "origin", f"http://x-access-token:{TOKEN}@127.0.0.1:9/project")
    ran = hub.step(project, "verify", "--json", expect=2)
    assert json.loads(ran.out)["error"]["code"] == "kept-credentials"
    assert ran.outputs["status"] == "error"
    assert TOKEN not in ran.out + ran.err + ran.summary


@pytest.mark.parametrize("is_runners_host", [True, False])
def test_git_sends_the_token_to_the_runners_host_alone(project, is_runners_host):
    sent = set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent.add(self.headers["Authorization"])
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        project.git("remote", "add", "origin", f"{address}/example/project")
        env = {"GITHUB_SERVER_URL": address if is_runners_host else SERVER, "GH_TOKEN": TOKEN}
        project.spawn("matrix", "--remote", "origin", env=env).communicate()
        server.shutdown()
    assert sent == {f"Basic {BASIC}" if is_runners_host else None}


def test_advance_sees_to_an_item_that_is_archived_until_it_is_merged(project, hub):
    project.plan(task(1))
    project.run()
    hub.push()
    assert hub.step(hub.checkout(BRANCH), command="advance").outputs["completed"] == '["plan"]'
    hub.git("update-ref", "refs/heads/main", BRANCH)
    assert hub.step(hub.checkout("main"), command="advance").outputs["completed"] == "[]"


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="this needs Git LFS")
def test_large_files_of_a_private_repository_are_fetched_with_the_token(project, hub, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def reply(self, data):
            self.send_response(200 if self.headers["Authorization"] == f"Basic {BASIC}" else 401)
            self.send_header("Content-Type", "application/vnd.git-lfs+json")
            self.end_headers()
            self.wfile.write(data)

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["objects"]
            found = [each | {"actions": {"download": {"href": f"{address}/{each['oid']}"}}} for each in asked]
            self.reply(json.dumps({"objects": found}).encode())

        def do_GET(self):
            self.reply(next((project.root / ".git/lfs/objects").rglob(self.path[1:])).read_bytes())

    project.git("lfs", "install", "--skip-repo")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n", "data.bin": "old\n"})
    project.plan(task(1, check="grep -q new data.bin"))
    project.run("echo new > data.bin")
    (project.root / ".git/hooks/pre-push").unlink(missing_ok=True)
    event = hub.pull_request()
    with monkeypatch.context() as patch:
        patch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
        clone = hub.checkout(MERGE)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr("tests.actions.hub.SERVER", address := f"http://127.0.0.1:{server.server_port}")
        clone.git("config", "lfs.url", f"{address}/lfs")
        try:
            assert hub.step(clone, event=event).outputs["status"] == "passed"
        finally:
            server.shutdown()
