"""Items that wait for other items, and the code that they start from."""

import json
import shlex

import pytest

from tests.items.verbs import CLIENT, finish, parts, refusal, split
from tests.sandbox import WORKS, task

pytestmark = pytest.mark.scenario


def started(project, target):
    journal = project.root / project.status(target)["folder"] / "journal"
    return json.loads(next(journal.glob("*.jsonl")).read_text().partition("\n")[0])["event"]


@pytest.mark.parametrize("after", ["a", "[a]", "a.md", "[docs/a.md]"])
def test_a_waiting_item_changes_nothing_and_names_the_next_command(project, after):
    project.plan(task(1), path="docs/a.md")
    project.plan(task(2), path="docs/b.md", front=f"after: {after}")
    error = refusal(project, "run", "docs/b.md", "--agent-cmd", "my agent", expect=3)
    assert (error["message"], error["hint"]) == ("b waits for a", "phasegate run docs/a.md --agent-cmd 'my agent'")
    assert refusal(project, "run", "docs/b.md", "--dry-run", expect=3)["code"] == "item-waits"
    assert project.status("docs/b.md")["standing"] == "waiting"
    finish(project, "docs/a.md", "docs/b.md")
    assert parts(project, "phasegate/b") == ["1", "2"]


def test_the_next_command_is_that_of_the_first_item_in_the_way(project):
    split(project, "13_x", "16+13_y", "17+16_z")
    project.run("true", "--attempts", "1", target="13_x", expect=1)
    error = refusal(project, "run", "17+16_z", expect=3)
    assert (error["message"], error["hint"]) == ("17+16_z waits for 16+13_y", "phasegate retry 13 --item 13_x")


def test_a_number_means_a_sibling_and_no_other_folder(project):
    split(project, "1_a", "2+1_b")
    split(project, "1_other", parent="agent-work/ui")
    finish(project, "1_other")
    assert refusal(project, "run", "2+1_b", expect=3)["message"] == "2+1_b waits for 1_a"


def test_an_unknown_prerequisite_names_the_near_miss(project):
    project.plan(path="login.md")
    project.plan(front="after: logn")
    split(project, "13_x", "17+14_z")
    assert refusal(project, "run", "plan.md")["hint"] == "Did you mean 'login'?"
    error = refusal(project, "run", "17+14_z")
    assert "number 14" in error["message"] and "13_x" in error["hint"]


def test_a_cycle_is_spelled_out(project):
    split(project, "1+3_a", "2+1_b", "3+2_c", "4+4_d")
    assert refusal(project, "run", "1+3_a")["message"].endswith("1+3_a -> 3+2_c -> 2+1_b -> 1+3_a")
    assert refusal(project, "run", "4+4_d")["message"].endswith("4+4_d -> 4+4_d")


def test_an_item_stacks_on_its_prerequisite_and_not_on_the_checked_out_item(project):
    split(project, "13_x", "14_other", "16+13_y")
    finish(project, "13_x")
    project.run(target="14_other")
    project.run(target="16+13_y")
    record = started(project, "16+13_y")
    assert (record["stacked"], record["base_branch"]) == (True, "phasegate/13_x")
    assert record["base"] == project.git("rev-parse", "phasegate/13_x")
    assert parts(project) == ["13", "16"]


def test_several_prerequisites_are_merged_before_the_start_commit(project):
    split(project, "13_x", "16_y", CLIENT)
    finish(project, "13_x", "16_y")
    project.commit({"later.txt": "on main\n"})
    project.run(target=CLIENT)
    base = started(project, CLIENT)["base"]
    assert parts(project, base) == ["13", "16", "later"]
    first = project.git("log", "--reverse", "--format=%P %s", "--fixed-strings", f"--grep=Phasegate-Item: {CLIENT}")
    assert first.split("\n")[0] == f"{base} chore({CLIENT}): start"


def test_prerequisites_that_conflict_leave_nothing_behind(project):
    split(project, "13_x", "16_y", CLIENT)
    finish(project, "13_x", "16_y", script=f"{WORKS}; echo $PHASEGATE_TASK > shared")
    assert "conflict in shared" in refusal(project, "run", CLIENT, "--agent-cmd", WORKS, expect=1)["message"]


def test_a_merged_prerequisite_needs_no_stack(project):
    split(project, "13_x", "16+13_y")
    project.run(target="13_x")
    project.phasegate("merge")
    project.run(target="16+13_y")
    record = started(project, "16+13_y")
    assert (record.get("stacked", False), record["base_branch"]) == (False, "main")


def test_a_file_in_the_way_of_the_stack_is_kept_and_the_run_can_be_repeated(project):
    split(project, "13_x", "16+13_y")
    finish(project, "13_x")
    project.write({"13.txt": "mine\n"})
    assert "13.txt" in refusal(project, "run", "16+13_y", "--agent-cmd", WORKS, expect=4)["message"]
    (project.root / "13.txt").unlink()
    project.run(target="16+13_y")
    assert project.git("branch", "--show-current") == "phasegate/16+13_y"


def test_a_start_that_a_hook_refuses_leaves_no_branch(project):
    split(project, "13_x", "16+13_y")
    finish(project, "13_x")
    project.hook("pre-commit", "exit 1")
    assert refusal(project, "run", "16+13_y", "--agent-cmd", WORKS, expect=4)["code"] == "hook-refused"


@pytest.mark.parametrize("origin", ["main", "phasegate/13_x"])
def test_a_branch_that_was_made_ahead_of_its_item_is_used(project, origin):
    split(project, "13_x", "16+13_y")
    finish(project, "13_x")
    project.git("switch", "-qc", "phasegate/16+13_y", origin)
    project.run(target="16+13_y")
    assert (started(project, "16+13_y")["stacked"], parts(project, "phasegate/16+13_y")) == (True, ["13", "16"])


def test_here_does_not_start_without_the_prerequisites_code(project):
    split(project, "13_x", "16+13_y")
    finish(project, "13_x")
    assert refusal(project, "run", "16+13_y", "--here", expect=3)["code"] == "prerequisite-unmerged"


def test_a_prerequisite_added_after_the_start_holds_the_item_too(project):
    project.plan(task(1), path="a.md")
    project.plan(task(2), task(3))
    project.run(WORKS, "--task", "2")
    project.write({"plan.md": "---\nafter: a\n---\n" + project.read("plan.md")})
    assert refusal(project, "run", expect=3)["message"] == "plan waits for a"
    project.git("commit", "-qam", "Wait for a")
    project.git("switch", "-q", "main")
    finish(project, "a.md")
    assert "git merge phasegate/a" in project.run(target="plan").out


@pytest.mark.parametrize(
    "flags", [("--agent", "bot", "--reviewer", "bot"), ("--agent-cmd", "touch 1.txt", "--reviewer-cmd", "judge")]
)
def test_a_suggested_run_names_the_agents_again(project, flags):
    project.commit({"phasegate.yaml": f"workflow: quick\nagents:\n  bot: {WORKS}\n"})
    project.plan(task(1), task(2))
    answer = project.phasegate("run", "plan.md", "--task", "1", *flags, "--json", expect=None)
    assert answer.json["next"] == f"phasegate run plan {shlex.join(flags)}"
