"""From a plan's bytes to a `Plan`: its front matter, its tasks, and what it says outside them.

Task headings and boxes are read by the same rules, whichever tool wrote them. Other kinds of plan are in `formats`.
"""

import re
import shlex
from collections.abc import Sequence
from itertools import islice, takewhile
from posixpath import normpath

from msgspec import Struct
from msgspec.structs import asdict, replace

from orchestrator.errors import InputError
from orchestrator.plan import checkboxes, headings
from orchestrator.plan.checks import Checks
from orchestrator.plan.entries import UNNUMBERED, Entry, are_only_words, numbered, read_entries, with_unnumbered
from orchestrator.plan.fields import entries_under
from orchestrator.plan.files import from_root, is_outside
from orchestrator.plan.formats import read_format
from orchestrator.plan.headings import STEP
from orchestrator.plan.ids import GROUP, TASK_WORD, read_ref, short_title, task_title
from orchestrator.plan.markdown import Block, Document, read_document
from orchestrator.plan.model import (
    LATEST,
    MAX_TASKS,
    Draft,
    FoundTasks,
    FrontMatter,
    HowToRead,
    Plan,
    bad_plan,
    too_large,
)
from orchestrator.plan.order import put_in_order
from orchestrator.plan.people import who_does
from orchestrator.plan.problems import Problem
from orchestrator.plan.status import unread_status
from orchestrator.text import pattern, require_size

_CONFLICT = pattern(r"(?:<{7}|>{7})(?: |$)")
_OUR_KEY = pattern(rf"(?m)^(?:{'|'.join(FrontMatter.__struct_fields__)}):")
_RALPHEX_SECTIONS = {"implementation steps", "development approach"}


class _Roadmap(Struct, frozen=True):
    tasks: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()


class _AsWritten(FrontMatter, frozen=True):
    roadmap: tuple[str, ...] | _Roadmap = ()  # type: ignore[assignment]


def read_plan(
    data: bytes,
    name: str,
    *,
    may_be_empty: bool = False,
    problems: list[Problem] | None = None,
    how: HowToRead = LATEST,
) -> Plan:
    """`name` is only for messages, and for the title of a plan that has none. `problems` is as for `put_in_order`."""
    require_size(len(data), name, "plan")
    if extra := _one_task_too_many(data):
        raise too_large(name, data.count(b"\n", 0, extra.end()) + 1, f"{MAX_TASKS:,} tasks")
    document = read_document(data, name)
    if b"<<<<<<<" in data or b">>>>>>>" in data:
        _refuse_conflict(document, name)
    other = read_format(data, document, name) if how.version > 1 and not how.heading else None
    found = other or _read_tasks(document, name, how)
    # Another tool's front matter is often no valid YAML, which matters only if it speaks to us.
    is_foreign = (other or found.dialect == "steps") and not _OUR_KEY.search(document.front)
    front = _read_front_matter("" if is_foreign else document.front, name)
    drafts, outside = found.drafts, found.outside
    if len(drafts) > MAX_TASKS:
        raise too_large(name, drafts[MAX_TASKS].task.line, f"{MAX_TASKS:,} tasks")
    if not drafts and not may_be_empty:
        raise _no_tasks(document, name)
    for draft in drafts if how.version > 1 else ():
        if by_person := who_does(draft.task):
            draft.task = replace(draft.task, by_person=by_person)
    unread = unread_status(document, [draft.task for draft in drafts]) if how.version > 1 and not other else ()
    validation = _validation(outside)
    title = found.title or next((block.text for block in document.blocks if block.level == 1), "")
    plan = Plan(
        title=title or name.rpartition("/")[2].removesuffix(".md"),
        dialect=found.dialect,
        tasks=put_in_order(drafts, outside, name, problems),
        goal=found.goal or _goal(outside),
        constraints=tuple(block.text for block in _section(outside, "global constraints", "constraints", "全局约束")),
        focus=tuple(block.text for block in _section(outside, "review focus")),
        checks=tuple(dict.fromkeys(validation.commands)),
        manual=tuple(validation.manual),
        mutants=tuple(validation.mutants),
        front=front,
        context=found.context,
        read_as=found.read_as,
        left_out=(*found.left_out, *unread),
    )
    return from_root(plan) if front.folder else plan


