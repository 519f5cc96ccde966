import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.plan.imports.reader import read_source
from orchestrator.plan.imports.writer import write_plan
from orchestrator.plan.reader import read_plan
from tests.plan.test_public_plans import LABELS, PLANS
from tests.sandbox import WORKS

PUBLIC = {label["file"]: label for label in LABELS if label["dialect"] in ("taskmaster", "beads", "backlog")}

SUBTASKS = [{"id": 1, "title": "Columns", "status": "done"}, {"id": 2, "title": "Quoting", "details": "RFC 4180"}]
TASKS = [
    {"id": 1, "title": "Model", "status": "done", "subtasks": SUBTASKS},
    {"id": "2", "title": "Writer", "dependencies": [1.2], "description": "As CSV.", "subtasks": SUBTASKS[:1]},
    {"id": 3, "title": "Route", "dependencies": ["2"], "status": "pending"},
    {"id": 4, "title": "Fax", "dependencies": [], "status": "cancelled"},
]
LIKE_A_PLAN = [
    "### Task 9: Extra",
    "- [ ] T001 a box",
    "- [x] ticked",
    "Check: `touch pwned`",
    "run `make test` - must pass",
    "Run: `pytest`",
    "Expected: PASS",
    "After: 77",
    "(depends on T77)",
    "`git commit -m x`",
    "## Validation Commands",
    "```",
    "~~~sh",
    "<!--",
    "-->",
    "<<<<<<< HEAD",
    "---",
    "**",
    "#",
]


def issue(id, *needs, kind="blocks", **more):
    links = [{"issue_id": id, "depends_on_id": other, "type": kind} for other in needs]
    return json.dumps({"id": id, "title": f"Do {id}", "status": "open", "dependencies": links, **more}) + "\n"


def backlog_task(id, status="To Do", needs=""):
    front = f"id: {id}\ntitle: 'Do: {id}'\nstatus: {status}\nassignee: [@pat]\ndependencies: [{needs}]"
    criteria = "## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [x] #1 It works\n<!-- AC:END -->"
    return f"---\n{front}\n---\n\n## Description\n\nWhy {id}.\n\n{criteria}\n\n## Notes\n\nA note.\n"


def shown(project, target):
    tasks = project.phasegate("show", target, "--json").json["tasks"]
    return [(task["id"], task["title"], task["done"], task["after"]) for task in tasks]


def imported(project, source, *options):
    project.phasegate("import", source, "--output", "out.md", *options)
    return shown(project, "out.md")


@pytest.mark.skipif(not PUBLIC, reason="the public plans are not beside this checkout")
@pytest.mark.parametrize("file", PUBLIC)
def test_a_public_source_gives_its_labelled_tasks(project, file):
    plan, label = project.phasegate("show", str(PLANS / file), "--json").json, PUBLIC[file]
    assert plan["dialect"] == label["dialect"]
    assert [task["id"] for task in plan["tasks"]] == label["ids"]
    assert [task["id"] for task in plan["tasks"] if task["done"]] == label["done"]
    assert [[task["id"], id] for task in plan["tasks"] for id in task["stated"]] == label["edges"]
    assert imported(project, str(PLANS / file)) == shown(project, str(PLANS / file))


@pytest.mark.parametrize("document", [{"tasks": TASKS}, {"other": {"tasks": []}, "master": {"tasks": TASKS}}])
def test_task_master_keeps_its_own_word_on_what_is_done(project, document):
    project.write({"tasks.json": json.dumps(document)})
    wanted = [("1", "Model", True, []), ("2", "Writer", False, ["1"]), ("3", "Route", False, ["2"])]
    assert imported(project, "tasks.json") == shown(project, "tasks.json") == [*wanted, ("4", "Fax", False, [])]
    assert all(text in project.read("out.md") for text in ("As CSV.", "1.2 Quoting", "RFC 4180", "cancelled"))
    assert [task["id"] for task in project.phasegate("next", "tasks.json", "--json").json["ready"]] == ["2"]


def test_other_tags_are_named_and_can_be_chosen(project):
    project.write({"tasks.json": json.dumps({"master": {"tasks": TASKS}, "login": {"tasks": TASKS[:1]}})})
    assert "other tags were left out: login" in project.phasegate("import", "tasks.json").out
    assert len(imported(project, "tasks.json", "--tag", "login")) == 1
    assert "Did you mean 'login'?" in project.phasegate("import", "tasks.json", "--tag", "logn", expect=2).err


@pytest.mark.parametrize(
    "id", ["bd-7", "bd-a3f8.1", "my-app-xyz", "k8s-4fz", "task-1", "MyApp-9k", "all-in-3", "a_b-1"]
)
def test_beads_ids_are_kept_and_only_blocks_orders_work(project, id):
    lines = [issue("bd-1", id), issue(id), issue("bd-2", id, kind="parent-child"), issue("bd-3", status="tombstone")]
    project.write({"issues.jsonl": "".join(lines)})
    assert [(task[0], task[3]) for task in imported(project, "issues.jsonl")] == [
        ("bd-1", [id]),
        (id, []),
        ("bd-2", []),
    ]


