"""One tour that renders every template and gets every command's JSON answer, with few lists left empty."""

import json
from contextlib import suppress
from importlib.metadata import entry_points

from orchestrator.items.project import Project
from orchestrator.serve.views import Views
from tests.branches import commit_to_main
from tests.reviews.desk import FIXES, FOCUS, verdict
from tests.sandbox import WORKS, plan_text, task

PAYS = """echo '{"dollars": 0.5}' > "$PHASEGATE_USAGE" """
REPORTS = r"printf 'Decisions:\n- keep it short\n\nDeviations:\n- none to speak of\n'"


def setting_up(project, ask):
    project.write({"tasks.json": json.dumps({"tasks": [{"id": 1, "title": "Model", "status": "pending"}]})})
    ask("import", "tasks.json", "--output", "imported.md")
    ask("lint", "imported.md", expect=None)
    ask("init")
    ask("init", "--agent", "claude")
    ask("init", "--github", "--uses", "example/phasegate@main")
    ask("doctor", expect=None)
    ask("doctor", "--clean")
    ask("status", "no-such-item", expect=2)
    ask("new", "by-hand")
    (project.scratch / "draft").write_text(plan_text(task(1)))
    ask("new", "drafted", "--agent-cmd", f"cp {project.scratch}/draft agent-work/drafted/PLAN.md")
    project.git("clean", "-qfd")


def documents(project, ask):
    project.git("switch", "-q", "main")
    project.commit({"notes.yaml": _NOTES})
    ask("new", "noted", "--workflow", "notes.yaml")
    ask("run", "noted", "--no-agent", expect=3)
    project.git("switch", "-q", "main")
    ask("new", "login", "--workflow", "spec", "--goal", "Limit logins.")
    project.edit("agent-work/login/PLAN.md", "workflow: spec", "workflow: spec\ntier: 5")
    for file, sections in (("requirements", _REQUIREMENTS), ("design", ["Approach", "Alternatives", "Testing"])):
        text = "# Login\n" + "".join(f"\n## {section}\n\n- R1: a limit\n" for section in sections)
        project.write({f"agent-work/login/{file}.md": text})
        ask("run", "login", "--no-agent", expect=3)
        ask("approve", "login")


_REQUIREMENTS = ["Problem", "Requirements", "Acceptance criteria"]
_NOTES = """\
name: notes
start: notes
phases:
  notes: {do: document, file: notes.md, sections: [Idea], next: {pass: implementation}}
  implementation: {do: tasks, next: {pass: verification}}
  verification: {do: checks, next: {pass: complete, fail: implementation}}
  complete: {do: archive}
"""


