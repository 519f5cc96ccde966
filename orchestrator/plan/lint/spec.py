"""The spec that a plan was written from, and whether it is still the text that the plan pinned."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from orchestrator.patterns import pattern
from orchestrator.plan.lint.problem import Problem
from orchestrator.plan.lint.subject import Subject

_SHORTEST = 4
_IN_FRONT = pattern(r"(?m)^spec ?:.*+(?:\n(?:[ \t-]|spec[_-]sha).*+)*+")
_NEXT_IN_LIST = pattern(r"\n(?= *+- )")
_PATH = pattern(r"\]\(([^()#\s]++)|`([^`]{1,300}\.[A-Za-z]\w*+)[`@#:]|[\"']([^\"'\n]{1,300}\.[A-Za-z]\w*+)[\"']")
_BARE_PATH = pattern(r"(?<![\w./-])[\w./-]{1,300}\.[A-Za-z]\w*+|(?<=path: )[^\s,}]++")
_LABELLED = pattern(r"(?i)(?<![a-z])sha-?256(?:[\W_]++prefix)?[\W_]*+(\w*+)")
_HEX = pattern(r"(?<![\w./-])(?!\d{8}\b)([0-9a-fA-F]{8,64})(?![\w/-])")
_OF_GIT = pattern(r"(?i)\b(?:commit|git|rev|blob)\b|\b[0-9a-f]{40}\b")


class Spec(NamedTuple):
    path: str
    digest: str | None
    line: int


def specs(subject: Subject) -> Iterator[Spec]:
    front = subject.document.front
    if key := _IN_FRONT.search(front):
        for entry in _NEXT_IN_LIST.split(key[0]):
            yield from _spec(entry, front.count("\n", 0, key.start()) + 2)
    for block in subject.document.blocks:
        if block.label == "spec":
            yield from _spec(block.value, block.line)


def changed_specs(subject: Subject) -> Iterator[Problem]:
    for path, digest, line in specs(subject):
        if digest is None:
            continue
        if not (file := subject.around.read(path)):
            hint = "Give its path from the repository's root, or from the plan's folder."
            yield Problem("spec-missing", line, f"the pinned spec {path} is not in the repository", hint)
            continue
        # A checkout on Windows changes the line ends, and nothing that the spec says.
        now = [hashlib.sha256(data).hexdigest() for data in (file[1], file[1].replace(b"\r\n", b"\n"))]
        if len(digest) < _SHORTEST or digest.strip("0123456789abcdef"):
            message = f"{digest!r} is not a sha256, or the first {_SHORTEST} or more digits of one"
            yield Problem("bad-pin", line, message, f"The sha256 of {path} starts with {now[1][:12]}.")
        elif not any(each.startswith(digest) for each in now):
            hint = f"Bring the plan into line with it, then pin {now[1][: max(len(digest), 12)]}."
            yield Problem(
                "spec-changed", line, f"the spec {path} has changed since it was pinned at {digest[:12]}", hint
            )


def _spec(text: str, line: int) -> Iterator[Spec]:
    if found := _PATH.search(text) or _BARE_PATH.search(text):
        path = found[found.lastindex or 0]
        rest = text.replace(path, " ")
        pin = _LABELLED.search(rest) or (None if _OF_GIT.search(rest) else _HEX.search(rest))
        if "://" not in text[: found.end()]:
            yield Spec(path, pin[1].lower() if pin else None, line)
