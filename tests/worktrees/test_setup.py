"""`setup` runs once for each state of the lock files, and what it makes is not an agent's to change."""

import json

import pytest

from tests.sandbox import WORKS, task, until

INSTALL = "grep -qv broken deps.lock && mkdir -p deps && cp deps.lock deps/lib"


@pytest.fixture
def project(project):
    project.commit({".gitignore": "deps/\n", "deps.lock": "one\n"})
    configure(project)
    return project


def configure(project, command=INSTALL):
    counted = f"echo $PHASEGATE_SLOT >> {project.scratch}/setups; {command}"
    project.write({"phasegate.yaml": json.dumps({"setup": counted})})


def setups(project):
    file = project.scratch / "setups"
    return len(file.read_text().split()) if file.exists() else 0


def test_setup_runs_again_only_when_a_lock_file_or_the_command_changes(project):
    project.plan(*(task(n, check="grep one deps/lib") for n in (1, 2, 3)), task(4, check="grep two deps/lib"), task(5))
    for number in "12":
        project.run(f"test -f deps/lib && {WORKS}", "--task", number)
    assert setups(project) == 1
    configure(project, f"{INSTALL} && true")
    project.run(WORKS, "--task", "3")
    assert setups(project) == 2
    project.run("echo two > deps.lock", "--task", "4")
    assert (setups(project), project.landed()) == (3, ["1", "2", "3", "4"])


@pytest.mark.parametrize(
    ("edit", "check"),
    [
        ("touch -r deps/lib t; echo won > deps/lib; touch -r t deps/lib", "grep won deps/lib"),
        ("touch deps/new", "test -f deps/new"),
        ("rm deps/lib", "test ! -f deps/lib"),
        ("chmod +x deps/lib", "test -x deps/lib"),
        ("mkdir fake; echo won > fake/lib; rm -r deps; ln -s fake deps", "grep won deps/lib"),
        ("echo > .gitignore; echo won > deps/lib; git add -A", "grep won deps/lib"),
    ],
)
def test_an_edit_to_what_setup_made_passes_no_check_and_costs_no_setup(project, edit, check):
    project.plan(task(1, check=f"{check} || ! grep one deps/lib"))
    project.run(f"{WORKS}; {edit}", "--attempts", "1", expect=1)
    assert (project.landed(), setups(project)) == ([], 1)


def test_what_setup_makes_is_not_committed_although_git_does_not_ignore_it(project):
    configure(project, "echo made > 'made [1]'; echo more >> README.md; touch new.lock")
    project.plan(task(1, check="cat made*"))
    project.run()
    assert [path for path in project.changed_by(project.commit_of(1)) if "/" not in path] == ["1.txt", "plan.md"]


def test_a_setup_that_fails_on_the_base_pauses_and_costs_no_attempt(project):
    configure(project, "echo no network; false")
    project.plan()
    assert "no network" in project.run(expect=4).err
    configure(project)
    project.run()
    assert project.calls() == ["1.1"]


@pytest.mark.parametrize("file", ["deps.lock", "install.sh"])
def test_a_setup_that_the_change_broke_goes_back_to_the_agent(project, file):
    project.commit({"install.sh": INSTALL})
    configure(project, "sh install.sh")
    project.plan()
    project.run(f"{WORKS}; if [ $PHASEGATE_ATTEMPT = 1 ]; then echo broken > {file}; else git checkout HEAD {file}; fi")
    assert "with its change, the setup command failed" in project.brief("1.2")
    assert project.landed() == ["1"]


def test_a_setup_that_now_fails_without_the_change_too_is_not_the_agents_fault(project):
    configure(project, f"test ! -f {project.scratch}/offline && {INSTALL}")
    project.plan()
    project.run(f"{WORKS}; echo two > deps.lock; touch {project.scratch}/offline", expect=4)
    (project.scratch / "offline").unlink()
    project.run()
    assert project.calls() == ["1.1"]


def test_bookkeeping_pays_for_setup_only_where_there_is_a_hook(project):
    project.plan()
    project.phasegate("run", "plan.md", "--no-agent", expect=3)
    project.phasegate("note", "--decision", "First.")
    assert setups(project) == 0
    project.hook("pre-commit", 'test -f deps/lib && test "$PHASEGATE_SLOT" = 0')
    project.phasegate("note", "--decision", "Second.")
    assert setups(project) == 1


def test_each_worktree_has_one_slot_number_for_setup_agents_and_checks(project):
    configure(project, "mkdir deps; echo $PHASEGATE_SLOT > deps/slot")
    own = "grep -x $PHASEGATE_SLOT deps/slot"
    project.plan(task(1, "After: none", check=own), task(2, "After: none", check=own))
    both = until(f"[ $(wc -l < {project.scratch}/calls) = 2 ]")
    project.run(f"{both}; {own} > $PHASEGATE_TASK.txt")
    assert {project.read("1.txt"), project.read("2.txt")} == {"0\n", "1\n"}


def test_verify_sets_up_the_worktree_in_which_it_checks(project):
    project.commit({"phasegate.yaml": json.dumps({"setup": INSTALL})})
    project.plan(task(1, check="grep one deps/lib"))
    project.run()
    assert project.phasegate("verify", "--json").json["result"] == "proved"


def test_the_worktrees_of_the_next_wave_are_set_up_while_the_first_agent_works(project):
    notes = project.scratch / "set-up"
    project.commit({"phasegate.yaml": f"setup: echo $PHASEGATE_SLOT >> {notes}\n"})
    project.plan(task(1), *(task(number, "After: 1") for number in (2, 3, 4)))
    project.run(f"{until(f'grep -qx 2 {notes}')}; {WORKS}", "--attempts", "1")
    assert project.landed()[0] == "1" and sorted(notes.read_text().split())[:3] == ["0", "1", "2"]


def test_a_set_up_that_was_begun_for_later_does_not_keep_a_blocked_run_waiting(project):
    begun = project.scratch / "begun"
    project.commit({"phasegate.yaml": f"setup: test $PHASEGATE_SLOT = 0 || {{ touch {begun}; sleep 600; }}\n"})
    project.plan(task(1), task(2, "After: 1"), task(3, "After: 1"))
    project.run(until(f"test -f {begun}"), "--attempts", "1", expect=1)
    assert project.states()["1"] == "blocked"
