"""GSD's `*-PLAN.md`: `<task>` elements, which are not well-formed XML. It has no mark for a task that is done."""

import re
from html import unescape
from itertools import pairwise
from textwrap import dedent

from orchestrator.plan.checks import Checks, read_verification
from orchestrator.plan.files import is_outside
from orchestrator.plan.ids import UsedIds, task_title
from orchestrator.plan.markdown import Block, Document, read_document
from orchestrator.plan.model import ByPerson, Draft, FoundTasks, Task

_OPENS = r"\s*+<{}(\s[^<>]*+)?>(.*)"
_OWN_CHECKOUT = re.compile(r"""(?m)^(\W*+)cd ["']?(?:/|~|[A-Z]:)[^&\n]*+&& *+""")
"""Its author's checkout, which here is the worktree."""


def read(data: bytes, document: Document, name: str) -> FoundTasks | None:
    lines = document.lines
    # A plan of the type `tdd` has one feature in place of tasks.
    tag = "feature" if b"</task>" not in data and re.search(r"(?m)^type: *+tdd\b", document.front) else "task"
    opens = re.compile(_OPENS.format(tag))
    opened = {number: match for number, line in enumerate(lines, 1) if (match := opens.match(line))}
    if opened.keys() <= document.fenced_lines():
        return None
    drafts: list[Draft] = []
    ids, rest = UsedIds(), ""
    for line, following in pairwise([*opened, len(lines) + 1]):
        inside, _, rest = "\n".join([opened[line][2], *lines[line : following - 1]]).partition(f"</{tag}>")
        task = _task(inside, opened[line][1] or "", line, str(len(drafts) + 1), ids)
        drafts.append(Draft(task, None))
    above = "\n".join(lines[document.front.count("\n") + 3 if document.front else 0 : min(opened) - 1])
    objective = _element(above, "objective")
    return FoundTasks(
        "gsd",
        drafts,
        [],
        f"its <{tag}> elements",
        left_out=tuple(f"its {each}" for each in ("<verification>", "<success_criteria>") if each in rest),
        context=_element(above, "context"),
        title=objective.partition("\n")[0].partition(". ")[0].rstrip(".")[:120],
        goal=objective,
    )


def _task(inside: str, attributes: str, line: int, number: str, ids: UsedIds) -> Task:
    title = _element(inside, "name") or _element(inside, "title")
    title = title or next(filter(None, (_element(inside, tag) for tag in ("what-built", "decision", "action"))), "")
    id, title, _ = task_title(title := title.partition("\n")[0]) or (number, title, False)
    id = ids.unique(id)
    files = [re.sub(r" \(.*", "", each).strip(" -*`") for each in re.split(r"[,\n]", _element(inside, "files"))]
    files = [path for path in files if " " not in path and ("." in path or "/" in path)]
    by_person: ByPerson = "" if "checkpoint" not in attributes else "confirm" if "verify" in attributes else "do"
    checks = Checks() if by_person else _checks(_element(inside, "verify"))
    return Task(
        id,
        title or f"Task {id}",
        line,
        dedent(inside).strip(),
        files=tuple(files),
        changes=() if by_person else tuple(path for path in files if not is_outside(path)),
        checks=tuple(dict.fromkeys(checks.commands)),
        manual=tuple(checks.manual),
        by_person=by_person,
    )


def _checks(verify: str) -> Checks:
    scripts = [_OWN_CHECKOUT.sub(r"\1", _element(part, "automated")) for part in verify.split("</automated>")]
    blocks = [Block(0, script, language="sh") for script in scripts if script]
    if not blocks:
        # Each line is a step of its own, and not the rest of a paragraph.
        lines = _OWN_CHECKOUT.sub(r"\1", verify).split("\n")
        blocks = read_document(("\n" if "```" in verify else "\n\n").join(map(str.strip, lines)).encode(), "").blocks
    checks = read_verification(blocks)
    checks.manual += filter(None, (" ".join(_element(verify, tag).split()) for tag in ("manual", "human-check")))
    return checks


def _element(text: str, tag: str) -> str:
    content = dedent(text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]).strip()
    return re.sub(r"&(?:amp|lt|gt|quot|apos);", lambda entity: unescape(entity[0]), content)