def _no_tasks(document: Document, name: str) -> InputError:
    hint = "Write each task as `### Task 1: Title` or as `- [ ] 1. Title`."
    if not any(map(str.strip, document.lines)):
        return bad_plan(name, 1, "the plan is empty", hint)
    drafting = f"Or have an agent draft a plan: phasegate new NAME --from {shlex.quote(name)}"
    return bad_plan(name, 1, "the plan has no tasks", f"{hint} {drafting}")


def find_tasks(document: Document, how: HowToRead) -> tuple[list[headings.Heading], list[Entry]]:
    """The headings that are tasks or else the list items that are, with their parents."""
    blocks = document.blocks
    titled = headings.task_headings(blocks, task_title)
    if titled and not _may_be_remarks(titled, blocks):
        return titled, []
    entries = read_entries(blocks, how)
    with_ids = numbered(entries, how)
    titled = titled or headings.task_headings(blocks, short_title)
    boxed = [entry for entry in with_ids if entry.block.box is not None]
    # Plain numbers under a task's heading are its steps.
    if titled and not (len(boxed) > len(titled) and (boxed[0].family == "T" or boxed[0].position < titled[0].position)):
        return titled, []
    are_ids = how.version == 1 or not (with_ids and are_only_words(with_ids, entries))
    return [], with_unnumbered(with_ids if are_ids else [], entries)


def _may_be_remarks(titled: list[headings.Heading], blocks: list[Block]) -> bool:
    """Whether the boxes may be the tasks after all: they have ids such as `T001`, or start above every heading."""
    first = next((position for position, block in enumerate(blocks) if block.box is not None), None)
    if first is None:
        return False
    return bool(short_title(blocks[first].text)) or (first < titled[0].position and not titled[0].punctuated)


def _read_tasks(document: Document, name: str, how: HowToRead) -> FoundTasks:
    titled, entries = find_tasks(document, how)
    left_out: list[str] = []
    if how.heading or (how.version > 1 and not titled and _may_be_other_lists(entries)):
        from orchestrator.plan.formats.freeform.choosing import choose

        chosen, left_out = choose(document, entries, name, how.heading)
        if isinstance(chosen, FoundTasks):
            return chosen._replace(left_out=tuple(left_out))
        entries = chosen
    if not entries:
        drafts, outside = headings.read_tasks(document, titled, name)
        if how.version > 1:
            headings.take_other_marks(document, drafts, outside)
            left_out = _passed_over(document, drafts, outside, entries)
        return FoundTasks(_dialect_of_headings(document, drafts, outside), drafts, outside, left_out=tuple(left_out))
    drafts, outside = checkboxes.read_tasks(document, entries, name, how)
    dialect = _dialect_of_list(document, entries)
    is_described = how.version > 1 and dialect == "checklist" and any(not block.level for block in outside)
    read_as = f"the boxes from line {entries[0].block.line}" if left_out else ""
    if how.version > 1 and not left_out:
        left_out = _passed_over(document, drafts, outside, entries)
    return FoundTasks(dialect, drafts, outside, read_as, tuple(left_out), document.text_of(outside) * is_described)


def _passed_over(document: Document, drafts: Sequence[Draft], outside: list[Block], used: Sequence[Entry]) -> list[str]:
    """Most plans have nothing of the kind, and need not load what names it."""
    groups = {draft.task.group for draft in drafts}
    phases = [block for block in outside if block.level > 1 and block.text not in groups and GROUP.match(block.text)]
    if lines := {block.line for block in outside if block.box is not None}:
        lines -= {each.block.line for each in used}
    if not (phases or lines):
        return []
    from orchestrator.plan.formats.freeform.left_out import described_work

    return described_work(document, [draft.task for draft in drafts], phases, lines)


