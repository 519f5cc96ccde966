"""Has the shell tell how each step of a check ended, since one exit code can hide a failure or stand for two.

Then says what those endings mean: whether failed cases account for them, and what they kept from running.
"""

import re
import shlex
from pathlib import Path

from orchestrator.plan.shell import calls, tokens
from orchestrator.runners import Read, pytest, runners
from orchestrator.runners.scripts import Invoked

_OPENS = ("{", "if", "for", "while", "until")
_CLOSES = ("}", "fi", "done")
_BEFORE_A_COMMAND = ("{", "if", "while", "until", "then", "else", "elif", "do", "!")
_BEYOND_US = re.compile(r"""<<|;;|>\||\|&|\(\s*\)|\$\{[^}]*[|;&(]|"[^"]*\$\([^)]*"|\besac\b""")
_GROUP = re.compile(r"\((?!\().*\)|\{\s.*\}", re.DOTALL)
_STOPS_READING = ("head", "grep", "egrep", "sed", "awk")
_MOST_DRAINED = 1 << 20

# On one line, so that the shell's messages keep their line numbers. 141 is SIGPIPE. A writer that is cut off may
# fail in any way, so the rest of its output is read for it; the 0 is for one that has no end.
_FUNCTIONS = (
    '_pg_left() { case $2 in 0|141) ;; *) echo $2 >>"$_pg/$1.pipe";; esac; }; '
    f"_pg_drain() {{ [ $(command -p head -c {_MOST_DRAINED} | command -p wc -c) -lt {_MOST_DRAINED} ] "
    '|| echo 0 >>"$_pg/$1.pipe"; }; '
    '_pg_end() { _pg_code=$2; if [ $2 = 0 ] && [ -f "$_pg/$1.pipe" ]; then read _pg_code <"$_pg/$1.pipe"; fi; '
    'echo $_pg_code >"$_pg/$1.exit"; _pg_told=; if [ $3 != whole ]; then '
    'if [ -f "$_pg/report.xml" ]; then command -p mv "$_pg/report.xml" "$_pg/$1.xml"; _pg_told=1; fi; '
    'if [ -d "$_pg/logs" ]; then command -p mv "$_pg/logs" "$_pg/$1.logs"; _pg_told=1; fi; fi; '
    '[ "$3$_pg_told" != past1 ] || return 0; return $_pg_code; }; '
)

_JUDGES = ("diff", "cmp", "test", "[", "wc")
_FILTERS = re.compile(r"\s-[a-zA-Z]*v|--invert-match|\b(?:pass(?:ed|es|ing)?|ok)\b", re.IGNORECASE)
_INVERTS = re.compile(r"(?:^|[;&|({\n])\s*(?:!|if)\s|\$\?.*-(?:eq|ne|gt)\b|\$\?\"? +!?=|&&\s*(?:exit [1-9]|false)")
_RUNNER = re.compile(
    r"(?:^|[ /])(?:py\.?test|jest|vitest|mocha|ctest|rspec|phpunit|gotestsum|nextest|--test)(?: |$)|"
    + "|".join(f"^(?:{runner.COMMAND.pattern})" for runner in runners())
)
_STOPS_EARLY = re.compile(r" --(?:bail|fail-?fast|stop-on-\w+)\b")
_IDLE = re.compile(
    r"cd|pushd|popd|echo|printf|exit|return|true|:|set|export|trap|rm|mkdir|cp|mv|fi|done|esac|\}|\d*[<>].*"
    r"|cat|tail|head|tee|sed|cut|sort"
)
_RUNS_OTHERS = ("tox", "nox", "hatch", "invoke", "make", "just", "task", "rake", "npm", "pnpm", "yarn", "turbo", "nx")
_NO_CASE = re.compile(
    r"^(?:FAIL Required test coverage|ERROR: Coverage (?:failure|for)|Jest: .*coverage threshold"
    r"|ℹ Error: .*(?:coverage does not meet|asynchronous activity)|INTERNALERROR>|Fatal Python error"
    r"|Vitest caught \d+ unhandled errors?|Coverage failure: total"
    r"|make.*: \*\*\* .*(?:Segmentation fault|Aborted|Killed|Error 1[3-9]\d)).*",
    re.MULTILINE,
)
_FIRST_SIGNAL = 129


