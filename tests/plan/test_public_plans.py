"""Public plans with model-labelled tasks. They have their own licences, so they are kept outside."""

import json
import random
from pathlib import Path

import pytest
from msgspec.structs import replace

from orchestrator.plan.append import NewTask, append_task
from orchestrator.plan.parallel import infer_parallel
from orchestrator.plan.reader import read_plan

PLANS = Path(__file__).resolve().parents[3] / "shared" / "plans"
LABELS = json.loads((PLANS / "expected.json").read_bytes()) if PLANS.is_dir() else []
READABLE = {label["file"]: label for label in LABELS if label["dialect"] not in ("taskmaster", "beads", "backlog")}


@pytest.mark.skipif(not READABLE, reason="the public plans are not beside this checkout")
@pytest.mark.parametrize("file", READABLE)
def test_a_public_plan_gives_its_labelled_tasks(file):
    label = READABLE[file]
    plan = read_plan((PLANS / file).read_bytes(), file)
    assert plan.dialect == label["dialect"]
    assert [task.id for task in plan.tasks] == label["ids"]
    assert [task.id for task in plan.tasks if task.done] == label["done"]
    assert sorted([task.id, id] for task in plan.tasks for id in task.stated) == sorted(label["edges"])


@pytest.mark.skipif(not READABLE, reason="the public plans are not beside this checkout")
@pytest.mark.parametrize("file", READABLE)
def test_a_public_plan_takes_a_new_task(file):
    data, task = append_task((PLANS / file).read_bytes(), file, NewTask("New", ["all"], ["true"], ["a.py"]))
    assert (task.title, list(task.stated)) == ("New", READABLE[file]["ids"])
    assert read_plan(data, file).dialect == READABLE[file]["dialect"]


@pytest.mark.skipif(not READABLE, reason="the public plans are not beside this checkout")
@pytest.mark.parametrize("file", [file for file, label in READABLE.items() if "consumes" in label])
def test_a_freed_task_still_waits_for_what_it_consumes(file):
    above = {}
    for task in infer_parallel(read_plan((PLANS / file).read_bytes(), file)).tasks:
        above[task.id] = set(task.after).union(*(above[id] for id in task.after))
    assert all(source in above[consumer] for consumer, source in READABLE[file]["consumes"])


@pytest.mark.skipif(not READABLE, reason="the public plans are not beside this checkout")
@pytest.mark.parametrize("file", READABLE)
def test_a_reading_that_follows_new_ticks_is_the_new_reading(file):
    def wordless(plan):
        tasks = (replace(task, text="", parents=[replace(p, text="") for p in task.parents]) for task in plan.tasks)
        return replace(plan, tasks=list(tasks))

    old, choose = (PLANS / file).read_bytes(), random.Random(file)
    plan, new = read_plan(old, file), bytearray(old)
    for task in plan.tasks:
        marks = choose.choice([b"x", b" ", b" xX"])
        for box in (*task.boxes, *(box for parent in task.parents for box in parent.boxes)):
            new[box] = choose.choice(marks)
    assert wordless(plan.reticked(old, bytes(new))) == wordless(read_plan(bytes(new), file))
    assert plan.reticked(old, b"?" + new[1:]) is None
