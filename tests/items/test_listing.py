"""`status` with no target, and `index`."""

from urllib.parse import unquote

from markdown_it import MarkdownIt

from orchestrator.status import overview
from tests.items.verbs import CLIENT, finish, listed, split
from tests.sandbox import WORKS, plan_text, task


def test_with_no_item_the_list_is_empty(project):
    assert project.phasegate("status", "--json").json == {"items": []}
    assert "no items yet" in project.phasegate("status").out


def test_every_item_is_listed_wherever_it_is(project):
    split(project, "12_old", "13_x", "16_y", CLIENT)
    project.plan(task(1), task(2))
    finish(project, "12_old", "13_x")
    project.phasegate("merge", "12_old")
    project.run(WORKS, "--task", "1")
    project.git("switch", "-q", "main")
    before = project.snapshot()
    keys = ("standing", "phase", "done", "total", "waits_for", "merged")
    assert {name: [row[key] for key in keys] for name, row in listed(project).items()} == {
        "12_old": ["complete", "complete", None, None, [], True],
        "13_x": ["complete", "complete", 1, 1, [], False],
        "16_y": ["not-started", None, 0, 1, [], False],
        CLIENT: ["waiting", None, 0, 1, ["16_y"], False],
        "plan": ["ready", "implementation", 1, 2, [], False],
    }
    answer = project.phasegate("status", "--json").json
    assert answer == {**project.status(), "items": answer["items"]}
    own, others = project.phasegate("status").out.split("Other items")
    assert "Make part 2" in own and "waits for 16_y" in others and "1 archived: 12_old" in others
    assert project.snapshot() == before


def test_the_kept_rows_of_an_archive_follow_every_change(project, monkeypatch):
    def kept_as_fresh():
        kept = listed(project)
        with monkeypatch.context() as without:
            without.setenv("XDG_CACHE_HOME", str(project.root / "README.md"))
            assert list(listed(project).items()) == list(kept.items())
        return kept

    monkeypatch.setattr(overview, "_LARGE_ARCHIVE", 1)
    split(project, "1_a", "2_b")
    project.plan(task(3), task(4), task(5))
    finish(project, "1_a", "2_b")
    project.phasegate("merge", "1_a")
    project.run(WORKS, "--task", "3")
    assert [row["merged"] for row in kept_as_fresh().values()] == [True, False, False]
    project.run(WORKS, "--task", "4")
    with monkeypatch.context() as without:
        without.delattr(overview.ItemOrder, "entries")
        assert listed(project)["plan"]["done"] == 2
    project.git("switch", "-q", "main")
    project.phasegate("merge", "2_b")
    split(project, "3_c", commit=False)
    assert [row["merged"] for row in kept_as_fresh().values()] == [True, True, False, False]
    project.phasegate("reopen", "1_a", expect=None)
    assert not kept_as_fresh()["1_a"]["merged"]


def test_on_a_pipe_columns_line_up_whatever_the_script(project):
    project.commit({"plan.md": "### Task 1: 登录和退出\n- [ ] a\n\n### Task 22: Log out\n- [ ] b\n"})
    assert project.phasegate("status", "plan.md").out.splitlines()[2:5] == [
        "Task  State    Commit  Title       Detail",
        "1     ready            登录和退出",
        "22    waiting          Log out     needs 1",
    ]


def test_an_unreadable_plan_does_not_hide_the_others(project):
    split(project, "1_a")
    project.write({"agent-work/bad/PLAN.md": b"\xff\xfe"})
    assert list(project.phasegate("status", "--json").json) == ["items"]
    assert {name: row["standing"] for name, row in listed(project).items()} == {"bad": "invalid", "1_a": "not-started"}


def test_the_only_plan_in_the_work_folder_needs_no_target(project):
    split(project, "1_a")
    assert project.phasegate("run", "--agent-cmd", WORKS, "--json").json["standing"] == "complete"


def test_the_index_links_only_to_what_exists_and_keeps_text_as_text(project):
    split(project, "1_merged", "2_elsewhere", "3+2_new (draft)")
    title = "A | <b>bold</b> [x](y)"
    project.commit({"plan.md": plan_text(task(7), front="ref: github:acme/app#12").replace("The plan", title)})
    project.plan(task(8), path="agent-work/other/PLAN.md", front="ref: linear://acme/AB-1")
    finish(project, "1_merged", "2_elsewhere", "plan.md")
    project.phasegate("merge", "1_merged")
    assert project.phasegate("index", "--json").json == {"path": "agent-work/INDEX.md", "items": 5, "changed": True}
    parser, text = MarkdownIt().enable("table"), project.read("agent-work/INDEX.md")
    links = [t.attrs["href"] for block in parser.parse(text) for t in block.children or () if t.type == "link_open"]
    links.remove("https://github.com/acme/app/issues/12")
    assert len(links) == 5 and all((project.root / "agent-work" / unquote(link)).is_file() for link in links)
    page = parser.render(text)
    assert "<td>A | &lt;b&gt;bold&lt;/b&gt; [x](y)</td>" in page and "<td>linear://acme/AB-1</td>" in page
    assert "already lists 5 items" in project.phasegate("index").out


def test_a_run_never_touches_the_index(project):
    split(project, "1_a")
    project.phasegate("index")
    project.commit({"agent-work/INDEX.md": project.read("agent-work/INDEX.md")})
    project.run(target="1_a")
    assert project.git("log", "--format=%s", "main..", "--", "agent-work/INDEX.md") == ""
