import html
import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.sandbox import WORKS, task


def words(project, target="plan"):
    """What the page says, without its markup."""
    project.phasegate("report", target, "--output", str(project.scratch / "report.html"))
    page = (project.scratch / "report.html").read_text().partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page)).split())


def test_it_says_what_needs_a_person_before_anything_else(project):
    project.plan(task(1, "Manual: it reads well"), task(2, "After: none"), task(3, "After: 2"), task(4, "After: none"))
    script = f'case $PHASEGATE_TASK in 2) touch other;; 4) echo "QUESTION: Which port?";; *) {WORKS};; esac'
    project.run(script, "--attempts", "1", expect=None)
    before = project.snapshot()
    summary, _, rest = words(project).partition("The heavy line")
    assert project.snapshot() == before
    assert f"Next {project.status()['next']}" in summary
    assert summary.index("Answer task 4") < summary.index("Unblock task 2 Make part 2 · holds up 1 task")
    assert "it reads well" in summary and "1 of 4 tasks done" in summary and "Costnot reported" in summary
    assert "Task 2, blocked, on the critical path" in rest and "Task 1, done: Make part 1" in rest
    assert re.search(r"Task 2, \d+ s: attempt 1 did not land", rest)
    assert re.search(r"Task 1, \d+ s: attempt 1 landed", rest)
    assert "+work of 1" in rest and "journal" not in rest


def test_an_archived_item_shows_its_evidence_reviews_and_cost(project):
    mutant = "Mutant: in `1.txt`, `work` -> `play`, caught by `grep -q work 1.txt`"
    project.plan(task(1, "Falsifier: `test -s 1.txt`", mutant, check=False))
    script = (
        f"""{WORKS}; seq 700 > long.txt; git mv README.md "ré ad.md"; echo '{{"dollars": 0.5}}' > $PHASEGATE_USAGE"""
    )
    project.run(script, workflow="reviewed", expect=3)
    assert "Review the code, round 0" in words(project)
    project.phasegate("approve", "-m", "minor: 1.txt:1 Say more")
    page = words(project)
    for said in (
        "Complete archived in",
        "without the change test -s 1.txt failed with exit 1",
        "Mutants: 1 of 1 killed",
        "PASS Code, round 0 from Test User",
        "minor: 1.txt:1 Say more",
        "Cost$0.50",
        "long.txt new file · +700 −0",
        "ré ad.md renamed from README.md",
        f"This diff is cut short. For all of it: git show {project.commit_of(1)[:12]}",
    ):
        assert said in page


def test_an_undone_task_keeps_its_history_and_loses_its_evidence(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1", expect=None)
    project.phasegate("undo", "1")
    page = words(project)
    assert "Test User reverted 1.txt" in page and "attempt 1 landed" in page
    assert "0 of 2 tasks done" in page and "Evidence" not in page and "+work of 1" not in page


def test_a_weakened_test_is_shown_with_its_lines_and_beside_the_task_that_changed_it(project):
    project.commit({"test_sum.py": "def test_sum():\n    assert 1 + 1 == 2\n"})
    project.plan()
    project.run(f"{WORKS}; echo 'def test_sum(): pass' > test_sum.py", workflow="reviewed", expect=3)
    summary, _, rest = words(project).partition("The heavy line")
    assert "test-weakened" in summary and "- assert 1 + 1 == 2" in summary
    assert "Flags ⚑ test-weakened" in rest


def test_a_plan_that_has_not_started_has_a_page_that_git_ignores(project):
    project.plan()
    answer = project.phasegate("report", "plan.md", "--json").json
    assert answer == {"item": "plan", "file": str(project.root / ".phasegate/plan.html")}
    assert "Not started" in project.read(".phasegate/plan.html")
    assert project.git("status", "--porcelain") == ""


def test_only_a_report_is_overwritten(project):
    project.plan()
    project.write({"index.html": "<!doctype html>\nMine", "empty.html": ""})
    before = project.snapshot()
    for file, cause in [("index.html", "not-a-report"), (".", "not-a-report"), ("missing/r.html", "bad-output")]:
        assert project.phasegate("report", "plan.md", "-o", file, "--json", expect=2).json["error"]["code"] == cause
    assert project.snapshot() == before
    for title in ("First", "Second"):
        project.plan(task(1).replace("Make", title))
        project.phasegate("report", "plan.md", "-o", "empty.html")
        assert f"{title} part 1" in project.read("empty.html")


def test_the_server_gives_only_the_page_and_only_under_its_own_name(project, serve):
    project.plan()
    address = urlsplit(serve()[1])

    def ask(method="GET", path="/", host=address.netloc):
        connection = HTTPConnection(address.hostname, address.port)
        connection.request(method, path, headers={"Host": host})
        with connection.getresponse() as answer:
            return answer.status, "Make part 1" in answer.read().decode()

    assert address.hostname == "127.0.0.1"
    assert ask() == ask(host="localhost:9") == (200, True)
    assert ask(host="example.invalid") == ask(host="localhost.example.invalid") == (403, False)
    assert ask(path="/plan.md") == (404, False)
    assert ask("POST") == (501, False)
    assert "--port" in project.phasegate("report", "plan.md", "--serve", "--port", str(address.port), expect=2).err
    (project.root / "plan.md").unlink()
    assert ask() == (503, False)
