"""Starting, finding, resuming and archiving an item."""

import re
import shutil

import pytest

from tests.sandbox import WORKS, plan_text, task


def test_one_commit_holds_a_tasks_code_ticks_record_and_log(project):
    project.plan(task(1, "Commit: `feat: the first part`"))
    project.run()
    commit = project.commit_of(1)
    names = [re.sub(r"\w+(?=\.jsonl)", "ID", path) for path in project.changed_by(commit)]
    assert names == ["1.txt", "agent-work/plan/EXECUTION_LOG.md", "agent-work/plan/journal/ID.jsonl", "plan.md"]
    message = project.git("log", "-1", "--format=%B", commit)
    assert message == "feat: the first part\n\nPhasegate-Item: plan\nPhasegate-Task: 1"


def test_completion_is_one_commit_and_leaves_no_active_file(project):
    project.commit({".gitignore": "*.log\n"})
    project.plan()
    project.run()
    folder = project.status()["folder"]
    assert re.fullmatch(r"agent-work/archive/\d{4}/\d\d/plan", folder)
    assert {f"{folder}/complete.log", f"{folder}/plan.md", "plan.md"} <= set(project.changed_by("HEAD"))
    active = [path for path in project.files() if not path.startswith(folder)]
    assert active == [".gitignore", "1.txt", "README.md", "agent-work/.gitattributes"]
    assert not (project.root / "agent-work/plan").exists()
    assert project.commit_of(1)[:8] in project.document("complete.log")
    assert len(project.git("worktree", "list").split("\n")) == 1


@pytest.mark.parametrize("branch", ["phasegate/plan", "main"])
def test_run_is_safe_to_repeat_after_the_archive(project, branch):
    project.plan()
    project.run()
    project.git("switch", "-q", branch)
    before = project.snapshot()
    for target in ("plan.md", "plan"):
        assert "complete" in project.run(target=target).out
    assert (project.snapshot(), project.calls()) == (before, ["1.1"])


def test_a_new_plan_is_adopted_and_resumes_from_the_base_branch(project):
    project.write({"plan.md": plan_text(task(1), task(2))})
    assert "switched to the new branch phasegate/plan" in project.run(WORKS, "--task", "1").out
    project.git("switch", "-q", "main")
    assert project.files() == ["README.md"]
    project.run()
    assert project.git("branch", "--show-current") == "phasegate/plan"
    assert project.landed() == ["1", "2"]


def test_an_item_starts_on_a_feature_branch_or_here(project):
    project.plan()
    project.plan(path="other.md")
    project.run(WORKS, "--here")
    project.git("switch", "-qc", "feature")
    project.run("echo again > 1.txt", target="other.md")
    assert project.git("branch", "--format=%(refname:short)").split() == ["feature", "main"]


def test_an_item_does_not_start_on_another_items_branch(project):
    project.plan(task(1), task(2))
    project.plan(task(3), path="other.md")
    project.run(WORKS, "--task", "1")
    project.run(target="other.md")
    assert (project.landed("phasegate/plan"), project.landed("phasegate/other")) == (["1"], ["1", "3"])


def test_two_plans_that_share_a_name_are_kept_apart(project):
    project.plan(task(1), path="a/plan.md")
    project.plan(task(2), path="b/plan.md")
    project.run(target="a/plan.md")
    project.git("switch", "-q", "main")
    project.run(target="b/plan.md")
    assert [project.status(path)["item"] for path in ("a/plan.md", "b/plan.md")] == ["plan", "plan-2"]
    assert project.landed("phasegate/plan-2") == ["2"]


def test_one_name_can_be_archived_twice(project):
    for word in ("first", "second"):
        project.plan()
        project.run(f"echo {word} > 1.txt", "--here")
    assert [path.split("/")[-2] for path in project.files() if path.endswith("complete.log")] == ["plan-2", "plan"]


