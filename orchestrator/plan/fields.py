"""What one task says about itself, whichever dialect marks where it starts and ends.

A plan's `git commit` line is read for the words of its message, and never run.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from textwrap import dedent

from msgspec.structs import replace

from orchestrator.plan.checks import Checks, tests_named
from orchestrator.plan.files import is_outside, mentioned, read_files
from orchestrator.plan.markdown import Block, split_spans
from orchestrator.plan.model import ORDER_LABELS, Draft, Reference, Task
from orchestrator.plan.prerequisites import in_prose, joined, read_references
from orchestrator.plan.shell import LANGUAGES, calls, unquote
from orchestrator.text import pattern

_FIELDS = {
    "after": "after",
    **dict.fromkeys(ORDER_LABELS, "depends"),
    **dict.fromkeys(("files", "file", "file(s)", "files to modify", "files to create", "文件", "涉及文件"), "files"),
    **dict.fromkeys(("check", "checks", "validation commands"), "check"),
    **dict.fromkeys(("falsifier", "falsifiers"), "falsifier"),
    **dict.fromkeys(("mutant", "mutants"), "mutant"),
    **dict.fromkeys(("commit", "commit message"), "commit"),
    **dict.fromkeys(("manual", "manual check", "manual step"), "manual"),
}

_NOTHING = ("none", "n/a", "-", "—")

_Field = tuple[str, list[Block]]

_GIT_COMMIT = pattern(r"(?:^|[;&$])[ \t]*+(git (?:-[Cc] \S++ ){0,4}commit)\b", re.MULTILINE)
_HEREDOC = pattern(r"[^\n<]{0,80}<<-? ?['\"]?(\w++)[^\n]*+\n")
_MESSAGE_FLAG = pattern(r"-[aqsnv]*m|--message=?")
_EXPANSION = pattern(r"\$[({]|^\$\w+$")

_PROOFS = ("check", "checks", "falsifier", "falsifiers", "mutant", "mutants")
_LABELLED_CODE = pattern(r"^[ \t]*+[-*+] [*_]*+([A-Za-z]{4,12})[*_]*+:[*_ ]*+(?:in )?`(.*)", re.MULTILINE)


def read_task(id: str, title: str, text: str, head: Block, body: Sequence[Block], group: str) -> Draft:
    fields, rest = _split(body)
    checks = Checks([], [], [], [])
    files: list[tuple[str, bool]] = []
    references: list[list[Reference] | None] = []
    commit = None
    for field, entries in fields:
        match field:
            case "after" | "depends":
                for entry in entries:
                    if entry.language is None:
                        references.append(read_references(entry.text, entry.line, only_tasks=field == "after"))
            case "check" | "falsifier":
                checks.add(entries, falsifier=field == "falsifier")
            case "files":
                files += read_files(entries)
            case "commit" if entries:
                commit = _stated_message(entries[0]) or commit
            case "manual":
                checks.manual += (entry.text for entry in entries)
            case "mutant":
                checks.add_mutants(entries)
    inferred = checks.add_runs(rest)
    changes = _changes(files, checks.manual) if files else ()
    boxes, done, steps = _progress(head, body)
    task = Task(
        id,
        title or f"Task {id}",
        head.line,
        text,
        done,
        boxes,
        boxes,
        steps,
        files=_unique([path for path, _ in files]) if files else (),
        changes=changes,
        checks=_unique(checks.commands),
        falsifiers=_unique(checks.falsifiers) if checks.falsifiers else (),
        inferred=inferred,
        manual=_unique(checks.manual) if checks.manual else (),
        mutants=tuple(checks.mutants),
        commit=commit or _scripted_message(rest),
        group=group,
    )
    return Draft(task, joined(*references) if references else None)


def with_prose(draft: Draft, sentence: str, body: Sequence[Block]) -> Draft:
    """Adds what running text says. A path that is only mentioned may not change, so it is no part of `changes`."""
    task = draft.task
    if body:
        prose = [block.text for block in body if block.language is None and not is_field(block)]
        sentence = "\n".join([sentence, *prose])
        if tests := tests_named(task.title, body):
            task = replace(task, checks=_unique([*task.checks, *tests]))
    if not task.files and (files := mentioned(sentence)):
        task = replace(task, files=files)
    if (references := in_prose(sentence, task.line)) is not None:
        draft.references = joined(draft.references, references)
    if draft.references:
        # Generated plans do name the task itself, and mean nothing by it.
        draft.references = tuple([each for each in draft.references if each.name != task.id or each.through]) or None
    draft.task = task
    return draft


def misspelt_fields(task: Task) -> Iterator[str]:
    """Labels that are nearly those of a proof. Read as prose, one would take its proof away unseen."""
    from difflib import get_close_matches

    for label, rest in _LABELLED_CODE.findall(task.text):
        likeness = 0.7 if "->" in rest or "→" in rest else 0.8
        if label.lower() not in _PROOFS and (close := get_close_matches(label.lower(), _PROOFS, 1, likeness)):
            yield f"`{label}` is not a field, so that line proves nothing. Did you mean `{close[0].capitalize()}`?"


def is_field(block: Block) -> bool:
    return block.label in _FIELDS


def entries_under(blocks: Sequence[Block], index: int) -> list[Block]:
    """The list or the fence that belongs to the label at `index`."""
    label, position = blocks[index], index
    entries: list[Block] = []
    while (position := position + 1) < len(blocks):
        block = blocks[position]
        is_beside = block.indent <= label.indent
        if block.language is not None:
            if label.value or (entries and entries[-1].language is None):
                break
        elif not block.bullet or (block.box is not None and is_beside):
            if not (entries or label.value) and block.text.startswith("`"):
                entries.append(block)
            break
        elif (is_beside and (label.bullet or label.value)) or (block.label in _FIELDS and (is_beside or label.value)):
            break
        entries.append(block)
    return entries


def _split(body: Sequence[Block]) -> tuple[list[_Field], list[Block]]:
    """The fields, each with its entries, and the blocks that belong to none."""
    fields: list[_Field] = []
    rest: list[Block] = []
    shows_edit = False
    resume = 0
    for index, block in enumerate(body):
        if index < resume:
            continue
        field = _FIELDS.get(block.label)
        # Following `Before:`, `After:` shows the new text of an edit.
        if field is None or (field == "after" and shows_edit):
            rest.append(block)
            shows_edit = block.label == "before" or (shows_edit and field is None)
            continue
        entries = entries_under(body, index)
        if entries and block.value and field != "files":
            # Prose under a field that already has a value is a remark on it.
            entries = list(takewhile(lambda entry: entry.text.startswith("`"), entries))
        resume = index + 1 + len(entries)
        if field in ("after", "depends") or block.value.lower().rstrip(".") not in _NOTHING:
            fields.append((field, [block.without_label(), *entries] if block.value else entries))
    return fields, rest


def _changes(files: list[tuple[str, bool]], manual: list[str]) -> tuple[str, ...]:
    """The files to change inside the repository. Any outside it are left to a person."""
    inside = []
    for path, changed in files:
        if changed and is_outside(path):
            manual.append(f"Change `{path}`, which is outside the repository")
        elif changed:
            inside.append(path)
    return _unique(inside)


def _progress(head: Block, body: Sequence[Block]) -> tuple[tuple[int, ...], bool, tuple[str, ...]]:
    """The boxes, whether there are any and all are ticked, and the steps."""
    boxes, ticked = ([], True) if head.box is None else ([head.box], head.ticked)
    steps = []
    for block in body:
        if block.box is not None:
            boxes.append(block.box)
            ticked = ticked and block.ticked
            steps.append(block.text)
        elif block.label.startswith("step "):
            steps.append(block.text)
    return tuple(boxes), ticked and bool(boxes), tuple(steps)


def _unique(items: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items) if len(items) > 1 else items)


def _stated_message(entry: Block) -> str | None:
    """The message in a `Commit:` field."""
    parts = [entry.text] if entry.language is not None else split_spans(entry.text)
    text = parts[1] if len(parts) > 1 and (not parts[0] or parts[0].endswith("message ")) else entry.text
    if text.startswith("git ") or ("commit" in text and _GIT_COMMIT.search(text)):
        return next(_messages(text), None)
    if text[:1] + text[-1:] in ('""', "''", "“”"):
        text = text[1:-1]
    return text.strip() or None


def _scripted_message(blocks: Sequence[Block]) -> str | None:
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
