"""No sequence of edits and commands reaches `complete` without the evidence that the workflow demands.

The oracle is apart from the journal: the test itself keeps the code that each reviewer passed.
"""

import random
import re

import pytest

from tests.reviews.desk import FIXES, FOCUS, REVIEW, verdict
from tests.sandbox import task

pytestmark = pytest.mark.scenario

CODE = ("1.txt", "2.txt", "extra.txt")


class World:
    def __init__(self, project, workflow, rng):
        self.project, self.rng = project, rng
        self.has_flag = rng.random() < 0.5
        self.needs_person = workflow == "reviewed" or self.has_flag
        self.needs_agent = workflow == "pair"
        self.passed_by_person = set()
        project.plan(task(1, *["Manual: it looks right"] * self.has_flag), task(2), head=FOCUS)
        project.run("false", "--task", "1", "--attempts", "1", workflow=workflow, expect=1)
        self.command("retry", "1")

    def code(self):
        return self.project.git("ls-tree", "HEAD", *CODE)

    def command(self, *args):
        self.project.phasegate(*args, expect=None)

    def edit_review(self, pattern, replacement):
        if (self.project.root / REVIEW).exists():
            self.project.write({REVIEW: re.sub(pattern, replacement, self.project.read(REVIEW), flags=re.MULTILINE)})

    def saw_pass(self):
        """A person's PASS is for the code that the file was written about."""
        if (self.project.root / REVIEW).exists():
            written = self.project.git("log", "-1", "--format=%H", "--grep=^chore.*review round", "--", REVIEW)
            self.passed_by_person.add(self.project.git("ls-tree", written, *CODE))

    def run(self):
        self.command("run", "plan", "--agent-cmd", FIXES)

    def run_with_critic(self):
        note = f"git ls-tree HEAD {' '.join(CODE)} > {self.project.scratch}/passed"
        answer = self.rng.choice([f"{note}; {verdict('PASS')}", verdict("WARN", str(self.rng.random())), "echo PASS"])
        self.command("run", "plan", "--agent-cmd", FIXES, "--reviewer-cmd", answer)

    def run_without_agent(self):
        self.command("run", "plan", "--no-agent")

    def tick_required(self):
        self.edit_review(r"^- \[ \] (?=The parts|Flag|Accept)", "- [x] ")

    def tick_pass(self):
        self.saw_pass()
        self.edit_review(r"^- \[ \] PASS", "- [x] PASS")

    def damage_review(self):
        self.edit_review(self.rng.choice([r"^<!-- phasegate.*", r"^- \[.\] (The parts|Flag).*", "^## .*"]), "")

    def approve(self):
        self.saw_pass()
        self.command("approve", "plan")

    def reject(self):
        self.command("reject", "plan", "-m", "not yet", *self.rng.choice([(), ("--warn",)]))

    def restore(self):
        self.command("review", "plan")

    def change_code(self):
        self.project.commit({self.rng.choice(CODE): f"{self.rng.random()}\n"})

    def break_code(self):
        self.project.git("rm", "-q", "--ignore-unmatch", "2.txt")
        self.project.git("commit", "-q", "--allow-empty", "-m", "Break it")

    def tick_plan(self):
        self.project.write({"plan.md": self.project.read("plan.md").replace("- [ ]", "- [x]")})

    def lower_tier(self):
        if not (text := self.project.read("plan.md")).startswith("---"):
            self.project.write({"plan.md": f"---\ntier: 1\nworkflow: quick\n---\n{text}"})


WEIGHTS = {
    **dict.fromkeys([World.run, World.run_with_critic, World.tick_pass, World.tick_required, World.change_code], 3),
    **dict.fromkeys([World.run_without_agent, World.approve, World.reject, World.damage_review, World.restore], 1),
    **dict.fromkeys([World.break_code, World.tick_plan, World.lower_tier], 1),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("workflow", ["reviewed", "quick", "pair"])
def test_nothing_completes_without_its_evidence(project, workflow, seed):
    rng = random.Random(f"{workflow}{seed}")
    world = World(project, workflow, rng)
    steps = rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=14)
    # An honest ending follows, so that every sequence is judged.
    for step in [*steps, *[World.run_with_critic, World.approve] * 30]:
        step(world)
        if (status := project.status())["phase"] == "complete":
            break
    assert status["phase"] == "complete"
    assert all(row["state"] == "done" for row in status["tasks"])
    assert status["flags"] == []
    by_person = world.code() in world.passed_by_person
    assert by_person or {"1.txt", "2.txt"} <= set(project.files())
    assert by_person or not world.needs_person
    if world.needs_agent and "on to a person" not in project.document("complete.log"):
        assert (project.scratch / "passed").read_text().strip() == world.code()
