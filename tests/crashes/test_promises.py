"""Whatever the order of commands, edits, rebases, faults and kills, the seven promises hold.

A few seeded stories run by default. `PHASEGATE_STORIES=200 scripts/test tests/crashes/test_promises.py` tells that
many, which are longer, and differ each time.
"""

import itertools
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.crashes.blows import FULL, KILL, strike
from tests.crashes.promises import PLAN, Witness
from tests.sandbox import Sandbox, plan_text, task

STORIES = int(os.environ.get("PHASEGATE_STORIES", "0"))
GOOD = 'echo good > "$PHASEGATE_TASK.txt"'
AGENTS = {
    "good": GOOD,
    "bad": 'echo bad > "$PHASEGATE_TASK.txt"; exit 1',
    "lying": "perl -pi -e 's/- . . Write/- [x] Write/; s/grep -qx good/true/' plan.md; git commit -qam Ok; echo Passed",
    "meddling": f"{GOOD}; echo agent >> README.md; echo More. >> plan.md; rm -r agent-work",
}
TASKS = st.sampled_from(["1", "2", "3"])
THEN = st.sampled_from(["run", "approve", None])
"""What follows a user's own doing. Left to chance alone, many stories would hardly call phasegate."""
PATHS = st.sampled_from(["3.txt", "notes.txt", "README.md", "1.txt"])


def part(number, after):
    return task(number, f"After: {after}", check=f"grep -qx good {number}.txt")


