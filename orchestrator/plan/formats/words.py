"""What a heading's words say of the list below it. The patterns are for a `name_of`."""

import re
from functools import lru_cache, partial
from typing import Literal

from orchestrator.plan.ids import GROUP_WORD
from orchestrator.plan.markdown import Block
from orchestrator.text import pattern

Role = Literal["steps", "order", "work", "area", "files", "scope", "design", "aside", "unknown"]
"""`steps` says that a list is the tasks, and `work` only that it may be. An `order` schedules what others describe.
An `area` is a part of the code, such as Backend. An `aside` is no work, such as Context or Risks."""

_words = partial(pattern, flags=re.VERBOSE)

_DECORATION = pattern(
    r"^[\W_]*+(?:(?:\d++(?:\.\d++)*+|[IVX]{1,4}|[A-H])[.):]?\s++|[I-N]\.\s|[一二三四五六七八九十]{1,2}[、.])?[\W_]*+"
    r"|\s?[(（{][^(){}（）]*+[)）}]|[\W_]++$"
)
_PATH = pattern(r"`[^`]*+`?|(?<![\w./-])[\w/-]++\.\w[\w.]*+")

STEP_WORD = r"(?:step|paso|passo|schritt|krok|adım|шаг|крок|langkah|bước|步骤|步驟|步|ステップ)"
PHASE_WORD = (
    rf"(?:{GROUP_WORD}|faz[ae]?|фаза|етап|etapa?|tahap|giai\ đoạn|المرحلة|vague|tramo"
    r"|sprint|slice|batch|session|round|tier|iteration|week|semana|semaine|woche|day)"
)
JOB_WORD = (
    r"(?:change|action|fix|commit|patch|pr|unit|item|task\ group|(?:work\ ?)?(?:stream|package)|wp|track|priority"
    r"|checkpoint|agent|görev|改动|修改|変更|우선순위)"
)
NO_JOB_WORD = _words(
    r"""option|opción|opção|approach|alternative|variant|example|scenario|case|test|risk|question|appendix|adr|decision
    |finding|pattern|flow|rule|principle|table|figure|version|level|rev(?:ision)?|attempt|hypothesis|[qv]
    |yaklaşım|方案|案"""
)
"""A series with such a word counts something other than work."""

