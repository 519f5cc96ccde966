import pytest

from orchestrator.render.graph import Graph, Node, digraph, flowchart
from tests.sandbox import WORKS, task

OWN = """\
name: own
start: build
phases:
  end: {do: archive}
  build: {do: tasks, next: {pass: look}}
  look: {do: review, by: [human], next: {pass: end, warn: build, fail: build}}
"""

DRAWN = {
    "text": """\
own workflow, tier 3

○ build  (tasks)
│ pass
▼
○ look  (review by human)
├─ warn, fail ─▶ back to build
│ pass
▼
○ end  (archive)
""",
    "mermaid": """\
flowchart TD
  t0["build<br/>tasks"]
  t1["look<br/>review by human"]
  t2["end<br/>archive"]
  t0 -->|"pass"| t1
  t1 -->|"pass"| t2
  t1 -.->|"warn, fail"| t0
""",
    "dot": """\
digraph "own workflow, tier 3" {
  node [shape=box, style=rounded];
  "build" [label="build\\ntasks"];
  "look" [label="look\\nreview by human"];
  "end" [label="end\\narchive"];
  "build" -> "look" [label="pass"];
  "look" -> "end" [label="pass"];
  "look" -> "build" [label="warn, fail", style=dashed];
}
""",
}


@pytest.mark.parametrize("form", DRAWN)
def test_a_users_workflow_is_drawn(project, form):
    project.write({"workflows/own.yaml": OWN})
    assert project.phasegate("graph", "--workflow", "own", "--format", form).out == DRAWN[form]


def test_an_items_workflow_shows_where_it_is(project):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1")
    assert "● implementation" in project.phasegate("graph", "--workflow").out
    project.run()
    assert {node["state"] for node in project.phasegate("graph", "plan", "--workflow", "--json").json["nodes"]} == {
        "done"
    }


def test_an_unknown_workflow_names_the_near_miss(project):
    assert "Did you mean 'spec'?" in project.phasegate("graph", "--workflow", "spek", expect=2).err


def test_names_stay_text():
    graph = Graph([Node("a", 'say "hi" \\', "<b>")], [])
    assert r'[label="say \"hi\" \\\n<b>"]' in digraph(graph)
    assert '["say #34;hi#34; #92;<br/>#60;b#62;"]' in flowchart(graph)
