"""What is said to the runner stays text, and within its limits."""

import io
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.ci.results import summary_of
from orchestrator.ci.step import Annotation, JobStep, commands, defused, defusing
from orchestrator.items.project import Project
from orchestrator.items.target import resolve_started
from tests.sandbox import task

PIECES = st.lists(st.sampled_from([":", "::", "#", "##[", "[", " ", "\u2003", "\n", "\r", "a", "\\"]), max_size=12)


@settings(derandomize=True, database=None, deadline=None)
@given(PIECES)
def test_no_line_is_a_command_however_it_is_written(pieces):
    real = io.TextIOWrapper(io.BytesIO())
    stream = defusing(real)
    for piece in pieces:
        stream.write(piece)
    lines = real.buffer.getvalue().decode().splitlines()
    assert not [line for line in lines if line.strip().startswith("::") or "##[" in line]
    assert json.loads(defused(json.dumps(pieces).encode())) == pieces


def test_an_annotation_is_one_line_whatever_it_holds():
    [line] = commands([Annotation("error", "a, b", "100%\n::error::x" + "y" * 5000, "c:d,e.md", 3)])
    assert line.startswith("::error file=c%3Ad%2Ce.md,line=3,title=phasegate%3A a%2C b::100%25%0A::error::x")
    assert line.endswith("(cut)")


def test_annotations_past_the_limit_are_counted():
    lines = list(commands([Annotation("error", "tick", str(number)) for number in range(25)]))
    assert len(lines) == 10
    assert "16 more" in lines[-1]


def test_a_large_plan_is_cut_to_fit_each_limit(project):
    project.plan(task(1), *(task(number, "After: 1") for number in range(2, 601)))
    project.phasegate("run", "plan.md", "--no-agent", expect=3)
    project.phasegate("skip", "1", "--reason", "not needed")
    page = summary_of(JobStep("unfinished", [resolve_started(Project(project.root), "plan")]), room=40_000).decode()
    assert len(page) <= 40_000
    assert "tasks not drawn" in page
    assert "more tasks not shown" in page
    matrix = project.phasegate("matrix", "--json").json
    assert (len(matrix["include"]), matrix["later"]) == (256, 343)
