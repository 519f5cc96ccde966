"""`graph`: what there is to draw."""

from collections.abc import Iterator, Mapping

from orchestrator.engine.items.request import item_to_look_at
from orchestrator.engine.project import Project
from orchestrator.render.graph import Edge, Graph, Node
from orchestrator.workflow.model import Phase, Workflow


def named_workflow(project: Project, name: str) -> Graph:
    workflow = project.workflow(name)
    return _graph(workflow, f"{workflow.name} workflow, tier {workflow.default_tier}", {})


def workflow_of(project: Project, target: str | None) -> Graph:
    """The workflow that an item has pinned, and how far the item has come."""
    item = item_to_look_at(project, target)
    workflow, phase = item.workflow, item.state.phase
    title = f"{item.id}: {workflow.name} workflow, tier {item.state.rules.tier}"
    if not item.is_started:
        return _graph(workflow, f"{title}, not started", {})
    states = {**dict.fromkeys(workflow.before(phase), "done"), phase: "done" if item.state.completed else "running"}
    return _graph(workflow, f"{title}, in phase {phase}", states)


def _graph(workflow: Workflow, title: str, states: Mapping[str, str]) -> Graph:
    phases = {name: workflow.phases[name] for name in [*workflow.path(), *workflow.phases]}
    nodes = [Node(name, name, _detail(phase), states.get(name, "")) for name, phase in phases.items()]
    return Graph(nodes, [edge for name, phase in phases.items() for edge in _edges(name, phase)], title)


def _detail(phase: Phase) -> str:
    reviewers = ", then ".join(phase.by)
    if phase.do == "document":
        return f"{phase.file}, reviewed by {reviewers}" if reviewers else phase.file
    if phase.do == "review":
        return f"{'optional ' if phase.optional else ''}review by {reviewers}"
    return f"{phase.do}, until {phase.until}" if phase.until else phase.do


def _edges(name: str, phase: Phase) -> Iterator[Edge]:
    for target in dict.fromkeys(phase.next.values()):
        outcomes = [outcome for outcome, each in phase.next.items() if each == target]
        yield Edge(name, target, ", ".join(outcomes), back="pass" not in outcomes)
