"""What a plan says outside its tasks."""

from collections.abc import Sequence
from itertools import takewhile

from orchestrator.plan.checks import Checks
from orchestrator.plan.fields import entries_under
from orchestrator.plan.markdown import Block
from orchestrator.plan.model import Mutant
from orchestrator.plan.mutants import read_mutants


def title(blocks: Sequence[Block]) -> str:
    return next((block.text for block in blocks if block.level == 1), "")


def goal(blocks: Sequence[Block]) -> str:
    for names in (("goal", "goals", "目标"), ("overview", "summary", "objective")):
        if found := [block.text for block in _section(blocks, *names) if block.language is None]:
            return "\n".join(found)
    return ""


def constraints(blocks: Sequence[Block]) -> tuple[str, ...]:
    return tuple(block.text for block in _section(blocks, "global constraints", "constraints", "全局约束"))


def focus(blocks: Sequence[Block]) -> tuple[str, ...]:
    return tuple(block.text for block in _section(blocks, "review focus"))


def validation(blocks: Sequence[Block]) -> Checks:
    entries = _section(blocks, "validation commands", "validation command")
    checks = Checks()
    for entry in entries:
        manual = len(checks.manual)
        checks.add([entry])
        # A paragraph beside a list or a fence introduces it, and asks nothing of anyone.
        if len(entries) > 1 and not entry.bullet and entry.language is None:
            del checks.manual[manual:]
    return checks


def mutants(blocks: Sequence[Block], manual: list[str]) -> tuple[Mutant, ...]:
    entries = _section(blocks, "mutants", "mutant")
    return read_mutants((entry for entry in entries if entry.bullet or len(entries) == 1), manual)


def _section(blocks: Sequence[Block], *names: str) -> list[Block]:
    """What stands under each heading or label that has one of these names."""
    found: list[Block] = []
    index = 0
    while index < len(blocks):
        block = blocks[index]
        name = block.label or block.text[:60].strip("*_:： ").lstrip("0123456789. ").lower()
        below: list[Block] = []
        if name in names and block.language is None:
            if block.label and block.value:
                found.append(block.without_label())
            below = _under_heading(blocks, index) if block.level else entries_under(blocks, index)
            found += (entry for entry in below if not entry.level)
        index += 1 + len(below)
    return found


def _under_heading(blocks: Sequence[Block], index: int) -> list[Block]:
    rest = (blocks[position] for position in range(index + 1, len(blocks)))
    return list(takewhile(lambda block: not 0 < block.level <= blocks[index].level, rest))
