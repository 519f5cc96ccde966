"""What a reader must not miss, in the saved report and in the served page alike."""

import html
import re

import pytest

from orchestrator.items.project import Project
from orchestrator.plan.model import Task
from orchestrator.render.layout import lay_out
from orchestrator.serve.views import Views
from tests.sandbox import WORKS, task

pytestmark = pytest.mark.scenario

WEAKENS = f"{WORKS}; echo 'def test_sum(): pass' > test_sum.py"


@pytest.fixture(params=["report", "served"])
def part(request, project):
    """The text of the page from an id on, up to the end of its section."""

    def read(name="main"):
        if request.param == "served":
            page = Views(Project(project.root)).item(Project(project.root), "plan").decode()
        else:
            project.phasegate("report", "plan", "--output", str(project.scratch / "report.html"))
            page = (project.scratch / "report.html").read_text()
        end = {"main": "</main>", "needs": '<div id="latest">'}.get(name, "</section>")
        return html.unescape(re.sub("<[^>]*>", "", page.partition(f'id="{name}"')[2].partition(end)[0]))

    return read


def test_a_reworded_task_keeps_its_diff_and_its_flag(project, part):
    project.commit({"test_sum.py": "def test_sum():\n    assert 1 + 1 == 2\n"})
    project.plan()
    project.run(WEAKENS, workflow="reviewed", expect=3)
    project.commit({"plan.md": project.read("plan.md").replace("Write part 1", "Write it better")})
    assert "test-weakened" in (shown := part("tasks")) and "-    assert 1 + 1 == 2" in shown


def test_the_whole_change_has_commits_by_hand_and_marks_what_cannot_be_seen(project, part):
    project.plan()
    project.run(workflow="reviewed", expect=3)
    (project.root / "é.py").write_bytes('a = "\u202e\u200b"\n'.encode() + b"# caf\xe9\n")
    project.git("add", "é.py")
    project.git("commit", "-qm", "By hand")
    assert 'a = "U+202EU+200B"+# caf\\xE9' in (shown := part("change")) and "é.py" in shown


def test_a_flagged_file_comes_first_and_is_never_cut(project, part):
    project.commit({"test_sum.py": "def test_sum():\n    assert 1 + 1 == 2\n"})
    project.plan()
    project.run(f"{WEAKENS}; seq 6000 > a.txt", workflow="reviewed", expect=3)
    for shown in (part("tasks"), part("change")):
        assert shown.index("+def test_sum(): pass") < shown.index("a.txt") < shown.index("cut short")


def test_a_question_is_shown_once_with_its_lines_until_it_is_settled(project, part):
    project.plan(task(1), task(2))
    project.run(r"printf 'QUESTION: Which port?\n- 80\n- 443\n'", expect=None)
    project.phasegate("note", "--question", "Which colour?\n- red\n- blue")
    assert "Which port?\n- 80\n- 443" in (needs := part("needs")) and "Which colour?\n- red\n- blue" in needs
    assert part("glance").count("Which port?") == part().count("Which colour?") == 1
    project.phasegate("note", "--decision", "Red.")
    assert "Which colour?" not in part("needs")
    project.phasegate("note", "--question", "Which size?")
    project.phasegate("retry", "1", "-m", "80")
    project.run()
    assert "Which size?" not in part("needs")


def test_a_run_that_was_killed_needs_you(project, part):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1", expect=None)
    (project.root / ".phasegate/plan.running").write_text('{"pid": 1, "tasks": ["2"]}')
    assert "its run was killed" in (needs := part("needs")) and "phasegate run plan" in needs


def test_a_title_in_wide_characters_fits_its_box():
    [box] = lay_out([Task("1", "請求書を書き出す機能を追加して試験も全部書き直してから確認する")]).boxes
    assert len(box.title) == 2 and max(map(len, box.title)) <= 12
