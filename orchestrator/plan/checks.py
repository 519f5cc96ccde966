"""The checks and mutants that a plan names, and the checks that it implies by saying what to run and expect.

Most lines of that second kind are not fit to be checks: they expect a failure, or only look at something.
In doubt a command is left out, because a wrong check fails correct work.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from functools import partial

from msgspec import Struct

from orchestrator.plan.files import is_outside
from orchestrator.plan.markdown import Block, split_spans
from orchestrator.plan.model import Mutant
from orchestrator.plan.shell import (
    LANGUAGES,
    could_be_command,
    hides_failure,
    is_command,
    needs_a_person,
    proves_something,
    publishes,
    split_script,
)
from orchestrator.text import pattern

_JOINER = pattern(r"(?:[\s,;.+&*_]|and\b|then\b)*+")
_INTRODUCTION = pattern(r"(?:[:：]|\b[Rr]un|\s[-—–])[\s*_]*+$")
_COMMENT = pattern(r"\s*+[(#—–-]")
_DOCUMENT = pattern(r"\S+\.(?:md|txt|json|ya?ml|toml|conf|ini|log|html|pdf)")

_MARKUP = str.maketrans("", "", "*`[]")
_SENTENCE_END = pattern(r"\.\s|。|[;,(—]\s?if\b", re.IGNORECASE)
_SUCCESS = r"""(?:pass(?:es|ed|ing)?|green|ok|clean(?:ly)?|succe(?:ss|ssful|ssfully|eds?)|compiles|builds
    |exits?\ (?:with\ )?(?:code\ |status\ )?0)\b | 通过 | 成功 | [✅✓✔]"""
_FAILURE = r"""(?:fail(?:s|ed|ing|ures?)?|red|\w{0,30}errors?(?!\ (?:handling|cases?|paths?))
    |non-?zero|panics?|exits?\ (?:with\ )?(?:code\ |status\ )?[1-9]\d*)\b | 失败 | 报错 | ❌"""
_LEAD = r"(?:(?:all|the|both|tests?|it|should|must|will|to|still|now|build|compile|compilation|\d+)\s){0,4}"
_wording = partial(pattern, flags=re.IGNORECASE | re.VERBOSE)
_NO_TROUBLE = _wording(
    r"""\b(?:no|0|zero|without)\ (?:\w++\ ){0,2}?(?:fail|error|warning|issue|regression|finding|problem)\w*+
    (?:\ or\ \w+)? | \b(?:fail\w*|errors?):?\ 0\b | 无(?:错误|报错|失败)"""
)
_STARTS_WELL = _wording(rf"{_LEAD}(?:{_SUCCESS})")
_STARTS_BADLY = _wording(rf"{_LEAD}(?:{_FAILURE})")
_MENTIONS_SUCCESS = _wording(rf"(?<![a-z])(?:{_SUCCESS})")
_MENTIONS_FAILURE = _wording(rf"(?<![a-z])(?:{_FAILURE}) | \bnot\b | n't | 不")
_RESERVATION = _wording(
    r"""\b(?:except|apart\ from|pre-?existing|ctrl|listening|localhost|(?:server|app)\ (?:starts|runs))\b
    | \b(?:but|still|others?|rest|remaining|only)\b.{0,40}\bfail
    | \b(?:\d+|one|two|three|second|third|last|new)\ (?:\w+\ )?fail | \bor\ fail"""
)
_SILENT = _wording(r"\b(?:no\ (?:output|match|hit|result)|(?:prints|returns|finds)\ nothing|empty) | 无输出")

_RUN_LABEL = pattern(r"(?:then |re-?)?run(?: again| it| (?:the )?tests?)?(?: \(.*)?|运行|执行|実行")
_EXPECTED_LABEL = pattern(r"expect(?:ed)?(?: (?:output|result|outcome))?(?: \(.*)?|(?:预期|期望|期待).{0,2}")
_SAYS_RUN = pattern(r"\b(?:re-?)?run\b|\bverify\b|运行|执行", re.IGNORECASE)
_SAME_LINE = pattern(
    r"→|⇒|[-=]>|\bexpect(?:ed)?\b|预期|期望|(?=\b(?:must|should) (?:all |still |now )?(?:pass|fail|succeed))",
    re.IGNORECASE,
)
_RUN_JOINER = pattern(r"(?:[\s,;+&]|and\b|then\b)*+")
_QUALIFIED = pattern(r"\s*+\(?(?:in|from|inside|under|on|with|against)\b")
_TEST_LABELS = ("test", "tests", "verify", "verification", "validation")
_RED = pattern(r"\b(?:red\b(?!\W{1,4}green)|fail)", re.IGNORECASE)
_BY_EYE = pattern(r"\b(?:manual(?:ly)?|by hand|visual(?:ly)?|browser|click|tap|simulator|on a device)\b", re.IGNORECASE)
_PACKAGE_GROUP = pattern(r" --(?:extra|group|with) \S++")
_STANDS_ALONE = pattern(r"test|lint|check|build|\btsc\b|\bvet\b|clippy|mypy|\b(?:ba)?sh -n ")
_SAYS_IT_PASSES = pattern(
    r"(?<! ) (?:[—–-] )?(?:all |still )?(?:pass(?:es)?|succeeds|compiles|exits|shows|returns)\b.*"
)

_BEFORE_CHECK = pattern(r"(?i)\b(?:(?:caught|killed) by|check)\W*$")
_BEFORE_FILE = pattern(r"(?i)\bin\W*$")
_REMOVAL = pattern(r"(?i)\b(?:nothing|remove|removed|delete|deleted|drop)\b")


class _Outcome(Enum):
    PASS = "pass"
    FAIL = "fail"
    SILENT = "silent"
    """No output. That is success for a compiler, but exit 1 for a search."""
    UNCLEAR = "unclear"


class Checks(Struct):
    """What proves one task, or a whole plan, gathered as it is read."""

    commands: list[str] = []
    falsifiers: list[str] = []
    manual: list[str] = []
    mutants: list[Mutant] = []

    def add(self, entries: Iterable[Block], *, falsifier: bool = False) -> None:
        for entry in entries:
            commands = _commands(entry, falsifier)
            for command in commands:
                if publishes(command):
                    self.manual.append(f"`{command}`")
                else:
                    self.commands.append(command)
                    if falsifier:
                        self.falsifiers.append(command)
            if not commands and entry.language is None and not entry.text.rstrip("*").endswith(":"):
                self.manual.append(entry.text)

    def add_mutants(self, entries: Iterable[Block]) -> None:
        """One that is in words alone is left to a person."""
        for text in (entry.text for entry in entries if entry.language is None):
            if mutant := _mutant(text):
                self.mutants.append(mutant)
            else:
                self.manual.append(f"Try the mutant: {text}")

    def add_runs(self, blocks: Sequence[Block]) -> tuple[str, ...]:
        """Adds each command whose last expected outcome in `blocks` is success. Gives the falsifiers that are new."""
        if not [block for block in blocks if block.label or "`" in block.text]:
            return ()
        stated = len(self.falsifiers)
        history: dict[str, list[_Outcome]] = {}
        for commands, outcome in _expectations(blocks, self.manual):
            for command in commands:
                # One failure among several commands does not say which of them fails.
                unsure = outcome is _Outcome.FAIL and len(commands) > 1
                history.setdefault(command, []).append(_Outcome.UNCLEAR if unsure else outcome)
        for command, outcomes in history.items():
            if outcomes[-1] not in (_Outcome.PASS, _Outcome.SILENT) or publishes(command):
                continue
            if not proves_something(command) or (outcomes[-1] is _Outcome.SILENT and "grep" in command):
                continue
            if needs_a_person(command):
                self.manual.append(f"Run `{command}`")
                continue
            self.commands.append(command)
            if _Outcome.FAIL in outcomes and not hides_failure(command):
                self.falsifiers.append(command)
        return tuple(each for each in self.falsifiers[stated:] if each not in self.falsifiers[:stated])


def tests_named(title: str, blocks: Sequence[Block]) -> list[str]:
    """The commands that `Test:` lines start with, unless the task is there to make them fail."""
    found = []
    for block in blocks:
        if block.label in _TEST_LABELS and block.value.startswith("`") and len(parts := split_spans(block.value)) > 1:
            command, remark = parts[1], " ".join(parts[2::2])
            is_fit = is_command(command) and proves_something(command) and not needs_a_person(command)
            if is_fit and not (publishes(command) or _QUALIFIED.match(remark) or _RED.search(f"{title} {remark}")):
                found.append(command)
    return found


def read_verification(blocks: Iterable[Block]) -> Checks:
    """What a passage on how to verify the work can be held to. Its other lines are only read by the agent."""
    checks = Checks()
    for block in blocks:
        commands = _fenced(block, announced=True) if block.language is not None else _to_verify(block)
        if any(needs_a_person(_PACKAGE_GROUP.sub("", command)) for command in commands):
            checks.manual.append(block.text if block.language is None else f"Run `{'; '.join(commands)}`")
        elif fit := [command for command in commands if proves_something(command) and not publishes(command)]:
            checks.commands += fit if len(fit) == len(commands) or block.language is None else _known_suites(fit)
        elif block.bullet and _BY_EYE.search(block.text):
            checks.manual.append(block.text)
    return checks


def _known_suites(commands: list[str]) -> list[str]:
    return [command for command in commands if _STANDS_ALONE.search(command)]


def _to_verify(block: Block) -> list[str]:
    """The commands that a line starts with, or introduces, unless it expects anything but success."""
    parts = split_spans(block.text)
    if block.level or len(parts) == 1:
        command = _SAYS_IT_PASSES.sub("", block.text)
        return [command] if not block.level and is_command(command) and _STANDS_ALONE.search(command) else []
    end = next((n for n in range(2, len(parts), 2) if not _RUN_JOINER.fullmatch(parts[n])), len(parts) - 1)
    remark = _NO_TROUBLE.sub("ok", " ".join(parts[end::2]))
    is_introduced = _JOINER.fullmatch(parts[0]) or _INTRODUCTION.search(parts[0])
    is_doubtful = _QUALIFIED.match(remark) or _MENTIONS_FAILURE.search(f"{parts[0]} {remark}") or _SILENT.search(remark)
    return parts[1:end:2] if is_introduced and not is_doubtful and all(map(is_command, parts[1:end:2])) else []


def _commands(entry: Block, falsifier: bool) -> list[str]:
    if entry.language is not None:
        return split_script(entry.text) if entry.language in LANGUAGES else []
    parts = split_spans(entry.text)
    if len(parts) == 1:
        return parts if is_command(entry.text) else []
    if len(parts) == 3 and not (parts[0] or parts[2]):
        return [parts[1]] if parts[1] and not _is_foreign_file(parts[1]) else []
    prose, spans = parts[::2], parts[1::2]
    if all(map(_JOINER.fullmatch, prose)):
        return [span for span in spans if span and not _is_foreign_file(span)]
    if not (_JOINER.fullmatch(prose[0]) or _INTRODUCTION.search(prose[0])):
        return []

    count = next((n for n in range(1, len(spans)) if not _JOINER.fullmatch(prose[n])), len(spans))
    remark = prose[count].lstrip(" →=>")
    outcome = _read_outcome(remark)
    if not falsifier and outcome in (_Outcome.FAIL, _Outcome.SILENT) and not _COMMENT.match(remark):
        return []
    is_marked = not prose[0] and (_COMMENT.match(remark) or outcome is not _Outcome.UNCLEAR)
    return spans[:count] if is_marked or is_command(spans[0]) else []


def _is_foreign_file(span: str) -> bool:
    return "." in span and " " not in span and is_outside(span) and bool(_DOCUMENT.fullmatch(span))


def _expectations(blocks: Sequence[Block], manual: list[str]) -> Iterator[tuple[list[str], _Outcome]]:
    waiting: list[str] = []
    announced = False
    for block, below in zip(blocks, [*blocks[1:], None], strict=False):
        if block.language is not None:
            waiting = _fenced(block, announced)
            announced = False
        elif block.label and _EXPECTED_LABEL.fullmatch(block.label):
            yield waiting, _read_outcome(block.value or (below.text if below else ""))
            waiting, announced = [], False
        elif (announced := bool(block.label and _RUN_LABEL.fullmatch(block.label))) or "`" in block.text:
            commands, outcomes = _inline(block, announced)
            if announced and not commands and block.value and not (below and below.language is not None):
                manual.append(block.text)
            # Only the last outcome and an earlier failure matter.
            if _Outcome.FAIL in outcomes[:-1]:
                yield commands, _Outcome.FAIL
            yield from ((commands, outcome) for outcome in outcomes[-1:])
            if commands or announced or _starts_step(block):
                waiting = [] if outcomes else commands
        elif _starts_step(block):
            waiting = []


def _starts_step(block: Block) -> bool:
    return block.box is not None or block.level > 0 or block.label.startswith("step")


def _fenced(block: Block, announced: bool) -> list[str]:
    if block.language not in LANGUAGES or block.text.startswith("#!"):
        return []
    commands = split_script(block.text)
    fits = could_be_command if announced or block.language else is_command
    return commands if all(map(fits, commands)) else []


def _inline(block: Block, announced: bool) -> tuple[list[str], list[_Outcome]]:
    """The commands on a line, and the outcomes that the same line gives them."""
    parts = split_spans(block.value if announced else block.text)
    if len(parts) == 1:
        command, *expected = _SAME_LINE.split(parts[0])
        commands = [command.strip()] if announced and is_command(command.strip()) else []
        return commands, list(map(_read_outcome, expected))
    if not (announced or _SAYS_RUN.search(parts[0]) or not parts[0]):
        return [], []

    end = next((n for n in range(2, len(parts), 2) if not _RUN_JOINER.fullmatch(parts[n])), len(parts) - 1)
    fits = could_be_command if announced or parts[0].lower().endswith("run ") else is_command
    # "`make` in the web folder" is not the whole command.
    if _QUALIFIED.match(parts[end]) or not all(map(fits, parts[1:end:2])):
        return [], []
    _, *expected = _SAME_LINE.split("`".join(parts[end:]))
    return parts[1:end:2], list(map(_read_outcome, expected))


def _read_outcome(words: str) -> _Outcome:
    sentence = _SENTENCE_END.split(words[:400].translate(_MARKUP).strip(" _:-—–"), maxsplit=1)[0]
    sentence = _NO_TROUBLE.sub("ok", sentence)
    if _STARTS_BADLY.match(sentence):
        return _Outcome.FAIL
    if _RESERVATION.search(sentence):
        return _Outcome.UNCLEAR
    if _STARTS_WELL.match(sentence):
        return _Outcome.PASS
    if _MENTIONS_FAILURE.search(sentence):
        return _Outcome.UNCLEAR
    if _SILENT.search(sentence):
        return _Outcome.SILENT
    return _Outcome.PASS if _MENTIONS_SUCCESS.search(sentence) else _Outcome.UNCLEAR


def _mutant(text: str) -> Mutant | None:
    parts = split_spans(text)
    spans = list(zip(parts[::2], parts[1::2], strict=False))
    check = spans.pop()[1] if len(spans) == 4 or (spans and _BEFORE_CHECK.search(spans[-1][0])) else ""
    is_removal = len(spans) == 2 and any(map(_REMOVAL.search, parts[::2]))
    if len(spans) != 3 and not is_removal:
        return None
    _, place = spans.pop(next((n for n, (prose, _) in enumerate(spans) if _BEFORE_FILE.search(prose)), 0))
    file, _, line = place.partition(":")
    if is_outside(file) or publishes(check) or not spans[0][1]:
        return None
    new = "" if is_removal else spans[1][1]
    number = int(line) if line.isdecimal() and len(line) < 9 else 0
    return Mutant(file.removeprefix("./"), spans[0][1], new, number, check)
