"""Prose may say that tasks are finished, and mark none. Whoever is about to pay for them again should know."""

from collections.abc import Iterator, Sequence

from orchestrator.plan.headings import FINISHED
from orchestrator.plan.markdown import Document
from orchestrator.plan.model import Task
from orchestrator.text import pattern

_WORDS = ("done", "complete", "implemented", "shipped", "landed", "✅", "完", "완료")
_SAYS_FINISHED = pattern(
    rf"(?<!not )(?<!yet )(?<!be )(?<!when )(?<!once )\b{FINISHED}\b(?! (?i:when|if|means)\b)|✅|完了|已完成|완료"
)
_STATUS = pattern(r"(?i)[\W_]*+(?:\w++ )?(?:status|progress|state)\b[*_]*+\s*+(?::|$)")
_STEP = r"(?:(?i:phase|step|task|milestone|stage|wave)s? (\d[\w.]*+)|\b([A-Z]{1,2}-?\d[\w.]*+))(?<![.])"
_MENTIONS_A_STEP = pattern(_STEP)
_NAMES_A_STEP = pattern(rf"[\W\d_]{{0,12}}?{_STEP}")
_FINISHED_ROW = pattern(rf"\|[\s*]*+P?(\w*+(?:\.\d++)?).*\|[\s*]*+(?:✅|(?:\w++ )?{FINISHED}\b)")
_STARTS_FINISHED = pattern(rf"[\s>*_-]*+(?:✅|{FINISHED}\b[*_]*+(?:[,.!:]| \d| \(|$))")
_ENDS_FINISHED = pattern(r"(?:✅|\bDONE|\bCOMPLETED?)\W*+$")
_OWN_LINES = 5


def unread_status(document: Document, tasks: Sequence[Task]) -> tuple[str, ...]:
    """Only where no box of its own says whether a task is done."""
    if not (unmarked := [task for task in tasks if not (task.done or task.boxes)]):
        return ()
    line = next(_lines_that_say_so(document, tasks, unmarked), None)
    return (f"the status on line {line}, which marks no task done",) if line else ()


def _lines_that_say_so(document: Document, tasks: Sequence[Task], unmarked: Sequence[Task]) -> Iterator[int]:
    lines = document.lines
    if not _may_say_so("\n".join(lines)):
        return
    said = [number for number, line in enumerate(lines, 1) if _may_say_so(line) and _SAYS_FINISHED.search(line)]
    fenced, ids, starts = document.fenced_lines(), {task.id for task in unmarked}, {task.line for task in unmarked}
    is_untouched, own = not any(task.done for task in tasks), {task.line for task in tasks}
    for number in (each for each in said if each not in fenced):
        line, above = lines[number - 1], [each for each in lines[max(number - 3, 0) : number - 1] if each.strip()]
        owner = next((each for each in range(number, number - _OWN_LINES, -1) if each in own), None)
        named = _NAMES_A_STEP.match(line)
        row = _FINISHED_ROW.match(line)
        is_status = any(map(_STATUS.match, [line, *(each for each in above if each.startswith("#"))]))
        if (
            (is_status and (is_untouched or (not owner and _MENTIONS_A_STEP.search(line))))
            or (named and (named[1] or named[2]) in ids and number not in own)
            or (row and (number in starts or (row[1] in ids and number not in own)))
            or (owner in starts and (_STARTS_FINISHED.match(line) or (owner == number and _ENDS_FINISHED.search(line))))
        ):
            yield number


def _may_say_so(text: str) -> bool:
    """Far quicker than the pattern."""
    return any(map(text.lower().__contains__, _WORDS))
