"""Checks that a plan names as such: `Check:`, `Falsifier:` and Validation Commands."""

from collections.abc import Iterable

from msgspec import Struct

from orchestrator.patterns import pattern
from orchestrator.plan.commands import is_command, publishes
from orchestrator.plan.files import is_outside
from orchestrator.plan.inline import split_spans
from orchestrator.plan.markdown import Block
from orchestrator.plan.outcomes import Outcome, read_outcome
from orchestrator.plan.shell import LANGUAGES, split_script

_JOINER = pattern(r"(?:[\s,;.+&*_]|and\b|then\b)*+")
_INTRODUCTION = pattern(r"(?:[:：]|\b[Rr]un|\s[-—–])[\s*_]*+$")
_COMMENT = pattern(r"\s*+[(#—–-]")
_DOCUMENT = pattern(r"\S+\.(?:md|txt|json|ya?ml|toml|conf|ini|log|html|pdf)")


class Checks(Struct):
    commands: list[str] = []
    falsifiers: list[str] = []
    manual: list[str] = []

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
    outcome = read_outcome(remark)
    if not falsifier and outcome in (Outcome.FAIL, Outcome.SILENT) and not _COMMENT.match(remark):
        return []
    is_marked = not prose[0] and (_COMMENT.match(remark) or outcome is not Outcome.UNCLEAR)
    return spans[:count] if is_marked or is_command(spans[0]) else []


def _is_foreign_file(span: str) -> bool:
    return "." in span and " " not in span and is_outside(span) and bool(_DOCUMENT.fullmatch(span))
