import random
from itertools import combinations

import pytest

from orchestrator.plan.graph import Reach
from orchestrator.plan.model import Task
from tests.sandbox import WORKS, task

DIAMOND = (task(1), task(2, "After: 1"), task(3, "After: 1"), task(4, "After: 3"), task(5, "After: 1, 2, 4"))

DRAWN = """\
The plan

✓      1  done     Make part 1
│
├─●    2  ready    Make part 2
│ │
● │  * 3  ready    Make part 3
│ │
○ │  * 4  waiting  Make part 4
│ │
○─╯  * 5  waiting  Make part 5

5 tasks: 1 done, 2 ready, 2 waiting
Critical path (*), 3 tasks: 3 → 4 → 5
Up to 2 can run at once.
"""


def test_an_item_is_drawn_with_its_states_and_critical_path(project):
    project.plan(*DIAMOND)
    project.run(WORKS, "--task", "1")
    assert project.phasegate("graph").out == DRAWN


def test_the_other_formats_keep_every_edge(project):
    project.plan(*DIAMOND)
    graph = project.phasegate("graph", "plan.md", "--json").json
    assert (graph["critical_path"], graph["width"], len(graph["edges"])) == (["1", "3", "4", "5"], 2, 6)
    mermaid, dot = (project.phasegate("graph", "plan.md", "--format", form).out for form in ("mermaid", "dot"))
    assert (mermaid.count("==>"), mermaid.count("-->")) == (3, 3)
    assert '"3" -> "4" [label="", penwidth=2.5];' in dot


def test_a_wide_plan_fits_in_80_columns(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    wide = (task(number, "After: 1").replace("Make", "Make " + "a long " * 20) for number in range(2, 200))
    project.plan(task(1), *wide, task(200, "After: all"))
    out = project.phasegate("graph", "plan.md").out
    assert max(map(len, out.split("\n"))) <= 80
    assert "Up to 198 can run at once." in out
    assert "(after 11 +187)" in out


def test_a_chain_of_ten_thousand_tasks(project):
    project.plan(*(task(number, check=False) for number in range(1, 10_001)))
    assert "10000 tasks: 1 → 2 → 3 → … → 9998 → 9999 → 10000" in project.phasegate("graph", "plan.md").out
    assert project.phasegate("lint", "plan.md", "--json").json["errors"] == 0


@pytest.mark.parametrize("seed", range(60))
def test_the_width_is_the_largest_set_of_unrelated_tasks(seed):
    choose, ids = random.Random(seed), list("abcdefghij")
    tasks = [Task(id, id, after=tuple(o for o in ids[:n] if choose.random() < 0.3)) for n, id in enumerate(ids)]
    before = {}
    for each in tasks:
        before[each.id] = set(each.after).union(*(before[other] for other in each.after))
    sets = (chosen for size in range(1, 11) for chosen in combinations(ids, size))
    choose.shuffle(tasks)
    assert Reach(tasks).width() == max(len(s) for s in sets if all(before[id].isdisjoint(s) for id in s))
