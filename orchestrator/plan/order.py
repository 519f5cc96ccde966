"""From what a plan states, implies or draws about order, to what each task waits for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import groupby, pairwise, product

import msgspec
from msgspec.structs import replace

from orchestrator.plan.graph import Edges, components, prerequisites_first
from orchestrator.plan.ids import ID, TASK_WORD
from orchestrator.plan.markdown import Block
from orchestrator.plan.model import MAX_EDGES, Draft, Reference, Task, too_large
from orchestrator.plan.prerequisites import Names, joined
from orchestrator.plan.problems import Problem, cycle, cycles, duplicate, unknown
from orchestrator.text import pattern

_WAVE = "an earlier wave"
_DRAWN = "drawn in the Mermaid chart"

_MOST_EDGES = 2_500
"""Between two stages. Beyond it, the first task of the later stage waits for the earlier one on behalf of the rest."""

_MOST_UNKNOWN = 50
"""Finding the near miss for an unknown id compares it with every other."""

_Ids = list[str | int | float]

_FLOWCHART = pattern(r"^[ \t]*+(?:graph|flowchart)\b", re.MULTILINE)
_NOT_AN_EDGE = pattern(r"\s*+(?:%%|(?:subgraph|style|classDef|class|click|linkStyle|direction|end)\b)")
_TOKEN = pattern(
    r"""(?P<arrow> (?:--|==|-\.)(?:\ [^-=.>\n]{1,80}+)?[-=.]{0,9}+> (?:\ ?\|[^|]{0,200}+\|)? )
    | (?P<node> \w++(?:[.-]\w++)*+ )
      (?: \ ?[\[({]{1,3}+ (?P<label> "[^"]{0,500}+" | (?:\[[^\]]{0,20}+\]|[^\])}]){0,500}+ ) [^\]&>=-]{0,80}?[\])}]++ )?
      (?: :::\w++ )?
    | (?P<cut> ; | [-~=.]{3,}+ )""",
    re.VERBOSE,
)
_LABEL = pattern(rf"\W{{0,4}}({TASK_WORD} ?)?({ID})(?: ?(?:[-–~]|\.\.) ?({ID}))?(?![A-Za-z0-9])", re.IGNORECASE)


class _Wave(msgspec.Struct):
    tasks: _Ids


class _Waves(msgspec.Struct):
    waves: list[_Wave | _Ids]


def put_in_order(
    drafts: Sequence[Draft], outside: Sequence[Block], name: str, problems: list[Problem] | None
) -> tuple[Task, ...]:
    """The tasks, with `stated`, `after` and `reasons` filled in.

    Given a list of `problems`, it adds to that whatever it would refuse, and goes on without it.
    """
    if problems is not None:
        drafts = _without_mistakes(drafts, name, problems)
    names = Names([draft.task for draft in drafts], name)
    _add_drawn(drafts, outside, names, name)
    stated = {d.task.id: names.resolve(d.references, d.task.id) if d.references else () for d in drafts}
    waves = _by_waves(drafts, outside, names)
    implied = _by_document(drafts, stated) if waves is None else waves
    position = names.position
    if any(position[other] >= position[id] for id, others in stated.items() for other in others):
        lines = {draft.task.id: draft.references[0].line for draft in drafts if draft.references}
        if problems is None:
            _refuse_cycle(stated, lines, name)
        elif found := list(cycles(stated, lines)):
            problems += found
            return tuple(draft.task for draft in drafts)
        implied = _without_contradictions(implied, stated)
    elif waves and any(stated.values()):
        implied = _without_contradictions(implied, stated)

    tasks = []
    for draft, (id, own) in zip(drafts, stated.items(), strict=True):
        after = implied.get(id, ())
        reasons = tuple([(other, _WAVE) for other in after if other not in own]) if waves else ()
        if own:
            after = tuple(dict.fromkeys(own + after)) if after else own
            if draft.references and draft.references[-1].drawn:
                written = names.resolve([each for each in draft.references if not each.drawn], id)
                reasons += tuple((other, _DRAWN) for other in sorted(set(own).difference(written)))
        tasks.append(replace(draft.task, stated=own, after=after, reasons=reasons))
    return tuple(tasks)


def _without_mistakes(drafts: Sequence[Draft], name: str, problems: list[Problem]) -> list[Draft]:
    """Leaves out each second task of one id, and each prerequisite that is not in the plan."""
    distinct: dict[str, Draft] = {}
    for draft in drafts:
        if (first := distinct.setdefault(draft.task.id, draft)) is not draft:
            problems.append(duplicate(draft.task, f"on line {first.task.line}"))
    names, most = Names([draft.task for draft in distinct.values()], name), len(problems) + _MOST_UNKNOWN
    for id, draft in distinct.items():
        known = []
        for reference in draft.references or ():
            if not (reference.certain and (missing := names.missing(reference))):
                known.append(reference)
            elif len(problems) < most:
                problems.append(unknown(id, missing, reference.line, distinct))
        draft.references = draft.references and tuple(known)
    return list(distinct.values())


def _refuse_cycle(stated: Edges, lines: dict[str, int], name: str) -> None:
    try:
        TopologicalSorter(stated).prepare()
    except CycleError as error:
        raise cycle(error.args[1][::-1], lines).as_error(name) from None


def _without_contradictions(implied: dict[str, tuple[str, ...]], stated: Edges) -> dict[str, tuple[str, ...]]:
    """An implied edge goes only if it is on a cycle and points against the stated order."""
    component = components({id: (*others, *implied.get(id, ())) for id, others in stated.items()})
    rank = {id: position for position, id in enumerate(prerequisites_first(stated))}
    return {
        id: tuple(other for other in others if component[id] != component[other] or rank[other] < rank[id])
        for id, others in implied.items()
    }


def _by_document(drafts: Sequence[Draft], stated: Edges) -> dict[str, tuple[str, ...]]:
    """Each task that leaves its order open waits for the one before it, or for the parallel run before it.

    The first of a group also waits for the loose ends of the group before, which nothing else would wait for.
    """
    leave_open = {
        draft.task.id
        for draft in drafts
        if draft.references is None or draft.keeps_order or (draft.references and not stated[draft.task.id])
    }
    if not leave_open:
        return {}
    implied: dict[str, tuple[str, ...]] = {}
    before: tuple[str, ...] = ()
    loose: dict[str, None] = {}
    group = ""
    for _, run in groupby(drafts, lambda draft: draft.task.id if draft.beside is None else draft.beside):
        stage = list(run)
        if stage[0].task.group != group:
            before = tuple({**loose, **dict.fromkeys(before)}) if group else before
            group, loose = stage[0].task.group, {}
        ids = [draft.task.id for draft in stage]
        silent = ids if leave_open.issuperset(ids) else [id for id in ids if id in leave_open]
        if silent and before:
            _join(implied, silent, before)
        if group:
            for awaited in (*(before if silent else ()), *(other for id in ids for other in stated[id])):
                loose.pop(awaited, None)
        before = tuple(ids)
        if group:
            loose.update(dict.fromkeys(before))
    return implied


def _by_waves(drafts: Sequence[Draft], outside: Sequence[Block], names: Names) -> dict[str, tuple[str, ...]] | None:
    """Each wave waits for the one before it. None if the plan lists no waves.

    A task that the list leaves out, as it does checkpoints, runs alone once everything above it has.
    """
    wave_of = _wave_numbers(outside, names)
    if not wave_of:
        return None
    stages: dict[tuple[int, int], list[str]] = {}
    latest = -1
    for position, draft in enumerate(drafts, 1):
        id = draft.task.id
        if id in wave_of:
            latest = max(latest, wave_of[id])
            stages.setdefault((wave_of[id], 0), []).append(id)
        else:
            # Its optional children test its work, so it goes before them.
            first_child = wave_of.get(f"{id}.1", latest + 1)
            stages[min(latest, first_child - 1), position] = [id]
    implied: dict[str, tuple[str, ...]] = {}
    before: tuple[str, ...] = ()
    for key in sorted(stages):
        _join(implied, stages[key], before)
        before = tuple(stages[key])
    return implied


def _join(implied: dict[str, tuple[str, ...]], ids: list[str], before: tuple[str, ...]) -> None:
    implied[ids[0]] = before
    if len(ids) > 1:
        is_wide = len(before) > 1 and len(ids) * len(before) > _MOST_EDGES
        implied.update(dict.fromkeys(ids[1:], (ids[0],) if is_wide else before))


def _wave_numbers(outside: Sequence[Block], names: Names) -> dict[str, int]:
    for block in outside:
        if block.language is not None and '"waves"' in block.text:
            # JSON of another shape is an example of something else.
            with suppress(msgspec.DecodeError, RecursionError):
                waves = msgspec.json.decode(block.text, type=_Waves).waves
                listed = {
                    str(name): number
                    for number, wave in enumerate(waves)
                    for name in (wave.tasks if isinstance(wave, _Wave) else wave)
                }
                # A task's own entry counts for more than its parent's.
                return {id: listed[name] for name in sorted(listed, key=len) for id in names.named(name)}
    return {}


def _add_drawn(drafts: Sequence[Draft], outside: Sequence[Block], names: Names, plan: str) -> None:
    """Gives each task the prerequisites that the charts show.

    A chart of tasks alone says all there is to say about them. One with arrows to other things, such as whole
    phases, may leave some of the order out, so it only adds to the order of the document.
    """
    for block in outside:
        if block.language != "mermaid" or not _FLOWCHART.search(block.text):
            continue
        labels: dict[str, str] = {}
        arrows = list(_arrows(block, labels))
        tasks = {node: _tasks(node, label, names) for node, label in labels.items()}
        is_whole = all(tasks[node] for _, sources, targets in arrows for node in sources + targets)
        drawn: dict[str, list[Reference]] = {}
        edges = 0
        for line, *sides in arrows:
            sources, targets = ([id for node in side for id in tasks[node]] for side in sides)
            if (edges := edges + (len(sources) + 1) * len(targets)) > MAX_EDGES:
                raise too_large(plan, line, f"{MAX_EDGES:,} prerequisites")
            for source, target in product(sources, targets):
                drawn.setdefault(source, [])
                if source != target:
                    drawn.setdefault(target, []).append(Reference(source, line, drawn=True))
        # The tasks that share one node, as a group does, keep their order among themselves.
        inner = {id for ids in tasks.values() for id in ids[1:]}
        for id, references in drawn.items():
            draft = drafts[names.position[id]]
            draft.keeps_order |= draft.references is None and (id in inner or not is_whole)
            draft.references = joined(draft.references, references)


def _arrows(block: Block, labels: dict[str, str]) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each arrow's line and the nodes at its two ends. Fills in `labels` on the way."""
    for line, text in enumerate(block.text.split("\n"), block.line + 1):
        if _NOT_AN_EDGE.match(text):
            continue
        chain: list[list[str]] = [[]]
        for token in _TOKEN.finditer(text):
            if node := token["node"]:
                chain[-1].append(node)
                labels[node] = token["label"] or labels.get(node, "")
            else:
                chain += [[]] if token["arrow"] else [[], []]
        yield from ((line, sources, targets) for sources, targets in pairwise(chain) if sources and targets)


def _tasks(node: str, label: str, names: Names) -> list[str]:
    """A node is named after its task, as in `T1`, or its label starts with the id."""
    by_name = names.named(node) if not node.isalpha() else []
    match = _LABEL.match(label)
    if not match or match[2].isalpha() or (by_name and match[2].isdecimal() and not match[1]):
        return by_name
    first, last = match[2], match[3]
    if not last and not names.named(first):
        first, _, last = first.partition("-")
    return (last and names.between(first, last)) or names.named(first) or by_name
