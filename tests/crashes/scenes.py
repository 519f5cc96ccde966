"""Commands to kill. Each scene brings a project to the moment before one, and returns it."""

from tests.reviews.desk import FIXES, tick, verdict
from tests.sandbox import WORKS, plan_text, task

CRITIC = f"if grep -q fix 1.txt; then {verdict('PASS')}; else {verdict('WARN', 'too short')}; fi"


def whole_item(project):
    """A start from an uncommitted plan, two tasks, a rejected round, its fix, a second round and the archive."""
    project.write({"plan.md": plan_text(task(1), task(2), front="tier: 2")})
    return "run", "plan.md", "--agent-cmd", project.agent(FIXES), "--reviewer-cmd", project.agent(CRITIC)


def full_queue(project):
    """Three tasks that finish together, and a check that is slow enough to be run ahead."""
    project.plan(*(task(number, "After: none") for number in (1, 2, 3)), front="workflow: quick")
    check = f'sleep 0.5; echo *.txt >> "{project.scratch}/checked"'
    return "run", "plan.md", "--agent-cmd", project.agent(WORKS), "--check", check


def saved_verdict(project):
    project.plan()
    project.run(workflow="reviewed", expect=3)
    tick(project, "PASS")
    return "run", "plan.md"


def done_by_hand(project):
    project.plan(task(1), task(2))
    project.phasegate("next", "plan.md", "--start")
    project.write({"1.txt": "By hand.\n"})
    return "done", "1"


def merge(project):
    project.plan()
    project.run()
    return "merge", "plan"


def two_items(project):
    """The second is stacked on the first."""
    project.plan(task(1), path="agent-work/plan/PLAN.md")
    project.plan(task(2), path="agent-work/upper/PLAN.md", front="after: plan")
    return "run", "--all", "--workflow", "quick", "--agent-cmd", project.agent(WORKS)


OTHERS = [saved_verdict, done_by_hand, merge, two_items]
