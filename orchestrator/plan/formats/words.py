"""What a heading's words say of the list below it. The patterns are for a `name_of`."""

import re
from functools import lru_cache, partial
from typing import Literal

from orchestrator.plan.ids import GROUP_WORD
from orchestrator.plan.markdown import Block
from orchestrator.text import pattern

Role = Literal["steps", "order", "work", "aside", "unknown"]
"""`steps` says that a list is the tasks, and `work` only that it may be. An `order` schedules what others describe."""

_words = partial(pattern, flags=re.VERBOSE)

_DECORATION = pattern(
    r"^[\W_]*+(?:(?:\d++(?:\.\d++)*+|[IVX]{1,4}|[A-H])[.):]?\s++|[I-N]\.\s|[一二三四五六七八九十]、)?[\W_]*+"
    r"|\s?[(（][^()（）]*+[)）]|[\W_]++$"
)

_PATH = pattern(r"(?<![\w./-])[\w/-]++\.\w[\w.]*+")

STEP_WORDS = ("step", "paso", "passo", "schritt", "krok", "шаг", "langkah", "bước", "步骤", "步驟", "ステップ")
PHASE_WORD = rf"(?:{GROUP_WORD}|faza|фаза|etapa|sprint|slice|batch|session|week|semana|semaine|woche|day)"

_STEPS = _words(
    r"""(?:[\w/-]++\ ){0,3}(?:steps|tasks|phases|stages|milestones|changes|to-?dos?|work\ items|fixes|commits|actions)
        (?:\ (?:required|needed|by\ \w++|to\ \w++|in\ order))?
    | (?:\w++\ )?(?:(?:implementation|execution|action|work|migration|refactor(?:ing)?|development|build|fix|phased)
        \ (?:plan|roadmap|phases)|(?:task|work|phase|step)\ (?:list|breakdown))
    | (?:the\ |detailed\ )?plan(?:\ of\ work)? | step.by.step.* | implementation | stories | (?:\w++\ ){0,2}roadmap
    | (?:\w++\ (?:d[aeo]s?\ )?)?(?:étapes|tâches|changements|modifications|pass?os|tareas|tarefas|cambios|mudanças
        |alterações|fases|etapas|schritte|aufgaben|änderungen|modifiche|kroki|langkah|perubahan|adımlar|bước
        |шаги|кроки|этапы|задачи|изменения)\b.{0,30}
    | (?:plano?|piano|план)\ (?:d[ei']\ ?)?(?:impl|a[cç]|tra|exec|ejec|реал|работ|действ)\w++ | umsetzung(?:splan)?
    | \w*phasen
    | .{0,6}(?:步骤|任务|任務.{0,2}|步驟|計画|计划|路线图|改动清单|手順|ステップ|タスク|変更内容|단계|계획|변경\ ?사항)
    | 해야\ 할\ 것 | 할\ 일"""
)
_ORDER = _words(
    r"""\b(?:order(?:ing)?|sequenc(?:e|ing)|ordre|orden|ordem|ordine|reihenfolge|порядок|urutan)\b(?!\ diagram)
    | ^(?:implementation|next)\ priorit | ^phased\ delivery | ^migration\ strategy$ | 顺序 | 順序 | 순서 | 우선순위"""
)
_WORK = _words(
    r"""impl[eé]ment | approach | solu[ct]i[oó]n | strategy | \bplan\b | \bfix\b | files?\ to | ^execution$ | реализ
    | 实现 | 实施 | 実装 | 変更 | 修正 | 修改 | 改动 | 구현"""
)
_OCCASIONS = "(?:deployment|release|launch|merge|commit|security|integration)"
OPENING = _words(
    r"""\b(?:[ck]ontext[eo]?|background|overview|summary|introduction|motivation|goals?|objectives?|résumé|resum(?:en|o)
    | objectifs?|objetivos?|überblick|контекст|цел[ьи])\b
    | 背景 | 概要 | 概述 | 目标 | 目的 | 개요 | 배경 | 목표 | 요약"""
)
"""How a document starts, and no list of work."""
_ASIDE = _words(
    rf"""\b(?:problems?|scope|current|existing
    | analysis|findings|discoveries|root\ causes?|decisions?|alternatives?|options|considerations|principles|risks?
    | questions|assumptions|constraints|requirements|prerequisites?|preconditions|dependencies|notes|references?
    | future|later|next\ steps$|follow-?ups?|not\ doing|rollback|rollout|benefits|metrics|timeline|edge\ cases
    | v[eé]rif\w++|validation|test(?:s|ing)?|criteria|acceptance|done|qa|usage|examples?|flows?|how\ it\ works
    | status|compatibility|deferred|appendix|contents|reproduce|architecture|behaviou?rs|to\ consider
    | (?:deploy(?:ment)?|repro(?:duction)?|manual|completed)\ steps$ | testen | won.?t\ (?:do|fix)
    | {_OCCASIONS}\ checklist|setup\ guide|pre-?work|preparation
    | nächste\ schritte|próximos\ pass?os|prochaines\ étapes|notas|ris(?:ques|cos|iko|iken)|riesgos|arquite[ct]+ura
    | риски|проверка|архитектура)\b
    | 复现 | 確認手順 | 再現 | 验证 | 风险 | 技术栈 | 现状 | 検証 | 現状 | リスク
    | 검증 | 리스크 | 현재 | 아키텍처 | 원칙"""
)
_THE_PLAN = _words(r"implementation\ (?:steps|plan).* | (?:\S++\ ){2,12}?implementation\ plan")
"""In `Usage metrics implementation plan`, the first words only name its subject."""

