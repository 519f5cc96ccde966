"""Checks that a plan implies, by saying what to run and what to expect.

Most such lines are not fit to be checks: they expect a failure, or only look at something.
In doubt a command is left out, because a wrong check fails correct work.
"""

import re
from collections.abc import Iterator, Sequence

from orchestrator.patterns import pattern
from orchestrator.plan.checks import Checks
from orchestrator.plan.commands import (
    could_be_command,
    hides_failure,
    is_command,
    needs_a_person,
    proves_something,
    publishes,
)
from orchestrator.plan.inline import split_spans
from orchestrator.plan.markdown import Block
from orchestrator.plan.outcomes import Outcome, read_outcome
from orchestrator.plan.shell import LANGUAGES, split_script

_RUN_LABEL = pattern(r"(?:then |re-?)?run(?: again| it| (?:the )?tests?)?(?: \(.*)?|运行|执行|実行")
_EXPECTED_LABEL = pattern(r"expect(?:ed)?(?: (?:output|result|outcome))?(?: \(.*)?|(?:预期|期望|期待).{0,2}")
_SAYS_RUN = pattern(r"\b(?:re-?)?run\b|\bverify\b|运行|执行", re.IGNORECASE)
_SAME_LINE = pattern(
    r"→|⇒|[-=]>|\bexpect(?:ed)?\b|预期|期望|(?=\b(?:must|should) (?:all |still |now )?(?:pass|fail|succeed))",
    re.IGNORECASE,
)
_JOINER = pattern(r"(?:[\s,;+&]|and\b|then\b)*+")
_QUALIFIED = pattern(r"\s*+\(?(?:in|from|inside|under|on|with|against)\b")
_TEST_LABELS = ("test", "tests", "verify", "verification", "validation")
_RED = pattern(r"\b(?:red\b(?!\W{1,4}green)|fail)", re.IGNORECASE)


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


def add_runs(checks: Checks, blocks: Sequence[Block]) -> tuple[str, ...]:
    """Adds each command whose last expected outcome in `blocks` is success. Gives the falsifiers that are new."""
    if not [block for block in blocks if block.label or "`" in block.text]:
        return ()
    stated = len(checks.falsifiers)
    history: dict[str, list[Outcome]] = {}
    for commands, outcome in _expectations(blocks, checks.manual):
        for command in commands:
            # One failure among several commands does not say which of them fails.
            unsure = outcome is Outcome.FAIL and len(commands) > 1
            history.setdefault(command, []).append(Outcome.UNCLEAR if unsure else outcome)
    for command, outcomes in history.items():
        if outcomes[-1] not in (Outcome.PASS, Outcome.SILENT) or publishes(command):
            continue
        if not proves_something(command) or (outcomes[-1] is Outcome.SILENT and "grep" in command):
            continue
        if needs_a_person(command):
            checks.manual.append(f"Run `{command}`")
            continue
        checks.commands.append(command)
        if Outcome.FAIL in outcomes and not hides_failure(command):
            checks.falsifiers.append(command)
    return tuple(each for each in checks.falsifiers[stated:] if each not in checks.falsifiers[:stated])


def _expectations(blocks: Sequence[Block], manual: list[str]) -> Iterator[tuple[list[str], Outcome]]:
    waiting: list[str] = []
    announced = False
    for block, below in zip(blocks, [*blocks[1:], None], strict=False):
        if block.language is not None:
            waiting = _fenced(block, announced)
            announced = False
        elif block.label and _EXPECTED_LABEL.fullmatch(block.label):
            yield waiting, read_outcome(block.value or (below.text if below else ""))
            waiting, announced = [], False
        elif (announced := bool(block.label and _RUN_LABEL.fullmatch(block.label))) or "`" in block.text:
            commands, outcomes = _inline(block, announced)
            if announced and not commands and block.value and not (below and below.language is not None):
                manual.append(block.text)
            # Only the last outcome and an earlier failure matter.
            if Outcome.FAIL in outcomes[:-1]:
                yield commands, Outcome.FAIL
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


def _inline(block: Block, announced: bool) -> tuple[list[str], list[Outcome]]:
    """The commands on a line, and the outcomes that the same line gives them."""
    parts = split_spans(block.value if announced else block.text)
    if len(parts) == 1:
        command, *expected = _SAME_LINE.split(parts[0])
        commands = [command.strip()] if announced and is_command(command.strip()) else []
        return commands, list(map(read_outcome, expected))
    if not (announced or _SAYS_RUN.search(parts[0]) or not parts[0]):
        return [], []

    end = next((n for n in range(2, len(parts), 2) if not _JOINER.fullmatch(parts[n])), len(parts) - 1)
    fits = could_be_command if announced or parts[0].lower().endswith("run ") else is_command
    # "`make` in the web folder" is not the whole command.
    if _QUALIFIED.match(parts[end]) or not all(map(fits, parts[1:end:2])):
        return [], []
    _, *expected = _SAME_LINE.split("`".join(parts[end:]))
    return parts[1:end:2], list(map(read_outcome, expected))
