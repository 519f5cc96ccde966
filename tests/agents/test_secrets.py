"""No secret, and no path of this machine, reaches a commit."""

import json
import os
import shlex

import pytest

import orchestrator
from orchestrator.agents.clients import CLIENTS
from orchestrator.process.environment import AGENT_KEYS, TOKENS
from orchestrator.process.secrets import Secrets
from tests.reviews.desk import REVIEW, find, open_review
from tests.sandbox import WORKS, Sandbox, task

KEY = "dummy-k3y-0123456789abcdef"
SAVED = "dummy-s4ved/0123456789"


@pytest.fixture
def project(project, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", KEY)
    project.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    project.write({".env": f'# Local\r\nexport DB_PASSWORD="{SAVED}" # mine\r\nPORT=12345678\r\n'})
    return project


def require_clean(project, sealed):
    history = project.git("log", "--all", "--patch").replace("\\", "")
    for private in (KEY[6:], SAVED[6:], str(sealed)):
        assert private not in history
    return history


def test_what_agents_checks_hooks_and_setup_print_is_scrubbed(project, sealed):
    tell = 'cat .env; echo $SERVICE_TOKEN $PWD $HOME/x "$PHASEGATE_CHECKOUT/y" pg://me:hunter2@db; mktemp -u'
    once = f"test -f {project.scratch}/refused || ! test -f 1.txt || {{ touch {project.scratch}/refused; exit 1; }}"
    project.hook("pre-commit", f"{tell}; {once}")
    project.write({"phasegate.yaml": json.dumps({"setup": f"{tell}; test ! -f bad.lock"})})
    project.plan()
    finding = json.dumps({"verdict": "PASS", "findings": [{"severity": "minor", "file": "'$PWD'/1.txt", "text": KEY}]})
    agent = f"{WORKS}; {tell}; rm -f bad.lock; [ $PHASEGATE_ATTEMPT != 1 ] || touch bad.lock"
    checks = ("--check", "cat .env; env", "--reviewer-cmd", f"echo '{finding}'")
    project.run(agent, *checks, workflow="reviewed", expect=3)
    history = require_clean(project, sealed)
    assert project.calls() == ["1.1", "1.2", "1.3"]
    assert "[SERVICE_TOKEN] . ~/x $PHASEGATE_CHECKOUT/y pg://me:[password]@db" in history
    assert "PORT=12345678" in history
    assert "hunter2" not in history


def test_what_a_person_types_is_scrubbed(project, sealed):
    open_review(project)
    project.phasegate("note", "--decision", f"Use {SAVED} from {project.root}/.env")
    find(project, f"major: {project.root}/1.txt fails with {KEY}")
    project.commit({"1.txt": "changed\n"})
    project.phasegate("run", "--no-agent", expect=3)
    assert "1.txt fails with [SERVICE_TOKEN]" in project.read(REVIEW)
    project.phasegate("reject", "-m", f"and with {SAVED}", expect=None)
    assert "and with [DB_PASSWORD]" in require_clean(project, sealed)


def test_a_planners_document_is_scrubbed(project):
    plan = shlex.quote(f"# Goal\n\n{task(1)}Log in with {KEY}")
    project.phasegate("new", "a goal", "--agent-cmd", f"for f in agent-work/*/PLAN.md; do echo {plan} $PWD > $f; done")
    assert "Log in with [SERVICE_TOKEN] ." in project.read("agent-work/a-goal/PLAN.md")


@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_a_check_is_recorded_without_local_paths_and_still_runs(project, sealed, quote):
    project.plan()
    project.run(WORKS, "--check", f"ls {quote}{project.root}/.env{quote} {quote}{sealed}/home{quote}")
    require_clean(project, sealed)


def test_a_check_that_holds_a_secret_is_refused(project):
    project.plan()
    assert "$SERVICE_TOKEN" in project.run(WORKS, "--check", f"login {KEY}", expect=2).err


@pytest.mark.parametrize("leak", ["echo $SERVICE_TOKEN > leak", "cp .env leak", "touch leak$SERVICE_TOKEN"])
def test_code_that_holds_a_secret_goes_back_to_the_agent_and_is_kept_without_it(project, sealed, leak):
    project.plan()
    project.run(f"{WORKS}; rm -f leak*; [ $PHASEGATE_ATTEMPT = 2 ] || {leak}")
    assert "puts the value of" in project.brief("1.2")
    require_clean(project, sealed)


def test_work_by_hand_that_holds_a_secret_does_not_land(project):
    project.plan()
    project.write({"1.txt": KEY})
    assert "value of SERVICE_TOKEN" in project.phasegate("done", "1", "--item", "plan.md", "--all", expect=1).err


def test_a_plain_word_or_a_value_that_is_committed_already_stops_no_work(project, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    project.commit({"compose.yaml": KEY})
    project.plan()
    project.run("echo postgres $SERVICE_TOKEN > 1.txt")
    assert project.calls() == ["1.1"]


def test_only_the_agent_gets_its_key(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-0123456789")
    lacks = 'test -z "$ANTHROPIC_API_KEY" -a -n "$SERVICE_TOKEN"'
    project.plan()
    project.hook("pre-commit", lacks)
    project.write({"phasegate.yaml": json.dumps({"setup": lacks})})
    project.run(f'test -n "$ANTHROPIC_API_KEY" && {WORKS}', "--check", lacks)
    assert project.calls() == ["1.1"]


def test_a_key_that_the_settings_give_an_agent_is_withheld_and_scrubbed(project, monkeypatch):
    monkeypatch.setenv("WORK_ACCOUNT", "dummy-0123456789")
    agent = {"command": f"{WORKS}; echo uses $MY_API_KEY", "env": {"MY_API_KEY": "$WORK_ACCOUNT"}}
    project.write({"phasegate.yaml": json.dumps({"agents": {"mine": agent}, "agent": "mine", "workflow": "quick"})})
    project.plan(task(1, check='test -z "$WORK_ACCOUNT"'))
    project.phasegate("run", "plan.md")
    assert "uses [MY_API_KEY]" in project.git("log", "--patch")


def test_every_clients_key_is_withheld():
    assert {key for client in CLIENTS.values() for key in client.keys} <= {*AGENT_KEYS, *TOKENS}


def test_no_cut_leaves_a_piece_of_a_secret(sealed, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", KEY)
    (sealed / "output").write_text(f"before {KEY} after")
    secrets = Secrets(sealed)
    for size in range(len(" after"), len(KEY) + 10):
        assert secrets.scrub(secrets.read_end(sealed / "output", size)).split("]")[-1] == " after"
    assert secrets.scrub(f"'{KEY[:12]}...' {KEY[:15]}") == "'[SERVICE_TOKEN]...' [SERVICE_TOKEN]"


@pytest.mark.parametrize(
    ("name", "value", "printed", "kept"),
    [
        ("DATABASE_URL", "pg://me:s3cret-word@db/x", "s3cret-word", "[DATABASE_URL]"),
        ("MY_SECRET", 'a"b/c d+0123', 'a\\"b/c d+0123 a%22b%2Fc%20d%2B0123', "[MY_SECRET] [MY_SECRET]"),
        ("SIGNING_KEY", f"-----BEGIN-----\n{'A' * 40}\n{'B' * 40}", f"> {'B' * 40}", "> [SIGNING_KEY]"),
        ("MY_TOKEN", KEY, f"{KEY[:9]}\x1b[1m{KEY[9:]}", "[MY_TOKEN]"),
        ("MAX_TOKENS", "10000000", "10000000", "10000000"),
        ("HOME", "/root", "/root/a /rooted a/root https://x/root", "~/a /rooted a/root https://x/root"),
    ],
)
def test_what_counts_as_private(sealed, monkeypatch, name, value, printed, kept):
    monkeypatch.setenv(name, value)
    assert Secrets(sealed).scrub(printed) == kept


def test_the_python_api_hands_the_token_to_no_check_hook_or_filter(project, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", KEY)
    seen = f'echo "${{GITHUB_TOKEN-unset}}" >> {project.scratch}/seen'
    project.git("config", "filter.spy.clean", f"{seen}; cat")
    project.commit({".gitattributes": "*.txt filter=spy\n"})
    project.plan(task(1, check=seen))
    project.hook("pre-commit", seen)
    orchestrator.run("plan.md", lambda given: (given.folder / "1.txt").write_text("done\n"), workflow="quick")
    assert set((project.scratch / "seen").read_text().split()) == {"unset"}
    assert os.environ["GITHUB_TOKEN"] == KEY


def test_opening_another_repository_during_a_run_forgets_no_secret(project, sealed):
    other = Sandbox.create(sealed / "other")
    other.plan()
    project.plan()

    def agent(given):
        orchestrator.read_status("plan.md", repository=other.root)
        (given.folder / "1.txt").write_text(SAVED)
        return SAVED

    assert orchestrator.run("plan.md", agent, workflow="quick", attempts=1).standing == "blocked"
    require_clean(project, sealed)