AREA = _words(
    r"(?:back-?end|front-?end|server|client|database|api|ui)(?:\ (?:changes|plan))? | files\ to\ .* | [前后]端.*"
)
ACTION = _words(r"(?:new|add|update|create|build|write|fix|implement|remove|extend|show)\ ")
FIX = _words(r"(?:the\ |proposed\ )?(?:fix|solution|changes?|implementation)")
SCOPE = _words(r"(?:in\ )?scope | included | deliverables")
KIND_OF_FILES = _words(r"(?:new|modified|changed|updated|deleted|removed|existing)(?:\ files?)?")
OF_SEVERAL = ("phases", "steps", "milestones", "roadmap", "implementation plan", "路线图")
TO_DO = pattern(r"(?i)\W*+to-?dos?(?:\.\w++)?\W*+|.*\bto-?do list\W*+")
"""For a file's name or its title. `Todo app` is none."""

VERIFICATION = _words(
    r"""(?:(?:automated|manual|final|post-\w++)\ )?(?:verif(?:y|ication)|validation)
        (?:\ (?:steps|plan|checklist|commands|(?:and|&|/)\ \w++))?
    | (?:test(?:ing)?|qa|review)\ (?:plan|checklist|(?:and|&|/)\ v\w++) | manual\ (?:test|qa|check).{0,20}
    | how\ to\ (?:test|verify) | vérifications? | verifica(?:ción|ção) | verifikasi | проверка | 검증.{0,4}
    | .{0,30}criteria | [验驗][证證收].{0,4} | 検証.{0,4}"""
)
BESIDE_THE_WORK = _words(
    r"open\ questions | dev\ notes | qa\ results | verification\ log | compatibility\ verification | 完了条件"
    r"| before\ (?:merg|releas|shipp)\w++"
)
TESTS = _words(r"(?:\w++\ )?tests(?:\ to\ .*)?")
"""An aside that may well ask for work."""
NOT_TO_DO = _words(r"done | completed? | won.?t\ (?:do|fix) | notes | references | out\ of\ scope")
OUTCOME = pattern(r"(?i)(?:pass(?:es|ing)?|green|clean|works?|[a-z]{3}ed)\W*+$")
"""How a box ends that states a result, and asks for no work."""
AFTERWARDS = _words(rf"(?:pre-|post-)?{_OCCASIONS}\ checklist")
SUMS_UP = _words(r"checklist|criteria|\bgates?\b|\bsuccess$| ^deliverables$|чек-?лист|清单|チェックリスト|체크리스트")
"""Beside steps, such a heading's boxes only look back over them."""
TRACKS = _words(
    r"""(?:\w++\ ){0,2}(?:tasks?|subtasks|to-?dos?|progress)(?:\ list|\ track\w++|\ /\ subtasks)?
    | (?:(?:implementation|task|execution|progress|work)\ )?checklist | implementation\ status(?::.*)?"""
)
STATUS = _words(r"(?:\w++\ )?(?:status|progress)")
PROGRESS = _words(r"(?:\w++\ ){0,2}(?:progress(?:\ track\w++)?|tracker)")

NO_WORK = pattern(
    r"""\W*+(?: (?:out\ of\ scope|(?:explicit\ )?non-?goals|not\ (?:doing|in\ scope)|deferred\ to
        |no\ changes?\ (?:needed|to|required)).* | no\ (?:\w++\ ){1,2}changes(?:\ needed|\ required)?
    | .{0,40}\ (?:unchanged|wireframes?|mock-?ups?) | .*\((?:future|out\ of\ scope|no\ changes?)\)|deferred(?:\ \(.*)?
    | (?:context|background|overview|summary|problem|goals?|risks?|notes|open\ questions|future\ \w++)\W*+ )""",
    re.IGNORECASE | re.VERBOSE,
)
"""For the title of a step."""


def name_of(block: Block) -> str:
    """A heading or a label in lower case, without its number and its decoration."""
    return _bare((block.label if block.label and not block.value else block.text)[:120])


def role_of(heading: Block) -> Role:
    return _role(name_of(heading))


@lru_cache(maxsize=1024)
def _bare(text: str) -> str:
    return _DECORATION.sub("", text).lower()


@lru_cache(maxsize=1024)
def _role(name: str) -> Role:
    if _THE_PLAN.fullmatch(name):
        return "steps"
    words = _PATH.sub("", name)
    if OPENING.search(words) or _ASIDE.search(words):
        return "unknown" if name.startswith("implementation") and "notes" not in name else "aside"
    if name.startswith("no ") or name.endswith(("breaking changes", "design changes")):
        return "unknown"
    if _STEPS.fullmatch(name) or _STEPS.fullmatch(re.split(r":| [—–-] ", name)[0]):
        return "steps"
    return "order" if _ORDER.search(name) else "work" if _WORK.search(name) else "unknown"
