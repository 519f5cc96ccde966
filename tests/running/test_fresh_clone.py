"""What is called done holds for anyone who clones it, and no work is dropped in silence."""

import pytest

from orchestrator.plan.files import doubtful_folder
from orchestrator.plan.reader import read_plan
from tests.sandbox import WORKS, Sandbox, plan_text, task

pytestmark = pytest.mark.scenario


@pytest.mark.parametrize(
    "work",
    [
        'ln -s "$PWD/1.txt" link',
        'ln -s "../${PWD##*/}/1.txt" link',
        'ln -s "$PHASEGATE_CHECKOUT/README.md" link',
        'echo "cat $PWD/1.txt" > link',
    ],
)
def test_a_path_of_this_machine_goes_back_to_the_agent(project, work):
    project.plan()
    project.run(f"{WORKS}; rm -f link; if [ $PHASEGATE_ATTEMPT = 1 ]; then {work}; else ln -s 1.txt link; fi")
    assert "link leads to a folder of this machine" in project.brief("1.2")
    assert (project.root / "link").readlink().name == "1.txt"


@pytest.mark.parametrize("aim", ["/dev/null", "../sibling/file", "docs/../1.txt"])
def test_any_other_link_lands(project, aim):
    project.plan()
    project.run(f"{WORKS}; ln -s {aim} link")
    assert "link" in project.files()


def kept(project, path):
    return project.read(f".phasegate/transcripts/plan/1/attempt-1/unlanded/{path}")


@pytest.mark.parametrize("name", ["site/lib/help.sh", "./site/lib/", "site/lib/*.sh"])
def test_a_named_file_that_git_ignores_is_kept_and_flagged(project, name):
    project.commit({".gitignore": "lib/\n"})
    project.plan(task(1, f"Files: `{name}`, `1.txt`"))
    project.run(f"{WORKS}; mkdir -p site/lib; echo helps > site/lib/help.sh", expect=3)
    status = project.status()
    assert [(row["proved"], row["detail"]) for row in status["tasks"]] == [
        (False, "unproved: site/lib/help.sh did not land")
    ]
    assert ".phasegate/transcripts/plan/1/attempt-1/unlanded/" in status["flags"][0]["text"]
    assert kept(project, "site/lib/help.sh") == "helps\n"
    assert project.calls() == ["1.1"]


def test_an_agent_is_told_what_the_checks_did_not_see_and_can_mend_that(project):
    project.commit({".gitignore": "lib/\n"})
    project.plan(task(1, "Files: `lib/help.sh`", check="test -f lib/help.sh"))
    project.run("mkdir -p lib; echo helps > lib/help.sh; [ $PHASEGATE_ATTEMPT = 1 ] || : > .gitignore")
    assert "The checks did not see lib/help.sh" in project.brief("1.2")
    assert project.flags() == []


def test_what_a_build_leaves_in_a_named_folder_is_no_flag(project):
    project.commit({".gitignore": "*.pyc\n.env\n", ".worktreeinclude": ".env\n"})
    project.write({".env": "A=1\n"})
    project.plan(task(1, "Files: `app/`, `.env`"))
    project.run(f"{WORKS}; mkdir app; touch app/a.py app/a.pyc")
    assert project.flags() == []


def test_settings_that_the_task_names_are_kept_and_flagged(project):
    project.plan(task(1, "Files: `phasegate.yaml`, `1.txt`"))
    project.run(f"{WORKS}; echo 'setup: make' > phasegate.yaml", expect=3)
    assert project.flags() == ["unlanded"]
    assert kept(project, "phasegate.yaml") == "setup: make\n"


def test_an_edit_inside_a_submodule_is_kept_and_flagged(project, sealed):
    library = Sandbox.create(sealed / "library")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "vendor")
    project.git("commit", "-qm", "Add a library")
    project.plan()
    project.run(f"{WORKS}; echo patched > vendor/README.md", expect=3)
    assert project.flags() == ["unlanded"]
    assert kept(project, "vendor/README.md") == "patched\n"


