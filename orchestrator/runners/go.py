"""Go. `go test` is asked for its events, and they are printed as the command would have printed them.

GOFLAGS=-json would need no stand-in, but it also changes `go list`, and has a failing `go vet` exit with 0.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path

from orchestrator.runners import Asking, CaseOutcome, ReportedCase, RunnerAccount
from orchestrator.runners.relay import Relay, stand_in
from orchestrator.text import pattern

COMMAND = pattern(r"(?:\S*/)?go (?:-C[ =]\S+ )?test(?: |$)")
FAILED = 1
_NO_TESTS = pattern(r"--?(?:test\.)?(?:c|n|h|help|list|bench|fuzz)(?:=|$)")
_OUTCOMES: dict[str, CaseOutcome] = {"pass": "passed", "skip": "skipped", "fail": "failed", "run": "failed"}
_NOTABLE = pattern(r"panic: |fatal error: |FAIL\s+\S+ \[(?:build|setup) failed\]|\S+\.go:\d+:\d+: |# \S")
_UNBUILT = pattern(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")


def detect(paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
    return "go test ./..." if "go.mod" in paths else None


def reporting(asking: Asking) -> dict[str, str]:
    return stand_in(asking, "go") if any(map(COMMAND.match, asking.steps)) else {}


def relay(call: Relay) -> None:
    words = call.arguments
    own = words[: words.index("-args")] if "-args" in words else words
    if not COMMAND.match(" ".join(["go", *words])) or any(map(_NO_TESTS.match, own)):
        call.step_aside()
    flags = {word.lstrip("-").removeprefix("test.").removesuffix("=true") for word in own if word.startswith("-")}
    held = defaultdict[tuple[str, str], list[str]](list)

    def hear(line: bytes) -> tuple[bytes, bytes]:
        if not (event := _event(line)):
            event = {"Action": "output", "Output": line.decode(errors="replace")}
            return line, _logged(event)
        text, test = event.get("Output", ""), (event.get("Package", ""), event.get("Test", "").partition("/")[0])
        if "json" in flags or "v" in flags:
            return line if "json" in flags else text.encode(), _logged(event)
        if test[1]:
            held[test] += [text] * (not re.match(r"=== |\s*--- (?:PASS|SKIP)", text))
            if event["Action"] in ("pass", "skip") and event["Test"] == test[1]:
                del held[test]
            return b"", _logged(event)
        # What is left when the package speaks is from tests that failed, or never ended.
        failures = [each for key in list(held) if key[0] == test[0] for each in held.pop(key)]
        return "".join([*failures, text * (text != "PASS\n")]).encode(), _logged(event)

    after = words.index("test") + 1
    after += 2 * (words[after : after + 1] == ["-C"])
    rest = [word for word in words[after:] if not (call.past_failures and word.lstrip("-") == "failfast")]
    call.run([*words[:after], "-json", *rest], hear)


def read_log(text: str, folder: Path, output: str) -> RunnerAccount | None:
    tests, packages, errors = dict[str, CaseOutcome](), dict[str, str](), dict[str, str]()
    crashed, building = [], ""
    for event in filter(None, map(_event, text.split("\n"))):
        action, package, said = event["Action"], event.get("Package", ""), event.get("Output", "")
        if said.startswith(("panic: ", "fatal error: ")):
            crashed.append(package)
            errors.setdefault(package, said)
        elif unbuilt := _UNBUILT.match(said):
            packages[unbuilt[1]] = "fail"
        elif said.startswith("# "):
            building = said.split()[1].removesuffix("_test")
        elif said:
            errors.setdefault(building, said.partition(" ")[2])
        elif action in _OUTCOMES and "Test" in event:
            name = f"{package}::{event['Test'].replace('/', '::')}"
            # With -count, one failure is enough.
            if packages.get(name) != "fail":
                tests[name] = _OUTCOMES[action]
            packages |= {name: action} if action == "fail" else {}
        elif action in _OUTCOMES:
            packages[package] = action
    return _reading(tests, {name: end for name, end in packages.items() if name not in tests}, errors, crashed)


def _reading(
    tests: dict[str, CaseOutcome], packages: dict[str, str], errors: dict[str, str], crashed: list[str]
) -> RunnerAccount | None:
    inner = defaultdict[str, set[CaseOutcome]](set)
    for name, outcome in tests.items():
        inner[name.rpartition("::")[0]].add(outcome)
    # A table whose every row is skipped has shown nothing.
    cases = [
        ReportedCase(name, "skipped" if outcome == "passed" and inner.get(name) == {"skipped"} else outcome)
        for name, outcome in tests.items()
    ]
    failed = [package for package, end in packages.items() if end == "fail"]
    cases += [ReportedCase(package, "unloaded", errors.get(package, "")) for package in failed if package not in inner]
    odd = (f"{package} failed in no test" for package in failed if "failed" not in inner.get(package, ["failed"]))
    cut = (f"the tests of {package} after its panic" for package in crashed if package in failed and package in inner)
    return RunnerAccount(cases, next(odd, ""), next(cut, "")) if packages or cases else None


def _event(line: str | bytes) -> dict[str, str] | None:
    try:
        event = json.loads(line)
    except ValueError:
        return None
    return event if isinstance(event, dict) and "Action" in event else None


def _logged(event: dict[str, str]) -> bytes:
    is_kept = "Output" not in event or _NOTABLE.match(event["Output"])
    return f"{json.dumps(event)}\n".encode() if is_kept else b""