def _may_be_other_lists(entries: Sequence[Entry]) -> bool:
    """Boxes with ids are the tasks, unless they only count the points of a checklist at the end."""
    if not entries or all(entry.family == UNNUMBERED for entry in entries[:3]):
        return True
    last = entries[0].headings[-1].text.lower() if entries[0].headings else ""
    return entries[0].caption is entries[-1].caption and any(
        word in last for word in ("verif", "test", "valid", "criteri")
    )


def _one_task_too_many(data: bytes) -> re.Match[bytes] | None:
    """A glance at the usual spellings, so that a huge plan is refused without being read."""
    if data.count(b"#") > MAX_TASKS:
        titles = re.finditer(rb"\n#{1,6} Task [\w.-]++:", data)
        if extra := next(islice(titles, MAX_TASKS, None), None):
            return extra
    # Up to half of a plan's boxes may be parents.
    most = 2 * MAX_TASKS
    if data.count(b"]") <= most or re.search(rf"(?im)^#++ \W{{0,8}}(?:{TASK_WORD}|T-?) ?\d".encode(), data):
        return None
    boxes = re.finditer(rb"\n(?:[-*+] \[.\]|\d++\. \[.\]|[ \t]++[-*+] \[.\]\*? \d++\.\d)", data)
    return next(islice(boxes, most, None), None)


def _refuse_conflict(document: Document, name: str) -> None:
    """Markers inside a fence are left alone: a plan may show a conflict as an example."""
    fenced = document.fenced_lines()
    for number, line in enumerate(document.lines, 1):
        if _CONFLICT.match(line) and number not in fenced:
            raise bad_plan(name, number, "the plan has merge conflict markers", "Resolve the conflict first.")


def _read_front_matter(text: str, name: str) -> FrontMatter:
    if not text:
        return FrontMatter()
    # The YAML parser takes longer to import than most plans take to read.
    from orchestrator.yamlfile import YamlFile

    file = YamlFile(text, name, code="bad-plan", first_line=2)
    written = file.read(_AsWritten)
    if written.ref and not read_ref(written.ref):
        hint = "Write github:owner/repo#12, github:host/owner/repo#12 or a URL."
        raise file.error(("ref",), f"the ref {written.ref!r} is malformed", hint)
    for key in ("lane", "grade"):
        if not re.fullmatch(r"[\w-]{0,40}", getattr(written, key)):
            raise file.error((key,), f"{key!r} becomes part of a file's name", "Use letters, digits, '-' and '_'.")
    folder = normpath(written.folder.replace("\\", "/"))
    if is_outside(folder) or folder.startswith("-"):
        hint = "Give it from the root of the repository, as in apps/shop."
        raise file.error(("folder",), f"the folder {written.folder!r} is not inside the repository", hint)
    values = asdict(written)
    values["folder"] = "" if folder == "." else folder
    if isinstance(written.roadmap, _Roadmap):
        values["roadmap"] = written.roadmap.tasks + written.roadmap.ids
    return FrontMatter(**values)


def _goal(blocks: Sequence[Block]) -> str:
    for names in (("goal", "goals", "目标"), ("overview", "summary", "objective")):
        if found := [block.text for block in _section(blocks, *names) if block.language is None]:
            return "\n".join(found)
    return ""


def _validation(blocks: Sequence[Block]) -> Checks:
    entries = _section(blocks, "validation commands", "validation command")
    checks = Checks()
    for entry in entries:
        manual = len(checks.manual)
        checks.add([entry])
        # A paragraph beside a list or a fence introduces it, and asks nothing of anyone.
        if len(entries) > 1 and not entry.bullet and entry.language is None:
            del checks.manual[manual:]
    mutants = _section(blocks, "mutants", "mutant")
    checks.add_mutants(entry for entry in mutants if entry.bullet or len(mutants) == 1)
    return checks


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


def _dialect_of_headings(document: Document, drafts: Sequence[Draft], outside: Sequence[Block]) -> str:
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


def _dialect_of_list(document: Document, entries: Sequence[Entry]) -> str:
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
