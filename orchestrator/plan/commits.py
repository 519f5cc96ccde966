"""A task's commit message. A plan's `git commit` line is read for its words and never run."""

import re
from collections.abc import Iterator, Sequence
from textwrap import dedent

from orchestrator.patterns import pattern
from orchestrator.plan.inline import split_spans
from orchestrator.plan.markdown import Block
from orchestrator.plan.shell import LANGUAGES, calls, unquote

_GIT_COMMIT = pattern(r"(?:^|[;&$])[ \t]*+(git (?:-[Cc] \S++ ){0,4}commit)\b", re.MULTILINE)
_HEREDOC = pattern(r"[^\n<]{0,80}<<-? ?['\"]?(\w++)[^\n]*+\n")
_MESSAGE_FLAG = pattern(r"-[aqsnv]*m|--message=?")
_EXPANSION = pattern(r"\$[({]|^\$\w+$")


def stated_message(entry: Block) -> str | None:
    """The message in a `Commit:` field."""
    parts = [entry.text] if entry.language is not None else split_spans(entry.text)
    text = parts[1] if len(parts) > 1 and (not parts[0] or parts[0].endswith("message ")) else entry.text
    if text.startswith("git ") or ("commit" in text and _GIT_COMMIT.search(text)):
        return next(_messages(text), None)
    if text[:1] + text[-1:] in ('""', "''", "“”"):
        text = text[1:-1]
    return text.strip() or None


def scripted_message(blocks: Sequence[Block]) -> str | None:
    """The message of the last `git commit`. Earlier ones tend to be fixtures or work in progress."""
    messages = [
        message
        for block in blocks
        if "commit" in block.text
        for script in _scripts(block)
        for message in _messages(script)
    ]
    return messages[-1] if messages else None


def _scripts(block: Block) -> list[str]:
    if block.language is None:
        return split_spans(block.text)[1::2] or [block.value]
    is_fixture = block.text.startswith("#!") or "git init" in block.text
    return [block.text] if block.language in LANGUAGES and not is_fixture else []


def _messages(script: str) -> Iterator[str]:
    position = 0
    while match := _GIT_COMMIT.search(script, position):
        heredoc = _HEREDOC.match(script, match.end())
        if heredoc and heredoc[0].partition("<<")[0].rstrip().endswith(("cat", "-", "stdin")):
            terminator = re.compile(rf"^[ \t]*+{heredoc[1]}\b", re.MULTILINE).search(script, heredoc.end())
            position = terminator.start() if terminator else len(script)
            message = dedent(script[heredoc.end() : position])
        else:
            call = next(calls(script, match.start(1)))
            position = call.end - 1
            message = "\n\n".join(_paragraphs(call.words))
        if message.strip():
            yield "\n".join(line.rstrip() for line in message.strip().split("\n"))


def _paragraphs(words: list[str]) -> Iterator[str]:
    rest = iter(words)
    for word in rest:
        if flag := _MESSAGE_FLAG.match(word):
            quoted = word[flag.end() :] or next(rest, "")
            if quoted.startswith("'") or not _EXPANSION.search(unquote(quoted)):
                yield unquote(quoted)
