"""What a heading's words say of the list below it."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from orchestrator.plan.checks import Checks
from orchestrator.plan.markdown import Block
from orchestrator.plan.model import Draft
from orchestrator.text import pattern

Role = Literal["steps", "work", "aside", "unknown"]

_NUMBER = pattern(
    r"^[\W_]*+(?:(?:\d++(?:\.\d++)*+|[IVX]{1,4}|[A-H])[.):]?\s++|[一二三四五六七八九十]、)?[\W_]*+|\s?\([^()]*+\)|[\W_]++$"
)
_STEPS = pattern(
    r"""(?:[\w/-]++\ ){0,3}(?:steps|tasks|phases|stages|milestones|changes|to-?dos?|work\ items|fixes|commits)
        (?:\ (?:required|needed|by\ \w++|to\ \w++|in\ order))?
    | (?:\w++\ )?(?:(?:implementation|execution|action|work|migration|refactor(?:ing)?|development|build|fix|phased)
        \ (?:plan|roadmap|phases)|(?:task|work|phase|step)\ (?:list|breakdown))
    | (?:the\ |detailed\ )?plan(?:\ of\ work)? | step.by.step.* | implementation | stories | (?:\w++\ ){0,2}roadmap
    | .{0,6}(?:步骤|任务|任務.{0,2}|步驟|計画|计划|路线图|改动清单|手順|단계)
    | pasos.* | étapes.* | schritte | (?:шаги|кроки|kroki|этапы).*""",
    re.VERBOSE,
)
_WORK = pattern(
    r"implement|approach|solution|strategy|\border\b|sequence|\bplan\b|\bfix\b|files? to"
    r"|实现|实施|実装|変更|修正|修改|改动|执行顺序"
)
_OCCASIONS = "(?:deployment|release|launch|merge|commit|security|integration)"
AFTERWARDS = pattern(rf"(?:pre-|post-)?{_OCCASIONS} checklist")
_ASIDE = pattern(
    rf"""\b(?:context|background|overview|summary|problems?|motivation|goals?|objectives?|scope|current|existing
    | analysis|findings|discoveries|root\ causes?|decisions?|alternatives?|options|considerations|principles|risks?
    | questions|assumptions|constraints|requirements|prerequisites?|preconditions|dependencies|notes|references
    | future|later|next\ steps$|follow-?ups?|not\ doing|rollback|rollout|benefits|metrics|timeline|edge\ cases
    | verif\w++|validation|test(?:s|ing)?|criteria|acceptance|done|qa|usage|examples?|flows?|how\ it\ works
    | status|compatibility|deferred|appendix|contents|introduction|reproduce|architecture
    | {_OCCASIONS}\ checklist|setup\ guide|pre-?work|preparation)\b
    | 背景 | 验证 | 风险 | 概要 | 概述 | 技术栈 | 検証""",
    re.VERBOSE,
)
_A_TITLE = pattern(r"(?:\S++ ){2,12}?implementation plan")
"""Such as `Usage metrics implementation plan`, whose first words only name its subject."""
VERIFICATION = pattern(
    r"""(?:(?:automated|manual|final|post-\w++)\ )?(?:verif(?:y|ication)|validation)
        (?:\ (?:steps|plan|checklist|commands|(?:and|&|/)\ \w++))?
    | (?:test(?:ing)?|qa|review)\ (?:plan|checklist|(?:and|&|/)\ v\w++) | manual\ (?:test|qa|check).{0,20}
    | how\ to\ (?:test|verify)
    | .{0,30}criteria | [验驗][证證收].{0,4} | 検証.{0,4}""",
    re.VERBOSE,
)


def name_of(block: Block) -> str:
    """A heading or a label in lower case, without its number and its decoration."""
    return _NUMBER.sub("", (block.label if block.label and not block.value else block.text)[:120]).lower()


def role_of(heading: Block) -> Role:
    name = name_of(heading)
    is_the_plan = name.startswith(("implementation steps", "implementation plan")) or _A_TITLE.fullmatch(name)
    if _ASIDE.search(name) and not is_the_plan:
        return "unknown" if name.startswith("implementation") and "notes" not in name else "aside"
    if name.startswith("no "):
        return "unknown"
    if _STEPS.fullmatch(name) or _STEPS.fullmatch(re.split(r":| [—–-] ", name)[0]):
        return "steps"
    return "work" if _WORK.search(name) else "unknown"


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