def test_a_persons_ignored_file_is_flagged_too(project):
    project.commit({".gitignore": "lib/\n"})
    project.plan(task(1, "Files: `lib/help.sh`, `1.txt`"))
    project.write({"1.txt": "", "lib/help.sh": ""})
    project.phasegate("done", "1", "--all", "--item", "plan.md")
    assert project.flags() == ["unlanded"]


SHOP = {"test.sh": "exit 0\n", "apps/shop/test.sh": "grep -q 10 price\n", "apps/shop/price": "10\n"}


def test_a_plan_says_where_its_checks_and_paths_are(project):
    project.commit(SHOP)
    project.plan(task(1, "Files: `price`", check="sh test.sh"), front="folder: apps/shop/")
    answer = project.run("if [ $PHASEGATE_ATTEMPT = 1 ]; then echo 9; else echo 100; fi > apps/shop/price")
    assert "`cd apps/shop && sh test.sh` failed" in answer.text
    assert "start in `apps/shop`" in project.brief("1.1")
    assert "at the root" not in answer.text
    assert project.phasegate("verify", "--base", "main").code == 0


def test_a_run_says_where_the_checks_of_a_plan_in_a_package_run(project):
    project.commit(SHOP)
    project.plan(task(1, check="sh test.sh"), path="apps/shop/plan.md")
    for args in (["--dry-run"], []):
        assert "put `folder: apps/shop`" in project.run(WORKS, *args, target="apps/shop/plan.md").text


def test_a_folder_moves_every_check_and_path():
    fields = "Files: `a.py`, `pkg/b.py`, `~/c.py`", "Falsifier: `false; true`"
    text = plan_text(task(1, *fields, check=False), head="## Validation Commands\n- `make`", front="folder: pkg")
    plan = read_plan(text.encode(), "plan.md")
    assert plan.checks == ("cd pkg && make",)
    assert plan.tasks[0].files == ("pkg/a.py", "pkg/b.py", "~/c.py")
    assert plan.tasks[0].checks == plan.tasks[0].falsifiers == ("cd pkg || exit; false; true",)


@pytest.mark.parametrize("folder", ["../other", "/srv/app", "~/app"])
def test_a_folder_outside_the_repository_is_refused(project, folder):
    project.plan(front=f"folder: {folder}")
    assert "is not inside the repository" in project.phasegate("show", "plan.md", expect=2).text


@pytest.mark.parametrize(
    ("check", "place", "doubt"),
    [
        ("npm test", "web/docs/plans", "web"),
        ("npm test --prefix web", "web", None),
        ("npm test", "docs/plans", None),
        ("sh run.sh", "tools", "tools"),
    ],
)
def test_the_folder_is_in_doubt_only_where_the_checks_could_be_meant_for_another(check, place, doubt):
    plan = read_plan(plan_text(task(1, check=check)).encode(), "plan.md")
    assert doubtful_folder(plan, [place], {"web/package.json", "tools/run.sh"}.__contains__) == doubt


def test_a_task_can_be_added_to_a_plan_with_a_folder(project):
    project.plan(front="folder: pkg")
    added = project.phasegate("add", "More", "--item", "plan.md", "--check", "make", "--files", "a.c", "--json").json
    assert (added["task"]["checks"], added["task"]["files"]) == (["cd pkg && make"], ["pkg/a.c"])


def test_an_archive_that_breaks_a_check_is_not_made_and_the_plan_can_stay(project):
    project.commit({"links.sh": "test -f plan.md\n"})
    project.plan()
    answer = project.run(WORKS, "--check", "sh links.sh", expect=1)
    assert "`sh links.sh` failed with exit 1 once plan.md is moved to the archive" in answer.text
    assert "phasegate run plan --keep-plan" in answer.text
    assert not project.status()["completion"]

    project.phasegate("run", "plan", "--keep-plan")
    assert project.read("plan.md") == project.document("plan.md")
    project.phasegate("verify", "--base", "main")
    project.run()
    assert project.calls() == ["1.1"]


def test_an_archive_that_a_check_does_not_mind_is_made(project):
    project.commit({"README.md": "There is a plan.\n"})
    project.plan()
    assert "once archived: `true` passed" in project.run(WORKS, "--check", "true").text
    assert "plan.md" not in project.files()