_STEPS = _words(
    r"""(?:[\w/&-]++\ ){0,3}(?:steps|(?:sub)?tasks|phases|stages|milestones|changes|to-?dos?|fixes|commits|actions|edits
            |work\ (?:items|units|packages)|workstreams?|checkpoints|tickets|tiers|slices|waves|sprints|prs)
        (?:\ (?:required|needed|(?:by|per|to|in)\ \w++))?
    | (?:\w++\ ){0,2}(?:(?:implementation|execution|action|work|migration|refactor(?:ing)?|development|build|fix|phased
            |delivery|change|commit|remediation)\ (?:plan|roadmap|phases|outline)
        |(?:task|work|phase|step|change|patch|to-?do|implementation)\ (?:index|list|breakdown|groups|tree|checklist))
    | (?:the\ |detailed\ |proposed\ )?(?:plan(?:\ of\ \w++)?|work|implementation) | stories
    | (?:\w++\ ){0,2}roadmap(?:\ de\ .*)? | (?:remaining|planned)\ work | action\ items | backlog
    | (?:what|\w++)\ to\ (?:do|build|implement|fix) | what.{1,3}s\ (?:left|remaining)
    | (?:\w++\ (?:d[aeo]s?\ )?)?(?:étapes|tâches|changements|modifications|pass?os|tareas|tarefas|cambios|mudanças
        |alterações|fas[ei]s?|etapas|schritte|aufgaben|änderungen|modifiche|kroki|langkah|perubahan|adımlar\w?|bước
        |шаги|кроки|этапы|задачи|изменения)\b.{0,30}
    | (?:plano?|piano|план)\ (?:d[ei'’]\ ?)?(?:impl|a[cç]|tra|ex[eé]c|ejec|реал|работ|действ)\w++ | umsetzung(?:splan)?
    | \w*phasen
    | .{0,6}(?:步骤|任务|任務|步驟|阶段|計画|计划|計劃|路线图|里程碑|改动|待办
            |手順|ステップ|フェーズ|マイルストーン|タスク|変更内容|作業|단계|계획|플랜|태스크|작업|변경\ ?사항)
        (?:清单|列表|分解|拆分|划分|内容|详情|分割|一覧|リスト|\ ?목록)?
    | 해야\ 할\ 것 | 할\ 일"""
)
_ORDER = _words(
    r"""(?:\b(?:order(?:ing)?|sequenc(?:e|ing))(?:\ of\ .*|\ for\ .*|\ summary|\ (?:and|&)\ .*)?$)
    | \b(?:ordre|orden|ordem|ordine|reihenfolge|порядок|urutan)\b
    | ^(?:implementation|next)\ (?:priorit|timeline) | ^priorities$ | ^phased\ delivery | ^migration\ (?:strategy|path)$
    | 顺序 | 順序 | 순서 | 우선순위"""
)
_WORK = _words(
    r"""impl[eé]ment | approach | solu[ct]i[oó]n | strategy | \bplan\b | \bfix\b | ^execution$ | \bchanges\b | реализ
    | ^recommend | \bto\ (?:build|add|create)$ | improvements
    | 实现 | 实施 | 実装 | 変更 | 修正 | 修改 | 修复 | 改动 | 方案 | 구현"""
)
_AREA = _words(
    r"""(?:back-?end|front-?end|server|client|database|api|ui)
        (?:\ (?:changes|plan|implementation|files|work|refactoring))?
    | [前后]端.*"""
)
_FILES = _words(
    r"(?:\w++\ )?files?\ (?:to|changed|modified|touched)\b.* | (?:new|modified|changed)\ files | file\ changes"
)
_SCOPE = _words(r"(?:in[ -]|fix\ )?scope | included | deliverables | 范围")
_DESIGN = _words(r"\b(?:design|architecture|components|features|details|specification)\b | 设计 | 設計")
_OCCASIONS = "(?:deployment|release|launch|merge|commit|security|integration)"
_ASIDE = _words(
    rf"""\b(?:[ck]ontext[eo]?|background|overview|summary|introduction|motivation|goals?|objectives?|purpose|rationale
    | problems?|scope|current|existing|today|analysis|findings|discoveries|root\ causes?|decisions?|alternatives?
    | options|considerations|principles|rules|defaults|conventions|invariants|guardrails|trade-?offs|risks?|questions
    | assumptions|constraints|requirements|prerequisites?|preconditions|dependencies|notes?|references?|resources
    | future|later|next\ steps$|follow-?ups?|not\ (?:doing|to|in)|does\ not|rollback|rollout|benefits|metrics|timeline
    | edge\ cases|estimates?|effort|impact|v[eé]rif\w++|validation|test(?:s|ing)?|criteria|acceptance|done|qa|usage
    | examples?|flows?|how\ it\ works|status|compatibility|deferred|appendix|contents|reproduce|behaviou?rs
    | to\ consider|troubleshooting|maintenance|glossary|lessons|results|outcomes?|conclusion|handoff|log|record|stack
    | (?:relevant|related|critical|key|affected)\ files|(?:file|project|directory)\ structure|^related$|^why|^review$
    | (?:deploy(?:ment)?|repro(?:duction)?|manual|completed)\ steps$|testen|won.?t\ (?:do|fix)|^completed?$
    | discontinued|abandoned|already|preflight|métricas|{_OCCASIONS}\ checklist|(?:pre|post)-\w++|setup\ guide
    | review\ focus|prework|preparation|breaking\ changes|^no\b
    | résumé|resum(?:en|o)|objectifs?|objetivos?|überblick|nächste\ schritte|próximos\ pass?os|prochaines\ étapes|notas
    | ris(?:ques|cos|iko|iken)|riesgos|crit[eèé]r\w++|decis\w++|flu[jx]o|alcance|escopo|refer[eê]ncias
    | контекст|цел[ьи]|риски|проверка|критерии)\b
    | 背景 | 概[要述览] | 目[标的標] | 复现 | 確認 | 再現 | [验驗][证證收] | 风险 | 技术栈 | 现状 | 决策
    | 注意 | 参考 | 附录 | 后续 | 不做 | 已完成 | 测试 | 原则 | 约束 | 分析 | 总结
    | 検証 | 現状 | リスク | テスト | 対象外 | 前提
    | 개요 | 배경 | 목표 | 요약 | 검증 | 리스크 | 현재 | 원칙 | 테스트 | 참고"""
)
_THE_PLAN = _words(r"implementation\ (?:steps|plan|order).* | (?:\S++\ ){2,12}?implementation\ plan | build\ order.*")
"""In `Usage metrics implementation plan`, the first words only name its subject."""