class Steps:
    """A command, rewritten to leave each pipeline's exit code and report in `folder`."""

    def __init__(self, command: str, folder: Path, *, past_failures: bool) -> None:
        """With `past_failures`, failed cases do not stop it: they may be old ones, which must hide nothing."""
        self.report = folder / "report.xml"
        self.logs = folder / "logs"
        self.texts: list[str] = []
        self._folder = folder
        # After `||` or a look at `$?`, what runs next depends on the failure.
        self._is_whole = expects_failure(command) or "||" in command or "$?" in command
        self._past_failures = past_failures and not self._is_whole
        body = command if _BEYOND_US.search(command) else self._list(command, "")
        self.script = f"_pg={shlex.quote(str(folder))}; {_FUNCTIONS}{body}" if self.texts else command

    def reports(self) -> dict[int | None, list[Path]]:
        """By step. Under None are those that belong to the command as a whole."""
        places: dict[int | None, tuple[Path, Path]] = {
            n: (self._folder / f"{n}.xml", self._folder / f"{n}.logs") for n in range(len(self.texts))
        }
        places[None] = (self.report, self.logs)
        found = {n: list(filter(Path.is_file, [xml, *sorted(logs.glob("*"))])) for n, (xml, logs) in places.items()}
        return {n: files for n, files in found.items() if files}

    def exit_codes(self) -> dict[int, int]:
        files = (self._folder / f"{n}.exit" for n in range(len(self.texts)))
        return {n: int(file.read_text().strip() or 1) for n, file in enumerate(files) if file.is_file()}

    def in_place(self, number: int) -> str:
        """A step, after the changes of folder that came before it."""
        return " && ".join([*(text for text in self.texts[:number] if text.startswith("cd ")), self.texts[number]])

    def _list(self, text: str, last: str) -> str:
        parts = _split(text, ("&&", "||", ";", "\n", "&"))
        if not parts or any(then == "&" for _, then in parts) or parts[-1][1] in ("&&", "||"):
            return text
        return "".join(
            f"{self._pipeline(part, last if number == len(parts) else then)}{then}"
            for number, (part, then) in enumerate(parts, 1)
        )

    def _pipeline(self, text: str, then: str) -> str:
        stages = [stage for stage, _ in _split(text, ("|",))]
        if not stages or text.endswith("|"):
            return text
        if len(stages) == 1 and _GROUP.fullmatch(text):
            return f"{text[0]} {self._list(text[1:-1], then)} {text[-1]}"
        number = len(self.texts)
        self.texts.append(text)
        stages = [_without_fail_fast(stage) if self._past_failures else stage for stage in stages]
        if len(stages) > 1 and not text.startswith("!") and not _is_judge(stages[-1]):
            stages = [_watched(stage, number, is_first=not place) for place, stage in enumerate(stages)]
        mode = "whole" if self._is_whole else "past" if self._past_failures and then == "&&" else "stop"
        return f"{{ {' | '.join(stages)}; _pg_end {number} $? {mode}; }}"


def _watched(stage: str, number: int, *, is_first: bool) -> str:
    program = "" if is_first else next((call.program for call in calls(stage)), "")
    # As a filter, grep may well have nothing to show.
    note = ":" if program.endswith("grep") else f"_pg_left {number} $?"
    drain = f"; _pg_drain {number}" * (program in _STOPS_READING)
    return f"( trap '{note}{drain}' EXIT; {stage} )"


def _without_fail_fast(stage: str) -> str:
    words = next((call.words for call in calls(stage) if not call.then), [])
    return f"{stage} {pytest.KEEP_GOING}" if pytest.fails_fast(words) else stage


