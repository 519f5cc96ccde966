"""cargo. Its usual output names every case, and it has no stable format besides."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from orchestrator.runners import BUILD, Asking, CaseOutcome, ReportedCase, RunnerAccount
from orchestrator.runners.relay import Relay, stand_in
from orchestrator.text import pattern

COMMAND = pattern(r"(?:\S*/)?cargo (?:\+\S+ |(?:--config|--color|-Z) \S+ |-\S+ )*(?:test|t)(?: |$)")
FAILED = 101
_NO_TESTS = ("--no-run", "--list", "-h", "--help")
_QUIET = ("-q", "--quiet")
_COLOUR = pattern(r"\x1b(?:\[[0-9;]*m|\(B)|\x0f")
_CHATTER = pattern(
    r"test .* \.\.\. (?:ok|ignored.*)$"
    r"| +(?:Compiling|Finished|Running|Doc-tests|Locking|Updating|Download\w+|Blocking) "
)
_TARGET = pattern(r"^ +Running (?:unittests )?(?:(\S.*) \(|`).*?([^/ ]+)-[0-9a-f]{16}\b.*$", re.MULTILINE)
_START = pattern(r"^running \d+ tests?$", re.MULTILINE)
_CASE = pattern(r"^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. ?(ok$|ignored|FAILED)?", re.MULTILINE)
_DOCTEST = pattern(r"(.+) - (?:(.+) )?\(line (\d+)\)")
_END = pattern(r"^test result: \w+\. \d+ passed; (\d+) failed.*", re.MULTILINE)
_FAILED_TARGET = pattern(r"^error: (?:doc)?test failed", re.MULTILINE)


def detect(paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
    return "cargo test" if "Cargo.toml" in paths else None


def reporting(asking: Asking) -> dict[str, str]:
    return stand_in(asking, "cargo") if any(map(COMMAND.match, asking.steps)) else {}


def relay(call: Relay) -> None:
    words = call.arguments
    if not COMMAND.match(" ".join(["cargo", *words])) or any(word in _NO_TESTS for word in words):
        call.step_aside()
    loud = [word for word in words if word not in _QUIET and word != "--format=terse"]
    is_quiet = loud != words or os.environ.get("CARGO_TERM_QUIET") == "true"
    os.environ["CARGO_TERM_QUIET"] = "false"
    if call.past_failures and "--no-fail-fast" not in loud:
        loud.insert(loud.index("--") if "--" in loud else len(loud), "--no-fail-fast")

    def hear(line: bytes) -> tuple[bytes, bytes]:
        plain = _COLOUR.sub("", line.decode(errors="replace"))
        return b"" if is_quiet and _CHATTER.match(plain) else line, plain.encode()

    call.run(loud, hear)


def read_log(text: str, folder: Path, output: str) -> RunnerAccount | None:
    starts = [found.end() for found in _START.finditer(text)]
    if not starts:
        if re.search(r"^error: could not compile ", text, re.MULTILINE):
            errors = sorted(re.findall(r"^error(?:\[\w+\])?: (?!could not compile).*", text, re.MULTILINE))
            return RunnerAccount([ReportedCase(BUILD, "unloaded", "".join(errors[:1]))])
        return None
    blocks = [
        (start, list(_cases(text[start:end])), _END.findall(text[start:end]))
        for start, end in zip(starts, [*starts[1:], len(text)], strict=True)
    ]
    targets, docs = list(_TARGET.finditer(text)), f"{text} Doc-tests ".index(" Doc-tests ")
    # A target with no harness has no block, and those of doctests have no target.
    is_paired = len(targets) == sum(
        any(not _DOCTEST.fullmatch(name) for name, _ in found) or start < docs for start, found, _ in blocks
    )
    cases, failed_targets, besides = [], set(), ""
    for number, (start, found, totals) in enumerate(blocks):
        target = _target(targets, number, start, is_paired=is_paired)
        cases += [ReportedCase(_name(name, target), outcome) for name, outcome in found]
        failed = [name for name, outcome in found if outcome == "failed"]
        failed_targets |= {"doc" if _DOCTEST.fullmatch(name) else str(number) for name in failed}
        if not totals or int(totals[-1]) != len(failed):
            besides = f"the tests of {target} ended before they had all reported"
    # One with no harness has no cases.
    has_docs_of_several = "doc" in failed_targets and len(re.findall(r"^ +Doc-tests ", text, re.MULTILINE)) > 1
    if len(_FAILED_TARGET.findall(text)) > len(failed_targets) and not has_docs_of_several:
        besides = besides or "a test target failed in no case"
    return RunnerAccount(cases, besides)


def _target(targets: list[re.Match[str]], number: int, start: int, *, is_paired: bool) -> str:
    """Targets are named on stderr, which may come out of step. So they are paired by number, if each has a block."""
    before = targets[: number + 1] if is_paired else [each for each in targets if each.start() < start]
    path, binary = before[-1].groups("") if before else ("", "")
    return path if Path(path).stem.replace("-", "_") == binary else f"{path} ({binary})".strip()


def _cases(block: str) -> Iterator[tuple[str, CaseOutcome]]:
    # What follows is the tests' own output. With --nocapture, that also comes between a name and its verdict.
    listed = re.split(r"^(?:failures:|successes:|test result: .*)$", block, maxsplit=1, flags=re.MULTILINE)[0]
    failures = block.rpartition("\nfailures:\n")[2].partition("\n\n")[0] if "\nfailures:\n" in block else ""
    failed, has_ended = set(map(str.strip, failures.split("\n"))), _END.search(block)
    for name, verdict in sorted(_CASE.findall(listed), key=_by_line):
        is_failed = verdict == "FAILED" or name in failed or not (verdict or has_ended)
        yield name, "failed" if is_failed else "skipped" if verdict == "ignored" else "passed"


def _by_line(case: tuple[str, str]) -> int:
    """The examples of one item are told apart by their order, which must not be that in which they ended."""
    return int(found[3]) if (found := _DOCTEST.fullmatch(case[0])) else 0


def _name(name: str, target: str) -> str:
    found = _DOCTEST.fullmatch(name)
    return f"{found[1]} (doc)::{found[2] or '(crate)'}" if found else f"{target}::{name}"
