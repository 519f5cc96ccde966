"""Has the shell tell how each step of a check ended, since one exit code can hide a failure or stand for two."""

import re
import shlex
from pathlib import Path

from orchestrator.plan.shell import calls, tokens
from orchestrator.proof.verdicts import expects_failure, is_judge

_OPENS = ("{", "if", "for", "while", "until")
_CLOSES = ("}", "fi", "done")
_BEFORE_A_COMMAND = ("{", "if", "while", "until", "then", "else", "elif", "do", "!")
_BEYOND_US = re.compile(r"""<<|;;|>\||\|&|\(\s*\)|\$\{[^}]*[|;&(]|"[^"]*\$\([^)]*"|\besac\b""")
_GROUP = re.compile(r"\((?!\().*\)|\{\s.*\}", re.DOTALL)
_STOPS_READING = ("head", "grep", "egrep", "sed", "awk")
_FAIL_FAST = re.compile(r"-[qvs]*x[qvs]*|--exitfirst|--maxfail(=\d+)?")
_MOST_DRAINED = 1 << 20

# On one line, so that the shell's messages keep their line numbers. 141 is SIGPIPE. A writer that is cut off may
# fail in any way, so the rest of its output is read for it; the 0 is for one that has no end.
_FUNCTIONS = (
    '_pg_left() { case $2 in 0|141) ;; *) echo $2 >>"$_pg/$1.pipe";; esac; }; '
    f"_pg_drain() {{ [ $(command -p head -c {_MOST_DRAINED} | command -p wc -c) -lt {_MOST_DRAINED} ] "
    '|| echo 0 >>"$_pg/$1.pipe"; }; '
    '_pg_end() { _pg_code=$2; if [ $2 = 0 ] && [ -f "$_pg/$1.pipe" ]; then read _pg_code <"$_pg/$1.pipe"; fi; '
    'echo $_pg_code >"$_pg/$1.exit"; if [ $3 != whole ] && [ -f "$_pg/report.xml" ]; then '
    'command -p mv "$_pg/report.xml" "$_pg/$1.xml"; [ $3 != past ] || return 0; fi; return $_pg_code; }; '
)


class Steps:
    """A command, rewritten to leave each pipeline's exit code and report in `folder`."""

    def __init__(self, command: str, folder: Path, *, past_failures: bool) -> None:
        """With `past_failures`, failed cases do not stop it: they may be old ones, which must hide nothing."""
        self.report = folder / "report.xml"
        self.texts: list[str] = []
        self._folder = folder
        # After `||` or a look at `$?`, what runs next depends on the failure.
        self._is_whole = expects_failure(command) or "||" in command or "$?" in command
        self._past_failures = past_failures and not self._is_whole
        body = command if _BEYOND_US.search(command) else self._list(command, "")
        self.script = f"_pg={shlex.quote(str(folder))}; {_FUNCTIONS}{body}" if self.texts else command

    def reports(self) -> dict[int, Path]:
        return {n: path for n in range(len(self.texts)) if (path := self._folder / f"{n}.xml").is_file()}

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
        if len(stages) > 1 and not text.startswith("!") and not is_judge(stages[-1]):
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
    is_pytest = any(word.rpartition("/")[2] == "pytest" for word in words[:5])
    return (
        f"{stage} --maxfail=0" if is_pytest and "--" not in words and any(map(_FAIL_FAST.fullmatch, words)) else stage
    )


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