ACTION = _words(
    r"""(?:new|add|update|create|build|write|fix|implement|remove|extend|show|modify|replace|delete|rename|move|extract
    |refactor|wire|register|define|install|set\ ?up|configure|enable|disable|introduce|migrate|convert|split|merge|make
    |change|switch|expose|integrate|rewrite|drop|port|bump|upgrade|scaffold|generate|edit|apply|clean|document|handle
    |improve|simplify|harden|initiali[sz]e|adjust|consolidate|audit|investigate|teach|thread|pass|persist|render
    |cr[eé][ae]r|criar|añadir|agregar|adicionar|ajouter|impl[eé]ment[ae]r|a[ct]+ualizar|modifi(?:car|er)|configur[ae]r
    |созда\w++|добав\w++|обнов\w++|реализ\w++)\b
    | 新[增建] | 添加 | 创建 | 实现 | 修[改复正] | 更新 | 删除 | 重构 | 扩展 | 编写 | 配置 | 定义
    | .{0,60}(?:追加|作成|実装|更新|修正|削除|추가|구현|생성|수정)(?:する)?$"""
)
"""How a title starts that asks for work."""
CLOSES = _words(r"(?:final(?:ly)?|clean-?up)[:：].*")
"""A last step that has lost its number."""
STEP_BY_STEP = _words(r".*step.by.step.*")
KIND_OF_FILES = _words(r"(?:new|modified|changed|updated|deleted|removed|existing)(?:\ files?)?")
TO_DO = pattern(r"(?i)\W*+to-?dos?(?:\.\w++|\ [—–-]\ .*)?\W*+|.*\bto-?do list\W*+")
"""For a file's name or its title. `Todo app` is none."""

