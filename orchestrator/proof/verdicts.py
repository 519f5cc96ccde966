"""What a command means by its exit code, and whether its failed cases are all that there is to its failure."""

import re

from orchestrator.plan.shell import calls
from orchestrator.proof.invoked import Invoked, Read

_JUDGES = ("diff", "cmp", "test", "[", "wc")
_FILTERS = re.compile(r"\s-[a-zA-Z]*v|--invert-match|\b(?:pass(?:ed|es|ing)?|ok)\b", re.IGNORECASE)
_INVERTS = re.compile(r"(?:^|[;&|({\n])\s*(?:!|if)\s|\$\?.*-(?:eq|ne|gt)\b|\$\?\"? +!?=|&&\s*(?:exit [1-9]|false)")
_RUNNER = re.compile(r"(?:^|[ /])(?:py\.?test|jest|vitest|mocha|ctest|rspec|phpunit|gotestsum|nextest|--test)(?: |$)")
_PYTEST = re.compile(r"(?:\S*/)?(?:python[\d.]* (?:-\S+ )*-m )?pytest(?: |$)")
_UNREPORTED = re.compile(
    r"junit|PYTEST_|\$|\benv\b|\bsudo\b|\|\||\b(?:if|for|while|exit)\b|\s(?:-[hV]+|--(?:help|vers|co|fix|mark|cache-s))"
)
_FAIL_FAST = re.compile(r" --(?:bail|fail-?fast|stop-on-\w+)\b")
_IDLE = re.compile(
    r"cd|pushd|popd|echo|printf|exit|return|true|:|set|export|trap|rm|mkdir|cp|mv|fi|done|esac|\}|\d*[<>].*"
    r"|cat|tail|head|tee|sed|cut|sort"
)
_RUNS_OTHERS = ("tox", "nox", "hatch", "invoke", "make", "just", "task", "rake", "npm", "pnpm", "yarn", "turbo", "nx")
_STOPPED = re.compile(r"^!+ (?:xdist\S+ )?(stopping after \d+ failures?|Interrupted: .*?) !+$", re.MULTILINE)
_NO_CASE = re.compile(
    r"^(?:FAIL Required test coverage|ERROR: Coverage (?:failure|for)|Jest: .*coverage threshold"
    r"|ℹ Error: .*(?:coverage does not meet|asynchronous activity)|INTERNALERROR>|Fatal Python error"
    r"|make.*: \*\*\* .*(?:Segmentation fault|Aborted|Killed|Error 1[3-9]\d)).*",
    re.MULTILINE,
)
_FIRST_SIGNAL = 129


def is_judge(stage: str) -> bool:
    """Whether the end of a pipe gives a verdict of its own on what it reads, as in `app --bad | grep -q usage`."""
    program = next((call.program for call in calls(stage)), "")
    return program in _JUDGES or (program in ("grep", "egrep", "fgrep", "rg") and not _FILTERS.search(stage))


def expects_failure(command: str) -> bool:
    """Whether a command that exits with 0 may have meant its cases to fail."""
    sought = (" ".join(call.words) for call in calls(command))
    return bool(_INVERTS.search(command)) or any(
        is_judge(words) and re.search("fail|error", words, re.IGNORECASE) for words in sought
    )


def must_report(command: str) -> bool:
    """Whether it is sure to have pytest write the report that we ask for, if pytest runs to its end."""
    return not (_UNREPORTED.search(command) or expects_failure(command)) and any(map(_PYTEST.match, _own(command)))


def runs_tests(command: str, read: Read) -> bool:
    return any(map(_RUNNER.search, Invoked([command], read).steps))


def odd_exit(command: str, exit_code: int, failed: int) -> str:
    """Why `failed` cases do not account for an exit code. pytest gives 1 for them, and Mocha their number."""
    is_crash = not 0 <= exit_code < _FIRST_SIGNAL and exit_code != failed
    steps = [step for step in _own(command) if not _IDLE.fullmatch(step.partition(" ")[0])]
    if exit_code and (not failed or is_crash or (exit_code != 1 and steps and all(map(_PYTEST.match, steps)))):
        return f"`{command}` exited with {exit_code}"
    return ""


def other_failure(output: str) -> str:
    """A runner's own word of a failure that is no case."""
    return found[0].strip() if (found := _NO_CASE.search(output)) else ""


def left_out(command: str, output: str, read: Read) -> str:
    """What a failed case may have kept from running."""
    invoked = Invoked([command], read)
    steps = [step for step in invoked.steps if not _IDLE.fullmatch(step.partition(" ")[0])]
    if _STOPPED.search(output) or any(map(_FAIL_FAST.search, steps)):
        return "the cases after the first failure"
    first = next((n for n, step in enumerate(steps) if _RUNNER.search(step) and " install " not in step), 0)
    if rest := steps[first + 1 :]:
        return f"`{rest[0]}`"
    spawns = any(re.search(r"subprocess|os\.system|child_process", read(path) or "") for path in invoked.scripts)
    if steps and not _RUNNER.search(steps[0]) and (spawns or set(steps[0].split()[:3]).intersection(_RUNS_OTHERS)):
        return f"the rest of `{steps[0]}`"
    return ""


def _own(command: str) -> list[str]:
    return Invoked([command], lambda _: None).steps
