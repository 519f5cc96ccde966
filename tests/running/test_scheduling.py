"""Order, parallel work, attempts, and what a person can do about a blocked task."""

from tests.sandbox import WORKS, task, until

FREE = "After: none"


def landed_on(project, task_id):
    return until(f'git -C {project.root} log --format=%B | grep -qx "Phasegate-Task: {task_id}"')


def test_the_last_task_of_a_diamond_sees_both_parents(project):
    project.plan(task(1), task(2, "After: 1"), task(3, "After: 1"), task(4, "After: 2, 3"))
    meet = f"touch {project.scratch}/at-$PHASEGATE_TASK; " + until(
        f"[ -e {project.scratch}/at-2 -a -e {project.scratch}/at-3 ]"
    )
    project.run(f"case $PHASEGATE_TASK in 2|3) {meet};; 4) cat 2.txt 3.txt > seen;; esac; {WORKS}")
    assert project.read("seen") == "work of 2\nwork of 3\n"
    assert sorted(project.calls()) == ["1.1", "2.1", "3.1", "4.1"]
    assert "Task 2 (Make part 2) changed 2.txt" in project.brief("4.1")


def test_the_longest_remaining_path_goes_first(project):
    project.plan(task(1, FREE), task(2, FREE), task(3, "After: 2"), task(4, "After: 3"))
    project.run(WORKS, "--jobs", "1")
    assert project.landed() == ["2", "3", "1", "4"]


def test_no_more_than_jobs_tasks_run_at_once(project):
    project.plan(*(task(number, FREE) for number in range(1, 7)))
    busy = project.scratch / "busy"
    busy.mkdir()
    project.run(f"touch {busy}/$$; ls {busy} | wc -l >> {busy}.log; sleep 0.1; rm {busy}/$$; {WORKS}", "--jobs", "2")
    assert max(map(int, busy.with_suffix(".log").read_text().split())) <= 2
    assert len(project.landed()) == 6


def test_tasks_that_fail_together_never_make_the_branch_red(project):
    project.plan(task(1, FREE), task(2, FREE))
    script = f"""{WORKS}; case $PHASEGATE_TASK.$PHASEGATE_ATTEMPT in
        1.1) touch a;; 2.1) touch b; {landed_on(project, 1)};; 2.2) rm b;; esac"""
    project.run(script, "--check", "! test -f a -a -f b")
    assert project.calls().count("2.2") == 1
    assert all("b" not in project.files(commit) for commit in project.git("rev-list", "HEAD").split())


def test_a_conflict_goes_back_to_the_agent(project):
    project.plan(task(1, FREE), task(2, FREE))
    wait = f'[ "$PHASEGATE_TASK" = 1 ] || {{ {landed_on(project, 1)}; }}'
    project.run(f'{WORKS}; echo "line of $PHASEGATE_TASK" >> README.md; {wait}')
    assert project.read("README.md") == "A project.\nline of 1\nline of 2\n"
    assert "conflicts with work that landed meanwhile, in README.md" in project.brief("2.2")
    assert "+line of 2" in project.brief("2.2")


def test_crowding_alone_blocks_no_task(project):
    project.plan(*(task(number, FREE) for number in range(1, 7)))
    project.run(f'{WORKS}; echo "$PHASEGATE_TASK" >> README.md', "--jobs", "6")
    assert sorted(project.read("README.md").split("\n")[1:-1]) == list("123456")


def test_the_next_attempt_gets_the_failure_and_the_work_so_far(project):
    project.plan(task(1, check="cat 1.txt; test -f mended"))
    project.run(f"if [ -f 1.txt ]; then touch mended; else {WORKS}; fi")
    assert project.calls() == ["1.1", "1.2"]
    assert "work of 1" in project.brief("1.2")


def test_the_brief_has_the_goal_and_the_task_but_not_the_plan(project):
    project.plan(task(1), task(2), head="## Global Constraints\n\n- No new dependencies.")
    project.run(f'{WORKS}; echo "$PHASEGATE_ITEM $PHASEGATE_ROLE" > who')
    brief = project.brief("1.1")
    assert all(part in brief for part in ("have all the parts", "No new dependencies", "Write part 1", "test -f 1.txt"))
    assert "part 2" not in brief
    assert project.read("who") == "plan implementer\n"


def test_a_blocked_task_holds_up_only_those_that_need_it(project):
    project.plan(task(1, check="false"), task(2, "After: 1"), task(3, FREE))
    answer = project.run(WORKS, "--attempts", "2", expect=1)
    assert project.states() == {"1": "blocked", "2": "waiting", "3": "done"}
    assert "next: phasegate retry 1 --item plan" in answer.out
    assert "chore(plan): block task 1" in project.git("log", "--format=%s")
    refs = project.git("for-each-ref", "--format=%(refname)", "refs/phasegate").split()
    assert [project.git("show", f"{ref}:1.txt") for ref in refs] == ["work of 1"] * 2


def test_a_blocked_task_stays_blocked_until_it_is_retried(project):
    project.plan()
    project.run("touch junk", "--attempts", "1", expect=1)
    project.run(expect=1)
    project.phasegate("retry", "1", "-m", "Write 1.txt.")
    project.run()
    assert project.calls() == ["1.1", "1.2"]
    assert "Write 1.txt." in project.brief("1.2")
    assert "junk" not in project.files()


def test_skip_frees_the_tasks_that_wait_and_is_flagged(project):
    project.plan(task(1, check="false"), task(2))
    project.run(WORKS, "--attempts", "1", expect=1)
    project.phasegate("skip", "1", "--reason", "not needed")
    project.run(expect=None)
    assert (project.states(), project.flags()) == ({"1": "skipped", "2": "done"}, ["skipped"])


def test_one_task_can_run_alone(project):
    project.plan(task(1, FREE), task(2, FREE), task(3))
    assert "waits for task 2" in project.run(WORKS, "--task", "3", expect=2).err
    project.run(WORKS, "--task", "2")
    assert project.states() == {"1": "ready", "2": "done", "3": "ready"}


def test_a_timeout_costs_an_attempt(project):
    project.plan()
    project.run(f'[ "$PHASEGATE_ATTEMPT" = 2 ] || exec sleep 600; {WORKS}', "--timeout", "2")
    assert "stopped after 2 s" in project.brief("1.2")


def test_an_agent_that_cannot_start_pauses_and_costs_no_attempt(project):
    project.plan()
    assert "no-such-agent" in project.run("no-such-agent", expect=4).err
    project.run()
    assert project.calls() == ["1.1", "1.1"]


def test_an_agent_can_add_a_note_but_not_skip_its_task(project):
    project.plan(task(1), task(2))
    cli = "python -m orchestrator"
    project.run(f"{cli} note --decision 'Use tabs.'; {cli} skip 2 --reason lazy; echo $? > refused; {WORKS}")
    assert project.read("refused") == "2\n"
    assert "Decision from the implementer agent on task 1" in project.document("EXECUTION_LOG.md")
    assert project.landed() == ["1", "2"]
