"""`graph`: a plan's DAG, and what its shape says about the work that is left."""

from itertools import pairwise

from orchestrator.engine.actions.survey import Survey
from orchestrator.plan.reach import Reach
from orchestrator.render.graph import Edge, Graph, Node


class TaskGraph(Graph, frozen=True, kw_only=True):
    item: str
    critical_path: list[str]
    """The longest chain of open tasks. However many agents there are, the work takes that many steps."""
    width: int
    """The most open tasks that can ever run at once."""


def task_graph(survey: Survey) -> TaskGraph:
    left = Reach(survey.open())
    path = left.longest_chain()
    on_path, steps = set(path), set(pairwise(path))
    nodes = [
        Node(task.id, f"{task.id}: {task.title}", state, state, critical=task.id in on_path)
        for task in survey.tasks
        for state in [survey.states[task.id]]
    ]
    edges = [Edge(other, task.id, critical=(other, task.id) in steps) for task in survey.tasks for other in task.after]
    return TaskGraph(nodes, edges, survey.found.plan.title, item=survey.item, critical_path=path, width=left.width())


def outline_of(survey: Survey) -> dict[str, list[str]]:
    """Each task below its prerequisites, with only the edges that no longer route implies."""
    reach = Reach(survey.tasks)
    return {id: reach.nearest(id) for id in reach.order}
