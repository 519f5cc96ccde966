"""The order that a plan implies: the document's, its `[P]` marks, and its list of waves."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from orchestrator.plan.draft import Draft
from orchestrator.plan.graph import Edges
from orchestrator.plan.markdown import Block
from orchestrator.plan.names import Names

_MOST_EDGES = 2_500
"""Between two stages. Beyond it, the first task of the later stage waits for the earlier one on behalf of the rest."""

_Ids = list[str | int | float]


class _Wave(msgspec.Struct):
    tasks: _Ids


class _Waves(msgspec.Struct):
    waves: list[_Wave | _Ids]


def by_document(drafts: Sequence[Draft], stated: Edges) -> dict[str, tuple[str, ...]]:
    """Each task that leaves its order open waits for the one before it, or for the parallel run before it.

    The first of a group also waits for the loose ends of the group before, which nothing else would wait for.
    """
    leave_open = {d.task.id for d in drafts if d.references is None or d.keeps_order or _names_nothing(d, stated)}
    if not leave_open:
        return {}
    implied: dict[str, tuple[str, ...]] = {}
    before: tuple[str, ...] = ()
    loose: dict[str, None] = {}
    group = ""
    for stage in _runs(drafts):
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


def by_waves(drafts: Sequence[Draft], outside: Sequence[Block], names: Names) -> dict[str, tuple[str, ...]] | None:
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


def _names_nothing(draft: Draft, stated: Edges) -> bool:
    return bool(draft.references) and not stated[draft.task.id]


def _runs(drafts: Sequence[Draft]) -> Iterator[list[Draft]]:
    run: list[Draft] = []
    for draft in drafts:
        if run and (draft.beside is None or draft.beside != run[0].beside):
            yield run
            run = []
        run.append(draft)
    if run:
        yield run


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
