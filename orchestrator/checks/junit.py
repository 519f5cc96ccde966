"""Reads JUnit XML, as pytest, Node and other runners write it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from orchestrator.proof.cases import Outcome
from orchestrator.shell.output import scrub
from orchestrator.text import one_line

# Node writes a failure's message as it is, with characters that XML forbids.
_FORBIDDEN = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_LONGEST_NAME = 300


def read_outcomes(reports: Iterable[Path], folder: Path) -> dict[str, Outcome]:
    """Raises ElementTree.ParseError for a file that is not XML."""
    roots = [ElementTree.fromstring(_FORBIDDEN.sub(b"", report.read_bytes())) for report in reports]
    cases = [case for root in roots for case in _cases(root, (), folder)]
    names = scrub("\n".join(name for name, _ in cases), folder).split("\n")
    outcomes, seen = {}, Counter[str]()
    for name, (_, outcome) in zip(names, cases, strict=False):
        seen[name] += 1
        outcomes[name if seen[name] == 1 else f"{name} #{seen[name]}"] = outcome
    return outcomes


def _cases(suite: ElementTree.Element, within: tuple[str, ...], folder: Path) -> Iterator[tuple[str, Outcome]]:
    for child in suite:
        name, owner = one_line(child.get("name", ""), _LONGEST_NAME), one_line(child.get("classname", ""))
        if child.tag == "testsuite":
            yield from _cases(child, (*within, name), folder)
        elif child.tag == "testcase":
            # Node gives every case the class "test", and reports a file with no case as a case of its own.
            is_file = name.startswith(f"{folder}/") or (owner == "test" and _is_file(folder / name))
            outcome = _outcome(child, is_file=is_file)
            if not is_file or outcome != "passed":
                yield "::".join(filter(None, [*(within if owner == "test" else [owner]), name])), outcome


def _outcome(case: ElementTree.Element, *, is_file: bool) -> Outcome:
    messages = {child.tag: child.get("message") for child in case}
    if "skipped" in messages:
        return "skipped"
    if "failure" in messages or "error" in messages:
        return "unloaded" if is_file or messages.get("error") == "collection failure" else "failed"
    return "passed"


def _is_file(path: Path) -> bool:
    return path.suffix.endswith(("js", "ts")) and len(path.name) < 200 and path.is_file()
