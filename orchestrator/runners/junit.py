"""Reads JUnit XML, as pytest, Node and other runners write it, and joins it with what the rest report."""

import codecs
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from orchestrator.process.secrets import Secrets
from orchestrator.runners import CaseOutcome, ReportedCase, RunnerAccount
from orchestrator.runners.cases import FAILING
from orchestrator.text import one_line

MOST_MEGABYTES = 50
# Runners write a failure's message as it is, with characters that XML forbids, bare or by number.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NUMBERED = re.compile(r"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,8}));")
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding=["']([\w.-]+)""")
_STARTS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-16-le": (b"<\0",),
    "utf-16-be": (b"\0<",),
    "utf-8-sig": (codecs.BOM_UTF8,),
}
_NODE_TOTAL = re.compile(r"<!-- (?:fail|cancelled) (\d{1,9}) -->")
_LONGEST_NAME = 300


class JunitReport(NamedTuple):
    outcomes: dict[str, CaseOutcome]
    unloaded: tuple[tuple[str, str], ...]
    failed: dict[Path, int]
    """How many cases failed in each file."""
    miscounted: bool
    """Whether the runner's own totals have failures that its cases lack."""


def require_small(files: Sequence[Path]) -> None:
    if sum(file.stat().st_size for file in files) > MOST_MEGABYTES << 20:
        raise ElementTree.ParseError(f"it is over the limit of {MOST_MEGABYTES} MB")


def read_report(
    files: Sequence[Path], folder: Path, secrets: Secrets, readings: Mapping[Path, RunnerAccount] = {}
) -> JunitReport:
    """`readings` has those of the `files` that are not XML.

    Raises ElementTree.ParseError for any other that is not, or is too large.
    """
    require_small([file for file in files if file not in readings])
    cases: list[ReportedCase] = []
    failed, miscounted = {}, False
    for file in files:
        if file in readings:
            found = [case._replace(name=one_line(case.name, 2 * _LONGEST_NAME)) for case in readings[file].cases]
        else:
            root = ElementTree.fromstring(text := _decoded(file.read_bytes()))
            found = list(_cases(root, (), folder))
            miscounted |= _is_miscounted(root, sum(map(int, _NODE_TOTAL.findall(text[-1000:]))))
        cases += found
        failed[file] = sum(case.outcome in FAILING for case in found)
    names = secrets.scrub("\n".join(name for name, _, _ in cases), folder).split("\n")
    outcomes, unloaded, seen = {}, [], Counter[str]()
    for name, (_, outcome, error) in zip(names, cases, strict=False):
        seen[name] += 1
        outcomes[key := name if seen[name] == 1 else f"{name} #{seen[name]}"] = outcome
        if outcome == "unloaded":
            unloaded.append((key, one_line(re.sub(r"0x\w+", "0x", secrets.scrub(error, folder)), _LONGEST_NAME)))
    return JunitReport(outcomes, tuple(unloaded), failed, miscounted)


def _decoded(content: bytes) -> str:
    def allowed(found: re.Match[str]) -> str:
        point = int(found[1], 16) if found[1] else int(found[2])
        return found[0] if point <= sys.maxunicode and not _FORBIDDEN.match(chr(point)) else ""

    encoding = next((name for name, starts in _STARTS.items() if content.startswith(starts)), None)
    # Some runners declare UTF-16, and write UTF-8.
    if not encoding and (declared := _DECLARED.match(content)) and not declared[1].lower().startswith(b"utf"):
        encoding = declared[1].decode()
    try:
        text = content.decode(encoding or "utf-8", "replace")
    except (LookupError, ValueError):
        text = content.decode(errors="replace")
    return _NUMBERED.sub(allowed, _FORBIDDEN.sub("", text)).lstrip()


def _is_miscounted(root: ElementTree.Element, node_total: int) -> bool:
    def failures(element: ElementTree.Element) -> int:
        return sum(child.tag in ("failure", "error") for case in element.iter("testcase") for child in case)

    suites = [(suite, failures(suite)) for suite in root.iter("testsuite")]
    for suite, found in suites:
        with suppress(ValueError):
            if not found and int(suite.get("failures", 0)) + int(suite.get("errors", 0)):
                return True
    # Node counts the parents of a failed test as well.
    return node_total > failures(root) + sum(bool(found) for _, found in suites)


def _cases(suite: ElementTree.Element, within: tuple[str, ...], folder: Path) -> Iterator[ReportedCase]:
    for child in suite:
        name, owner = one_line(child.get("name", ""), _LONGEST_NAME), one_line(child.get("classname", ""))
        if child.tag == "testsuite":
            yield from _cases(child, (*within, name), folder)
        elif child.tag == "testcase":
            # Node gives every case the class "test", and reports a file with no case as a case of its own.
            is_file = name.startswith(f"{folder}/") or (owner == "test" and _is_file(folder, name))
            outcome = _outcome(child, is_file=is_file)
            if not is_file or outcome != "passed":
                full = "::".join(filter(None, [*(within if owner == "test" else [owner]), name]))
                yield ReportedCase(full, outcome, _last_error(child) if outcome == "unloaded" else "")


def _last_error(case: ElementTree.Element) -> str:
    return "".join(re.findall(r"^E +(\S.*)", "".join(case.itertext()), re.MULTILINE)[-1:])


def _outcome(case: ElementTree.Element, *, is_file: bool) -> CaseOutcome:
    messages = {child.tag: child.get("message") for child in case}
    # Node lets a test that is marked as to do fail.
    if case.find("skipped[@type='todo']") is not None:
        return "skipped"
    if "failure" in messages or "error" in messages:
        return "unloaded" if is_file or messages.get("error") == "collection failure" else "failed"
    return "skipped" if "skipped" in messages or case.get("status") in ("disabled", "notrun", "skipped") else "passed"


def _is_file(folder: Path, name: str) -> bool:
    """After a `cd`, the name is not from `folder`, and only its look tells."""
    path = folder / name
    is_script = path.suffix.endswith(("js", "ts")) and len(path.name) < 200
    return is_script and (bool(re.fullmatch(r"\S+[._-]test", path.stem)) or path.is_file())