def whole_item(project, ask):
    """Tasks by hand, by an agent and in a wave; a failed verification; two rounds of review; the archive."""
    project.commit({"test_sum.py": "def test_sum():\n    assert 1 + 1 == 2\n"})
    proved = "Files: `2.txt`", "Falsifier: `test -s 2.txt`", "Mutant: in `2.txt`, `work` -> `play`", "Manual: it reads"
    verification = "## Validation Commands\n\n- `test ! -f broken.txt`"
    tasks = task(1), task(2, *proved), task(3, "Check: `python -m pytest -q`"), task(4, "After: none")
    project.plan(*tasks, head=f"{FOCUS}\n\n{verification}", front="workflow: reviewed")
    ask("add", "Make part 5", "--item", "plan.md", "--after", "none", "--check", "test -f 5.txt")
    project.commit({"plan.md": project.read("plan.md")})
    for command in ("show", "lint", "graph", "next", "status"):
        ask(command, "plan.md")
    ask("graph", "plan.md", "--workflow")
    ask("run", "plan.md", "--dry-run", "--agent-cmd", WORKS)
    ask("next", "plan.md", "--start")
    ask("start", "1", "--item", "plan", "--release")
    ask("start", "1", "--item", "plan")
    project.write({"1.txt": "By hand.\n"})
    ask("done", "1", "--item", "plan", "--dry-run")
    ask("done", "1", "--item", "plan", "-m", "By hand.")
    ask("note", "--decision", "Parts are text.", "--item", "plan", "--task", "1")
    ask("matrix", "plan")
    out = str(project.scratch / "attempts")
    ask("attempt", "5", "--item", "plan", "--agent-cmd", WORKS, "--out", out)
    ask("land", out, "--item", "plan")
    ask("undo", "5", "--item", "plan")
    ask("skip", "5", "--item", "plan", "--reason", "Later.")
    ask("run", "plan", "--task", "4", "--attempts", "1", "--agent-cmd", "touch other.txt", expect=None)
    for command in ("status", "next", "report"):
        ask(command, "plan", expect=None)
    ask("retry", "4", "--item", "plan", "-m", "Name it 4.txt.")
    extras = "case $PHASEGATE_TASK in 2) echo 'def test_sum(): pass' > test_sum.py;; fix-*) rm -f broken.txt;; esac"
    agent = "--jobs", "1", "--agent-cmd", f"{FIXES}; {extras}; {PAYS}; {REPORTS}"
    critic = f"if [ -e {out}/seen ]; then {verdict('PASS')}; else touch {out}/seen; {verdict('WARN', 'short')}; fi"
    ask("run", "plan", *agent, "--reviewer-cmd", critic, expect=3)
    ask("reject", "plan", "-m", "major: 1.txt:1 still short", expect=None)
    ask("run", "plan", *agent, "--reviewer-cmd", "false", expect=3)
    project.commit({"broken.txt": "By the user.\n"})
    ask("run", "plan", *agent, expect=3)
    for command in ("review", "status", "report", "log"):
        ask(command, "plan")
    ask("review", "plan", "--diff")
    served(project)
    ask("status")
    ask("index")
    ask("approve", "plan", "--yes", "-m", "minor: 1.txt:1 say more")
    for command in ("status", "report", "log"):
        ask(command, "plan")
    ask("log", "plan", "--task", "4")
    ask("verify", "--base", "main", expect=None)
    ask("index")
    project.git("clean", "-qfd")
    ask("reopen", "plan")
    ask("approve", "plan", "--yes")
    ask("abandon", "plan", "--reason", "Not now.")
    ask("reopen", "plan")
    commit_to_main(project, {"3.txt": "From main.\n"})
    ask("status", "plan")
    ask("sync", "plan", "--agent-cmd", "echo both > 3.txt")
    ask("run", "plan", *agent, expect=3)
    ask("approve", "plan", "--yes")
    ask("merge", "plan", "--squash")


def served(project):
    views = Views(Project(project.root))
    views.home(Project(project.root))
    views.item(Project(project.root), "plan")
    views.review(Project(project.root), "plan", whole=False)


def several_items(project, ask):
    project.git("switch", "-q", "main")
    project.git("rm", "-q", "test_sum.py")
    project.git("commit", "-q", "-m", "Leave no tests to find")
    project.plan(task(6), path="agent-work/lower/PLAN.md")
    project.plan(task(7), path="agent-work/upper/PLAN.md", front="after: lower")
    ask("status")
    ask("run", "--all", "--dry-run", "--workflow", "quick", "--agent-cmd", WORKS)
    ask("run", "--all", "--workflow", "quick", "--agent-cmd", WORKS)


def pull_request(project, ask, hub):
    project.git("switch", "-q", "main")
    project.plan(task(8, "Manual: it reads", "Mutant: in `8.txt`, `work` -> `play`"), path="pulled.md")
    project.git("push", "-q", "origin", "main")
    ask("run", "pulled.md", "--workflow", "pull-request", "--agent-cmd", f"{WORKS}; {REPORTS}", expect=3)
    ask("pr", "pulled")
    hub.check("test", "##[error]It is too short.")
    ask("run", "pulled", "--agent-cmd", "echo more >> 8.txt", expect=3)
    hub.review("maintainer", "APPROVED", "Good.")
    ask("run", "pulled", "--no-agent", expect=3)


def job_summary(project, monkeypatch):
    """Only the program's own entry point knows that it is a step of a job."""
    [program] = entry_points(group="console_scripts", name="phasegate")
    with monkeypatch.context() as patch:
        for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
            patch.setenv(name, str(project.scratch / name))
        for setting in ("signal.signal", "gc.freeze", "gc.set_threshold"):
            patch.setattr(setting, lambda *args: None)
        for words in (["run", "pulled", "--no-agent"], ["verify", "--base", "main"]):
            patch.setattr("sys.argv", ["phasegate", *words])
            with suppress(SystemExit):
                program.load()()
