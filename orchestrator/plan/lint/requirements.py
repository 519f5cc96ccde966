"""What a plan owes to its spec: a task for each numbered requirement, and a pin that still holds.

Requirements are in the plan, beside it, or in its spec.
"""

from collections.abc import Iterator
from typing import NamedTuple

from orchestrator.plan.lint.subject import LintSubject
from orchestrator.plan.markdown import Block, Document, read_document
from orchestrator.plan.problems import Problem
from orchestrator.plan.requirements import ABOUT, Requirement, cited_in, defined_in, lineage
from orchestrator.text import listing, pattern, sha256

_DEEPEST_HEADING = 6
_BESIDE = "requirements.md"

_SHORTEST = 4
_IN_FRONT = pattern(r"(?m)^spec ?:.*+(?:\n(?:[ \t-]|spec[_-]sha).*+)*+")
_NEXT_IN_LIST = pattern(r"\n(?= *+- )")
_PATH = pattern(r"\]\(([^()#\s]++)|`([^`]{1,300}\.[A-Za-z]\w*+)[`@#:]|[\"']([^\"'\n]{1,300}\.[A-Za-z]\w*+)[\"']")
_BARE_PATH = pattern(r"(?<![\w./-])[\w./-]{1,300}\.[A-Za-z]\w*+|(?<=path: )[^\s,}]++")
_LABELLED = pattern(r"(?i)(?<![a-z])sha-?256(?:[\W_]++prefix)?[\W_]*+(\w*+)")
_HEX = pattern(r"(?<![\w./-])(?!\d{8}\b)([0-9a-fA-F]{8,64})(?![\w/-])")
_OF_GIT = pattern(r"(?i)\b(?:commit|git|rev|blob)\b|\b[0-9a-f]{40}\b")


class _Spec(NamedTuple):
    path: str
    digest: str | None
    line: int


def uncovered_requirements(subject: LintSubject) -> Iterator[Problem]:
    tasks = subject.plan.tasks
    own = defined_in(_own_section(subject), subject.document.lines)
    texts = (text for task in tasks for text in (task.title, task.text, *(parent.text for parent in task.parents)))
    yield from _uncovered(list(own), cited_in("\n".join(texts)), "", is_expected=True)

    found = [subject.around.read(name, beside=True) for name in (_BESIDE, "spec.md")]
    files = dict(filter(None, [*found, *(subject.around.read(spec.path) for spec in _specs(subject.document))]))
    # A table of coverage, or a line under a phase's heading, counts too.
    cited = cited_in("\n".join(subject.document.lines)) if files else set()
    for name, data in files.items():
        document = read_document(data.decode(errors="replace").encode(), name)
        defined = list(defined_in(document.blocks, document.lines))
        yield from _uncovered(defined, cited, name, is_expected=name.endswith(_BESIDE))


def changed_specs(subject: LintSubject) -> Iterator[Problem]:
    for path, digest, line in _specs(subject.document):
        if digest is None:
            continue
        if not (file := subject.around.read(path)):
            hint = "Give its path from the repository's root, or from the plan's folder."
            yield Problem("spec-missing", line, f"the pinned spec {path} is not in the repository", hint)
            continue
        # A checkout on Windows changes the line ends, and nothing that the spec says.
        now = [sha256(data) for data in (file[1], file[1].replace(b"\r\n", b"\n"))]
        if len(digest) < _SHORTEST or digest.strip("0123456789abcdef"):
            message = f"{digest!r} is not a sha256, or the first {_SHORTEST} or more digits of one"
            yield Problem("bad-pin", line, message, f"The sha256 of {path} starts with {now[1][:12]}.")
        elif not any(each.startswith(digest) for each in now):
            hint = f"Bring the plan into line with it, then pin {now[1][: max(len(digest), 12)]}."
            message = f"the spec {path} has changed since it was pinned at {digest[:12]}"
            yield Problem("spec-changed", line, message, hint)


def _own_section(subject: LintSubject) -> Iterator[Block]:
    """What stands under a heading or label about requirements. A list under a phase says what that phase covers."""
    level = 0
    for block, task in subject.blocks():
        if 0 < block.level <= level:
            level = 0
        if not (level or task) and ABOUT.search(block.text if block.level else "" if block.value else block.label):
            level = block.level or _DEEPEST_HEADING
        if level and not task:
            yield block


def _uncovered(defined: list[Requirement], cited: set[str], file: str, *, is_expected: bool) -> Iterator[Problem]:
    """Most plans do not trace a spec's requirements at all, and are not asked to."""
    touched = {above for key in cited for above in lineage(key)}
    missing = {each.key: each for each in defined if each.key not in touched and cited.isdisjoint(lineage(each.key))}
    outermost = [each for key, each in missing.items() if key.rpartition(".")[0] not in missing]
    hint = "Add a task for it, or name it in the task that covers it, as in `Requirements: R1`."
    if not outermost or "all" in cited:
        return
    if any(each.key in touched for each in defined):
        for each in outermost:
            yield Problem("uncovered-requirement", each.line, f"no task covers {each.name}", hint, file=file)
    elif is_expected:
        message = f"no task names any requirement: {listing([each.name for each in outermost], 4)}"
        yield Problem("uncovered-requirement", outermost[0].line, message, hint, file=file)


def specs_named(plan: bytes) -> list[str]:
    return [spec.path for spec in _specs(read_document(plan, "the plan"))] if b"spec" in plan.lower() else []


def _specs(document: Document) -> Iterator[_Spec]:
    front = document.front
    if key := _IN_FRONT.search(front):
        for entry in _NEXT_IN_LIST.split(key[0]):
            yield from _spec(entry, front.count("\n", 0, key.start()) + 2)
    for block in document.blocks:
        if block.label == "spec":
            yield from _spec(block.value, block.line)


def _spec(text: str, line: int) -> Iterator[_Spec]:
    if found := _PATH.search(text) or _BARE_PATH.search(text):
        path = found[found.lastindex or 0]
        rest = text.replace(path, " ")
        pin = _LABELLED.search(rest) or (None if _OF_GIT.search(rest) else _HEX.search(rest))
        if "://" not in text[: found.end()]:
            yield _Spec(path, pin[1].lower() if pin else None, line)