VERIFICATION = _words(
    r"""(?:(?:automated|manual|final|post-\w++)\ )?(?:verif(?:y|ication)|validation)
        (?:\ (?:steps|plan|checklist|commands|(?:and|&|/)\ \w++))?
    | (?:test(?:ing)?|qa|review)\ (?:plan|checklist|(?:and|&|/)\ v\w++) | manual\ (?:test|qa|check).{0,20}
    | how\ to\ (?:test|verify) | vérifications? | verifica(?:ción|ção) | verifikasi | проверка | 검증.{0,4}
    | .{0,30}criteria | [验驗][证證收].{0,4} | 検証.{0,4}"""
)
BESIDE_THE_WORK = _words(
    r"""open\ questions | dev\ notes | qa\ results | verification\ log | compatibility\ verification | 完了条件
    | before\ (?:merg|releas|shipp)\w++ | .{0,20}(?:done|complete)\ when | definition\ of\ done | acceptance.{0,20}
    | .{0,30}criteria.{0,20} | (?:\w++\ )?checkpoint | crit[eèé]r\w++\ d.* | after\ complet.*
    | rollback.{0,12} | dev\ agent\ record | (?:成功|完成)标准 | 완료\ (?:조건|기준)"""
)
TESTS = _words(r"(?:\w++\ )?tests(?:\ to\ .*)? | test\ coverage")
"""An aside that may well ask for work."""
NOT_TO_DO = _words(r"done | completed? | won.?t\ (?:do|fix) | notes | references | out\ of\ scope")
OUTCOME = pattern(
    r"(?i)(?:pass(?:es|ing)?|green|clean|works?|[a-z]{3}ed|correctly|successfully|正常\w{0,2}|通过)\W*+$"
    r"|^(?:all|no|every)\b|^(?:\S++ ){1,5}?(?:is|are|can|has|have|returns|shows|works|exists|passes|still)\b"
)
"""For a box that states a result, and asks for no work."""
SUMS_UP = _words(r"checklist|criteria|\bgates?\b|\bsuccess$| ^deliverables$|чек-?лист|清单|チェックリスト|체크리스트")
"""Beside steps, such a heading's boxes only look back over them."""
TRACKS = _words(
    r"""(?:\w++\ ){0,2}(?:tasks?|subtasks|to-?dos?|progress)(?:\ list|\ track\w++|\ /\ subtasks)?
    | (?:implementation|task|execution|progress|work)\ checklist | tracker | implementation\ status(?::.*)?"""
)
PROGRESS = _words(r"(?:\w++\ ){0,2}(?:progress(?:\ track\w++)?|tracker)")

NO_WORK = pattern(
    r"""\W*+(?: (?:out\ of\ scope|(?:explicit\ )?non-?goals|not\ (?:doing|in\ scope)|deferred\ to
        |no\ changes?\ (?:needed|to|required)|no\ new\b).* | no\ (?:\w++\ ){1,2}changes(?:\ needed|\ required)?
    | .{0,40}\ (?:unchanged|wireframes?|mock-?ups?) | deferred(?:\ \(.*)? | tbd\b.*
    | .{0,80}\ [—–-]\ no\ changes?(?:\ needed|\ required)?(?:\ \(.*|\W*+)
    | .*\((?:future|out\ of\ scope|no\ changes?(?:\ needed|\ required)?)\)
    | (?:context|background|overview|summary|problem|goals?|risks?|notes|open\ questions|future\ \w++
        |timeline|implementation\ order|(?:effort\ )?estimates?|file\ list|references|appendix|conclusion
        |how\ to\ use|usage|(?:acceptance|success)\ criteria|risks?\ (?:and|&)\ \w++|risk\ (?:assessment|analysis))
      \W*+ )""",
    re.IGNORECASE | re.VERBOSE,
)
"""For the title of a step."""


def name_of(block: Block) -> str:
    """A heading or a label in lower case, without its number and its decoration."""
    return bare(block.label if block.label and not block.value else block.text)


def bare(title: str) -> str:
    return _bare(title[:120])


@lru_cache(maxsize=1024)
def _bare(title: str) -> str:
    return _DECORATION.sub("", title).lower()


@lru_cache(maxsize=1024)
def role_of(name: str) -> Role:
    """In `Tasks — after the review`, the words before the dash count first."""
    first = re.split(r"[:：]| [—–-] ", name)[0]
    if _THE_PLAN.fullmatch(name):
        return "order" if "order" in name else "steps"
    whole: dict[Role, re.Pattern[str]] = {"area": _AREA, "files": _FILES, "scope": _SCOPE}
    if role := next((role for role, words in whole.items() if words.fullmatch(name)), None):
        return role
    if (_STEPS.fullmatch(first) or STEP_BY_STEP.fullmatch(first)) and not _ASIDE.search(first):
        return "steps"
    if _ASIDE.search(_PATH.sub("", name)):
        return "work" if re.match("implementation (?!notes|rules|defaults|principles|constraints)", name) else "aside"
    anywhere: dict[Role, re.Pattern[str]] = {"order": _ORDER, "work": _WORK, "design": _DESIGN}
    return next((role for role, words in anywhere.items() if words.search(name)), "unknown")