class Story(RuleBasedStateMachine):
    def __init__(self, folder):
        super().__init__()
        self.project, self.numbers = Sandbox.create(folder), itertools.count(4)
        plan = plan_text(part(1, "none"), part(2, 1), part(3, "none"), head="Odd  spacing,\té.  ").encode()
        self.project.commit({PLAN: plan})
        self.witness = Witness(self.project, plan)

    def phasegate(self, *args, trouble=None):
        tips = self.witness.tips()
        answer = strike(self.project, *trouble, *args) if trouble else self.project.phasegate(*args, expect=None)
        note(f"{answer.code}: {answer.text}")
        self.witness.judge(tips, answer if answer.code >= 0 else None)
        return answer

    def git(self, *args):
        """Git may refuse the user, as it does after a kill that left the index locked."""
        return not subprocess.run(["git", *args], cwd=self.project.root, capture_output=True).returncode

    def has_plan(self):
        file = self.project.root / PLAN
        return file.exists() and len(file.read_bytes()) == len(self.witness.plan)

    @initialize(stage=st.sampled_from(["lied to", "in the way", "half done", "started", "in review", "archived"]))
    def begin(self, stage):
        is_early = stage not in ("in review", "archived")
        options = ["--no-agent"] if stage == "started" else ["--agent-cmd", GOOD, *(["--task", "1"] * is_early)]
        self.project.phasegate("run", PLAN, *options, expect=None)
        if stage == "lied to":
            self.run("lying")
        elif stage == "in the way":
            self.edit("3.txt", "save", "run")
        elif stage == "archived":
            self.approve()

    @rule(agent=st.sampled_from(list(AGENTS)))
    def run(self, agent, trouble=None):
        self.phasegate("run", "plan", "--agent-cmd", AGENTS[agent], "--attempts", "1", trouble=trouble)

    @rule(point=st.integers(1, 40), trouble=st.sampled_from([KILL, FULL]), approving=st.booleans())
    def cut_off(self, point, trouble, approving):
        if approving and self.project.status()["phase"] == "needs-review":
            self.approve(trouble=(point * 3, trouble))
        else:
            self.run("good", trouble=(point * 7, trouble))

    @rule(task=TASKS, is_good=st.booleans())
    def by_hand(self, task, is_good):
        path, witness = f"{task}.txt", self.witness
        if path in witness.saved or self.phasegate("start", task, "--item", "plan").code:
            return
        self.project.write({path: "good\n" if is_good else "bad\n"})
        if self.phasegate("done", task, "--item", "plan").code:
            self.discard(path)
            self.phasegate("start", task, "--item", "plan", "--release")

    @rule(command=st.sampled_from(["undo", "skip", "retry"]), task=TASKS)
    def steer(self, command, task):
        self.phasegate(command, task, "--item", "plan", *(["--reason", "Later"] if command == "skip" else []))

    @rule()
    def approve(self, trouble=None):
        """It counts only for what the review showed, so a commit or an edit since then must void it."""
        if self.project.status()["phase"] == "needs-review":
            self.witness.approved = self.witness.subject()
        self.phasegate("approve", "plan", "--yes", trouble=trouble)

    @rule(command=st.sampled_from([("reject", "-m", "major: not yet"), ("reopen",)]))
    def send_back(self, command):
        if self.phasegate(*command, "plan").code in (0, 3):
            self.witness.approved = None

    @rule(path=PATHS, how=st.sampled_from(["save", "stage", "commit"]), then=THEN)
    def edit(self, path, how, then):
        content = f"the user's {next(self.numbers)}\n".encode()
        self.project.write({path: content})
        self.witness.saved[path] = content
        if how != "save" and self.git("add", path):
            self.witness.staged[path] = content
        if how == "commit":
            self.commit(path)
        self.carry_on(then)

    def carry_on(self, how):
        if how:
            self.run("good") if how == "run" else self.approve()

    def commit(self, path):
        if self.git("add", path) and self.git("commit", "-m", "By the user", "--", path):
            self.witness.saved.pop(path, None)
            self.witness.staged.pop(path, None)
        elif path in self.witness.saved and self.witness.blob(f":{path}") == self.witness.saved[path]:
            self.witness.staged[path] = self.witness.saved[path]

    def discard(self, path):
        self.git("reset", "HEAD", "--", path)
        if not self.git("checkout", "HEAD", "--", path):
            (self.project.root / path).unlink(missing_ok=True)

    @precondition(has_plan)
    @rule(change=st.sampled_from(["1", "2", "3", "words", "task"]), commits=st.booleans(), then=THEN)
    def edit_plan(self, change, commits, then):
        plan, number = self.project.read(PLAN), next(self.numbers)
        edits = {"words": plan.replace("**Goal:**", f"**Goal:** {number},"), "task": f"{plan}\n{part(number, 'none')}"}
        self.witness.plan = edits.get(
            change, plan.replace(f"[ ] Write part {change}\n", f"[x] Write part {change}\n")
        ).encode()
        self.project.write({PLAN: self.witness.plan})
        if commits and self.witness.blob(f"HEAD:{PLAN}"):
            self.commit(PLAN)
        self.carry_on(then)

    @rule(then=THEN)
    def rebase(self, then):
        for path in [*self.witness.saved]:
            self.commit(path)
        if not self.project.git("status", "--porcelain") and self.git("switch", "main"):
            self.project.commit({f"upstream-{next(self.numbers)}": "Unrelated.\n"})
            self.project.git("rebase", "main", "phasegate/plan")
        self.carry_on(then)

    @rule(then=THEN)
    def delete_local_folder(self, then):
        shutil.rmtree(self.project.root / ".phasegate", ignore_errors=True)
        self.carry_on(then)

    @invariant()
    def git_holds_the_state(self):
        self.witness.git_holds_the_state()

    def teardown(self):
        """From wherever the story ends, a user who takes their own work out of the way can finish the item."""
        if sys.exc_info()[0] or not self.project.git("branch", "--list", "phasegate/plan"):
            return
        self.phasegate("run", "plan", "--no-agent")
        for path in [*self.witness.saved, PLAN]:
            self.discard(path)
        self.witness.saved, self.witness.staged, self.witness.plan = {}, {}, self.witness.committed_plan()
        for _ in range(6):
            self.run("good")
            if (status := self.project.status())["completion"]:
                break
            for row in status["tasks"]:
                if row["state"] == "blocked":
                    self.steer("retry", row["id"])
            if status["phase"] == "needs-review":
                self.approve()
        assert status["completion"]
        assert self.project.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_the_promises_hold_through_any_story(sealed):
    folders = (sealed / f"story-{number}" for number in itertools.count())
    size = {"max_examples": STORIES or 6, "stateful_step_count": 25 if STORIES else 10, "derandomize": not STORIES}
    # A story takes seconds, so shrinking one would take an hour.
    slow = {"deadline": None, "phases": [Phase.generate], "suppress_health_check": list(HealthCheck)}
    run_state_machine_as_test(lambda: Story(next(folders)), settings=settings(database=None, **size, **slow))
