"""Blanks that the author meant to fill in. A plan that only talks about such blanks has none."""

import re
from collections.abc import Iterator

from orchestrator.patterns import pattern
from orchestrator.plan.inline import split_spans
from orchestrator.plan.lint.problem import Problem
from orchestrator.plan.lint.subject import Subject

_BLANK = pattern(
    r"""\b(?:TB[DC]|TXXX)\b(?!-) | \[NEEDS\ CLARIFICATION | (?<!\S)\?{3,}+(?!\S) | 待定(?!义) | 待补充
    | \b(?:TODO|FIXME)\b (?=\s?[:：\])>]|[\s*_.]*+$) | ^[*_]*+(?:TODO|FIXME)\b(?![-.])
    | (?i: \bto\ be\ (?:determined|decided)\b(?!\ (?:by|at|from)\b) | \bfill\ (?:this\ in|in\ (?:later|details))\b
         | \bimplement\ later\b | \blorem\ ipsum\b | ^tbd\b | :\ tbd\b | \[(?:feature|project)\ name\] )""",
    re.VERBOSE,
)
_ABOUT_BLANKS = pattern(
    r"(?i)\b(?:no|without|zero|any|remove[sd]?|replace[sd]?|resolve[sd]?|leave)\b"
    r"\W++(?:\w++\W++){0,3}(?:TBD|TODO|FIXME|NEEDS)"
    r"|placeholders?\b\W*+(?:scan|check|\(|such|like)|(?:TBD|TODO)\W{1,4}(?:or )?(?:TBD|TODO|FIXME)|占位|无 ?TBD"
)
_QUOTED = pattern(r"\"[^\"]{0,80}+\"|“[^“”]{0,80}+”|「[^「」]{0,80}+」")


def placeholders(subject: Subject) -> Iterator[Problem]:
    for block, task in subject.blocks():
        if block.language is not None or block.ticked or (task and task.done):
            continue
        prose = _QUOTED.sub("…", "…".join(split_spans(block.text)[::2]))
        if (blank := _BLANK.search(prose)) and not _ABOUT_BLANKS.search(prose):
            message = f"{f'task {task.id}' if task else 'the plan'} has the placeholder {blank[0].strip('*_[]: ')!r}"
            yield Problem(
                "placeholder",
                block.line,
                message,
                "Say what is meant, or an agent will guess.",
                task.id if task else None,
            )