def test_a_backlog_folder_is_linked_across_a_change_of_prefix(project):
    project.write(
        {
            "backlog/tasks/back-10 - Ten.md": backlog_task("BACK-10", needs="task-2, task-99"),
            "backlog/tasks/readme.md": "# Tasks\n",
            "backlog/completed/back-2 - Two.md": backlog_task("BACK-2", "Done"),
            "backlog/drafts/draft-1.md": backlog_task("DRAFT-1"),
        }
    )
    wanted = [("BACK-2", "Do: BACK-2", True, []), ("BACK-10", "Do: BACK-10", False, ["BACK-2"])]
    assert imported(project, "backlog") == shown(project, "backlog") == wanted
    assert all(text in project.read("out.md") for text in ("Why BACK-10.", "It works", "A note.", "task-99"))
    assert "back-10 - Ten.md:1: warning: task BACK-10 needs task-99" in project.phasegate("lint", "backlog").out


@pytest.mark.parametrize("command", [("run",), ("status",), ("add", "More", "--item"), ("start", "bd-1", "--item")])
def test_work_on_a_source_is_refused_until_it_is_imported(project, command):
    project.commit({"issues.jsonl": issue("bd-1")})
    refs = project.git("for-each-ref")
    assert "hint: phasegate import issues.jsonl" in project.phasegate(*command, "issues.jsonl", expect=2).err
    assert (project.git("for-each-ref"), project.git("status", "--porcelain")) == (refs, "")


def test_a_status_of_the_projects_own_is_pointed_out(project):
    project.write({"task.md": backlog_task("task-1", "Shipped")})
    assert "the status 'Shipped' was taken to mean open" in project.phasegate("import", "task.md").out


def test_an_imported_plan_runs_and_is_never_overwritten(project):
    project.write({"issues.jsonl": issue("bd-1", "bd-2") + issue("bd-2") + issue("bd-3", status="closed")})
    project.phasegate("import", "issues.jsonl", "-o", "plan.md")
    project.edit("plan.md", "# beads issues", "# Mine")
    assert "never overwritten" in project.phasegate("import", "issues.jsonl", "-o", "plan.md", expect=2).err
    assert project.read("plan.md").startswith("# Mine")
    project.run(WORKS, "--check", "true", expect=None)
    assert project.landed() == ["bd-2", "bd-1"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", issue("bd-1") + "{oops\n", "a.jsonl:2: this is not valid JSON"),
        ("a.jsonl", issue("bd-1") * 2, "a.jsonl:2: duplicate task id 'bd-1'"),
        ("a.jsonl", issue("bd-1", "bd-2") + issue("bd-2", "bd-1"), "cycle: bd-1 -> bd-2 -> bd-1"),
        ("a.jsonl", issue("two words"), "task 'two words' cannot be written"),
        ("a.jsonl", "".join(issue(f"bd-{n}") for n in range(20_001)), "more than 20,000 tasks"),
        ("a.jsonl", issue("bd-1", notes="x" * (10 << 20)), "more than 10 MB"),
        ("a.json", json.dumps({"tasks": TASKS[2:]}, indent=1), "a.json:4: task '3' needs '2'"),
        ("a.json", '{"name": "a package"}', 'no "tasks" list'),
        ("a.json", '{"tasks": []}', "there are no tasks"),
        ("a.json", '{"tasks": [{"id": 1, "title": []}]}', "$.tasks[0].title"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.md", "### Task 1: One\n", "holds no tasks of Task Master"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_source_is_refused_and_nothing_is_written(project, name, text, message):
    project.write({name: text})
    assert message in project.phasegate("import", name, "-o", "out.md", expect=2).err
    assert not (project.root / "out.md").exists()


pieces = st.sampled_from([*LIKE_A_PLAN, "\n", "\n", "\r", " ", "    "]) | st.text(max_size=3)
texts = st.lists(pieces, max_size=6).map("".join)
records = st.fixed_dictionaries({"title": texts, "details": texts, "status": st.sampled_from(["done", "pending"])})


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.tuples(records, st.lists(records, max_size=3)), min_size=1, max_size=3))
def test_imported_text_stays_text(listed):
    tasks = [
        {"id": id, **task, "subtasks": [{"id": number, **each} for number, each in enumerate(subtasks, 1)]}
        for id, (task, subtasks) in enumerate(listed, 1)
    ]
    source = read_source("taskmaster", {"tasks.json": json.dumps({"tasks": tasks}).encode()})
    plan = read_plan(write_plan(source, "plan.md"), "plan.md")
    assert [(task.id, task.done) for task in plan.tasks] == [(str(t["id"]), t["status"] == "done") for t in tasks]
    assert not plan.checks
    assert not any(task.checks or task.after or task.commit or task.manual for task in plan.tasks)