def test_a_task_list_in_a_spec_folder_stays_there(project):
    project.plan(path="specs/login/tasks.md")
    for _ in range(2):
        project.run(target="specs/login/tasks.md")
    assert "[x]" in project.read("specs/login/tasks.md")
    assert project.document("tasks.md", "login") == project.read("specs/login/tasks.md")
    assert project.calls() == ["1.1"]


@pytest.mark.parametrize("path", ["../plan.md", "private/plan.md"])
def test_a_plan_that_git_cannot_track_is_copied(project, path):
    project.commit({".gitignore": "private/\n"})
    project.write({path: plan_text()})
    for _ in range(2):
        project.run(target=path)
    assert project.read(path) == plan_text()
    assert "[x]" in project.document("PLAN.md")
    assert project.calls() == ["1.1"]
    assert str(project.root.parent) not in project.git("log", "--patch")


def test_a_plain_clone_shows_the_same_status_and_carries_on(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1", "--check", "test -f README.md")
    project.git("switch", "-q", "main")
    clone = project.clone()
    assert clone.status() == project.status()
    assert "test -f README.md" in clone.run().out
    assert clone.landed() == ["1", "2"]


def test_a_rebase_and_a_deleted_local_folder_lose_nothing(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.git("switch", "-q", "main")
    project.commit({"upstream": "new\n"})
    project.git("rebase", "-q", "main", "phasegate/plan")
    shutil.rmtree(project.root / ".phasegate")
    project.run()
    assert project.status()["tasks"][0]["commit"] == project.commit_of(1)


def test_an_edit_to_the_plan_is_committed_and_a_changed_check_is_flagged(project):
    project.plan(task(1), task(2, check="false"))
    project.run(WORKS, "--task", "1")
    project.write({"plan.md": project.read("plan.md").replace("`false`", "`true`") + "\n" + task(3)})
    project.run(expect=None)
    assert (project.landed(), project.flags()) == (["1", "2", "3"], ["check-changed"])


def test_a_plan_edited_while_the_checks_run_loses_nothing(project):
    project.plan()
    edit = f"cd {project.root}; grep -qs Remark plan.md || ! test -f plan.md || echo Remark >> plan.md"
    project.run(WORKS, "--check", edit)
    assert project.document("plan.md").endswith("- [x] Write part 1\nRemark\n")


def test_checks_come_from_the_option_the_settings_and_the_plan(project):
    project.commit({"phasegate.yaml": "checks: [echo settings]\n"})
    project.plan(head="## Validation Commands\n\n- `echo plan`")
    project.run(WORKS, "--check", "echo option")
    assert project.status()["checks"] == ["echo option", "echo settings", "echo plan"]


def test_with_no_check_given_the_repositorys_own_tests_are_used(project):
    project.commit({"test_parts.py": "import os\ndef test_part():\n    assert os.path.exists('1.txt')\n"})
    project.plan(task(1, check=None))
    answer = project.run(f'touch other; [ "$PHASEGATE_ATTEMPT" = 1 ] || {WORKS}')
    assert "using this repository's tests: `python3 -m pytest -q`" in answer.out
    assert "1 failed" in project.brief("1.2")
    assert "1 passed" in project.document("complete.log")


def test_a_project_overrides_a_workflow_and_a_template_by_name(project):
    workflow = "name: quick\nstart: build\nphases:\n  build: {do: tasks, next: {pass: end}}\n  end: {do: archive}\n"
    project.commit({"workflows/quick.yaml": workflow, "templates/complete.log.j2": "Finished {{ item }}.\n"})
    project.plan()
    project.run()
    assert (project.status()["phase"], project.document("complete.log")) == ("end", "Finished plan.\n")


@pytest.mark.parametrize(("args", "branch"), [((), "phasegate/plan"), (("--here",), "main")])
def test_an_item_merged_half_way_goes_on_in_main_only_with_here(project, args, branch):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "phasegate/plan")
    project.git("branch", "-qd", "phasegate/plan")
    project.run(WORKS, *args)
    assert (project.git("branch", "--show-current"), project.landed()) == (branch, ["1", "2"])
    assert project.landed("main") == (["1", "2"] if args else ["1"])
