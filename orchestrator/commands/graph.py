"""`graph`: a plan's DAG with what its shape says of the work that is left, or a workflow's phases."""

from collections.abc import Iterator, Mapping

from orchestrator.items.new import item_to_look_at
from orchestrator.items.project import Project
from orchestrator.plan.graph import Reach
from orchestrator.render.graph import Edge, Graph, Node, of_tasks
from orchestrator.status.survey import Survey
from orchestrator.workflow.model import Phase, Workflow


class TaskGraph(Graph, frozen=True, kw_only=True):
    item: str
    critical_path: list[str]
    """The longest chain of open tasks. However many agents there are, the work takes that many steps."""
    width: int
    """The most open tasks that can ever run at once."""


def task_graph(survey: Survey) -> TaskGraph:
    left = Reach(survey.open())
    path = left.longest_chain()
    graph, title = of_tasks(survey.tasks, survey.states, path), survey.found.plan.title
    return TaskGraph(graph.nodes, graph.edges, title, item=survey.item, critical_path=path, width=left.width())


def outline_of(survey: Survey) -> dict[str, list[str]]:
    """Each task below its prerequisites, with only the edges that no longer route implies."""
    reach = Reach(survey.tasks)
    return {id: reach.nearest(id) for id in reach.order}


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