def _split(text: str, operators: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each part and the operator after it, with brackets and loops kept whole. Empty if they do not pair off."""
    parts, part, depth, is_quoted, at_start = [], "", 0, False, True
    for token in tokens(text):
        word = token[0]
        if word.startswith("#") or (word == "\n" and not depth and (not part.strip() or part.rstrip()[-1] == "|")):
            continue
        if word in operators and not (depth or is_quoted):
            parts.append((part.strip(), word))
            part = ""
        else:
            part += word if token.lastgroup else " "
        is_quoted ^= word == "`"
        depth += (word == "(" or (at_start and word in _OPENS)) - (word == ")" or (at_start and word in _CLOSES))
        if token.lastgroup:
            at_start = token.lastgroup == "operator" or (at_start and word in _BEFORE_A_COMMAND)
    return [] if depth or is_quoted else [*parts, *([(part.strip(), "")] if part.strip() else [])]


def _is_judge(stage: str) -> bool:
    """Whether the end of a pipe gives a verdict of its own on what it reads, as in `app --bad | grep -q usage`."""
    program = next((call.program for call in calls(stage)), "")
    return program in _JUDGES or (program in ("grep", "egrep", "fgrep", "rg") and not _FILTERS.search(stage))


def expects_failure(command: str) -> bool:
    """Whether a command that exits with 0 may have meant its cases to fail."""
    sought = (" ".join(call.words) for call in calls(command))
    return bool(_INVERTS.search(command)) or any(
        _is_judge(words) and re.search("fail|error", words, re.IGNORECASE) for words in sought
    )


def must_report(command: str) -> bool:
    """Whether it is sure to have pytest write the report that we ask for, if pytest runs to its end."""
    may_not = pytest.MAY_NOT_REPORT.search(command) or expects_failure(command)
    return not may_not and any(map(pytest.COMMAND.match, _own_steps(command)))


def runs_tests(command: str, read: Read) -> bool:
    return any(map(_RUNNER.search, Invoked([command], read).steps))


def odd_exit(command: str, exit_code: int, failed: int) -> str:
    """Why `failed` cases do not account for an exit code. Most runners have one for that; Mocha counts."""
    is_crash = not 0 <= exit_code < _FIRST_SIGNAL and exit_code != failed
    steps = _without_idle(_own_steps(command))
    usual = {next((runner.FAILED for runner in runners() if runner.COMMAND.match(step)), exit_code) for step in steps}
    if exit_code and (not failed or is_crash or (usual and exit_code not in usual)):
        return f"`{command}` exited with {exit_code}"
    return ""


def other_failure(output: str) -> str:
    """A runner's own word of a failure that is no case."""
    return found[0].strip() if (found := _NO_CASE.search(output)) else ""


def left_out(command: str, output: str, read: Read, *, was_kept_going: bool = False) -> str:
    """What a failed case may have kept from running. A runner that `was_kept_going` took no option to stop early."""
    invoked = Invoked([command], read)
    steps = _without_idle(invoked.steps)
    if pytest.STOPPED.search(output) or (not was_kept_going and any(map(_STOPS_EARLY.search, steps))):
        return "the cases after the first failure"
    first = next((n for n, step in enumerate(steps) if _RUNNER.search(step) and " install " not in step), 0)
    if rest := steps[first + 1 :]:
        return f"`{rest[0]}`"
    spawns = any(re.search(r"subprocess|os\.system|child_process", read(path) or "") for path in invoked.scripts)
    if steps and not _RUNNER.search(steps[0]) and (spawns or set(steps[0].split()[:3]).intersection(_RUNS_OTHERS)):
        return f"the rest of `{steps[0]}`"
    return ""


def _own_steps(command: str) -> list[str]:
    """The steps that it names itself, with no look into scripts."""
    return Invoked([command], lambda _: None).steps


def _without_idle(steps: list[str]) -> list[str]:
    return [step for step in steps if not _IDLE.fullmatch(step.partition(" ")[0])]
