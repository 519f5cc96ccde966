"""What a plan says under Verification, and which task has to show it."""

from collections.abc import Sequence

from msgspec.structs import replace

from orchestrator.plan.checks import Checks
from orchestrator.plan.formats.words import VERIFICATION, name_of
from orchestrator.plan.markdown import Block
from orchestrator.plan.model import Draft


def under_verification(blocks: Sequence[Block]) -> list[Block]:
    """What stands under each heading or label that says how the work is verified, with any headings inside it."""
    found, level = [], 0
    for block in blocks:
        is_label = not (block.bullet or block.language is not None or block.value) and bool(block.label)
        own = block.level or (7 if is_label or (not block.bullet and _is_bold(block)) else 0)
        if own and own <= level:
            level = 0
        if own > 1 and not level and (VERIFICATION.fullmatch(name := name_of(block)) or name == "testing"):
            level = own
        if level or block.label in ("verify", "verification"):
            found.append(block)
    return found


def _is_bold(block: Block) -> bool:
    return block.language is None and block.text.startswith("**") and block.text.rstrip(":").endswith("**")


def with_final_checks(drafts: Sequence[Draft], checks: Checks) -> None:
    """What verifies the whole plan can pass only at its end, so it falls to the last task that an agent does."""
    last = next((draft for draft in reversed(drafts) if not draft.task.by_person), drafts[-1])
    commands, manual = (*last.task.checks, *checks.commands), (*last.task.manual, *checks.manual)
    last.task = replace(last.task, checks=tuple(dict.fromkeys(commands)), manual=tuple(dict.fromkeys(manual)))
