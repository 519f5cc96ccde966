"""Public plans with model-labelled tasks. They have their own licences, so they are kept outside."""

import json
from pathlib import Path

import pytest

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
