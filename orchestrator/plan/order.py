"""From what each task says about order to what it waits for."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from orchestrator.plan import stages
from orchestrator.plan.diagrams import add_drawn
from orchestrator.plan.draft import Draft, bad_plan
from orchestrator.plan.graph import Edges, components, prerequisites_first
from orchestrator.plan.markdown import Block
from orchestrator.plan.model import Task
from orchestrator.plan.names import Names

WAVE = "an earlier wave"
_DRAWN = "drawn in the Mermaid chart"


def put_in_order(drafts: Sequence[Draft], outside: Sequence[Block], name: str) -> tuple[Task, ...]:
    """The tasks, with `stated`, `after` and `reasons` filled in."""
    names = Names([draft.task for draft in drafts], name)
    add_drawn(drafts, outside, names, name)
    stated = {d.task.id: names.resolve(d.references, d.task.id) if d.references else () for d in drafts}
    waves = stages.by_waves(drafts, outside, names)
    implied = stages.by_document(drafts, stated) if waves is None else waves
    position = names.position
    if any(position[other] >= position[id] for id, others in stated.items() for other in others):
        _refuse_cycle(stated, drafts, name)
        implied = _without_contradictions(implied, stated)
    elif waves and any(stated.values()):
        implied = _without_contradictions(implied, stated)

    tasks = []
    for draft, (id, own) in zip(drafts, stated.items(), strict=True):
        after = implied.get(id, ())
        reasons = tuple([(other, WAVE) for other in after if other not in own]) if waves else ()
        if own:
            after = tuple(dict.fromkeys(own + after)) if after else own
            if draft.references and draft.references[-1].drawn:
                written = names.resolve([each for each in draft.references if not each.drawn], id)
                reasons += tuple((other, _DRAWN) for other in sorted(set(own).difference(written)))
        tasks.append(replace(draft.task, stated=own, after=after, reasons=reasons))
    return tuple(tasks)


def _refuse_cycle(stated: Edges, drafts: Sequence[Draft], name: str) -> None:
    try:
        TopologicalSorter(stated).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        references = next(draft.references for draft in drafts if draft.task.id == cycle[0])
        assert references
        raise bad_plan(
            name,
            references[0].line,
            f"tasks wait for each other in a cycle: {' -> '.join(cycle)}",
            "Remove one of these prerequisites.",
        ) from None


def _without_contradictions(implied: dict[str, tuple[str, ...]], stated: Edges) -> dict[str, tuple[str, ...]]:
    """An implied edge goes only if it is on a cycle and points against the stated order."""
    component = components({id: (*others, *implied.get(id, ())) for id, others in stated.items()})
    rank = {id: position for position, id in enumerate(prerequisites_first(stated))}
    return {
        id: tuple(other for other in others if component[id] != component[other] or rank[other] < rank[id])
        for id, others in implied.items()
    }
