"""Which tool's habits a plan shows. The name is for people: every plan is read by the same rules."""

from collections.abc import Sequence
from itertools import takewhile

from orchestrator.plan.draft import Draft
from orchestrator.plan.entries import UNNUMBERED, Entry
from orchestrator.plan.headings import STEP
from orchestrator.plan.markdown import Block, Document

_RALPHEX_SECTIONS = {"implementation steps", "development approach"}


def of_headings(document: Document, drafts: Sequence[Draft], outside: Sequence[Block]) -> str:
    second_task = drafts[1].task.line if len(drafts) > 1 else len(document.lines) + 1
    if "workItem:" in document.front:
        return "the-loop"
    if any("superpowers:" in line for line in document.lines[:20]):
        return "superpowers"
    # Only the first task counts here, since `add` writes `Check:` into a plan of any kind.
    if _is_ours(document, second_task):
        return "phasegate"
    if any(block.level and ("[US" in block.text or "[P]" in block.text) for block in document.blocks):
        return "speckit"
    labels = {block.label for block in document.blocks if block.box is None}
    if "run" in labels or any(STEP.match(block.text) for block in document.blocks):
        return "superpowers"
    sections = {block.text.lower() for block in outside if block.level}
    if sections & _RALPHEX_SECTIONS and not labels & {"goal", "commit"}:
        return "ralphex"
    if (drafts and _is_ours(document, drafts[-1].task.line)) or "review focus" in sections:
        return "phasegate"
    if "validation commands" in sections and not labels & {"goal", "commit"}:
        return "ralphex"
    bold_files = any(block.text.startswith("**File") and not block.bullet for block in document.blocks)
    return "superpowers" if bold_files else "phasegate"


def _is_ours(document: Document, end: int) -> bool:
    """Whether our own fields stand above that line."""
    above = takewhile(lambda block: block.line < end, document.blocks)
    labels = {block.label for block in above if block.box is None}
    return bool(labels & {"check", "falsifier", "manual"}) or ("after" in labels and "before" not in labels)


def of_checkboxes(document: Document, entries: Sequence[Entry]) -> str:
    first = next((entry for entry in entries if entry.family != UNNUMBERED), None)
    if "workItem:" in document.front:
        return "the-loop"
    if first is None:
        return "checklist"
    if first.family:
        return "speckit" if first.family == "T" else "checklist"
    if any(block.label in ("requirements", "要件", "需求") for block in document.blocks):
        return "kiro"
    if "." in first.id:
        return "openspec"
    return "kiro" if any("." in entry.id or entry.optional for entry in entries) else "checklist"
