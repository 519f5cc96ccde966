"""Just enough shell syntax to judge a command without running it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from orchestrator.patterns import pattern

LANGUAGES = frozenset({"", "sh", "bash", "zsh", "shell", "console", "shell-session", "terminal"})

_QUOTED = r"""'[^']*+'?|"(?:[^"\\]|\\.)*+"?|\\."""
_TOKEN = pattern(
    rf"""(?:[^\S\n]|\\\n)++ | \#[^\n]*+
    | (?P<operator> &&|\|\||[;|\n()`]|&(?!>) )
    | (?P<word> (?:{_QUOTED}|[<>]&|&>|[^\s;|&()`'"\\])++ )""",
    re.VERBOSE | re.DOTALL,
)
_QUOTING = pattern(r"""'([^']*+)'?|"((?:[^"\\]|\\.)*+)"?|\\(.)""", re.DOTALL)
_ESCAPE = pattern(r"""\\(["\\$`])|\\\n""")
_WRAPPER = pattern(
    r"[!{]|if|then|else|do|env|sudo|time|timeout|command|exec|nohup|xargs|-.*|\d+[smh]?|\w+=.*", re.DOTALL
)
_COMPOUND = pattern(r"<<|^\s*+(?:if|for|while|until|case|function)\b|[{(] *+$", re.MULTILINE)
_STATEFUL = pattern(r"(?:^|&&|;) *+(?:(?:cd|pushd|export|source|set|unset|\.) |\w++=(?:\S*+$|[\"'$]))")


class Call(Struct, frozen=True):
    """One program in a command line. Its words are still quoted."""

    words: list[str]
    then: str
    """The operator after it, if any."""
    end: int

    @property
    def program(self) -> str:
        return unquote(self.words[0]).rpartition("/")[2]


def calls(command: str, start: int = 0) -> Iterator[Call]:
    """Each call, without the assignments and wrappers such as `env` that precede its program."""
    words: list[str] = []
    for token in _TOKEN.finditer(command, start):
        if token["word"] and (words or not _WRAPPER.fullmatch(token[0])):
            words.append(token[0])
        elif token["operator"] and words:
            yield Call(words, token[0], token.end())
            words = []
    if words:
        yield Call(words, "", len(command))


def tokens(command: str) -> Iterator[re.Match[str]]:
    """A token's `lastgroup` is "word", "operator", or None for space and comments."""
    return _TOKEN.finditer(command)


def unquote(word: str) -> str:
    return _QUOTING.sub(lambda match: match[1] or match[3] or _ESCAPE.sub(r"\1", match[2] or ""), word)


def git_subcommand(call: Call) -> str:
    words = iter(call.words[1:] if call.program == "git" else ())
    for word in words:
        if word in ("-C", "-c", "--git-dir", "--work-tree"):
            next(words, None)
        elif not word.startswith("-"):
            return unquote(word)
    return ""


def split_script(script: str) -> list[str]:
    """The commands in a fence. A shell reports only its last line's failure, so lines are kept apart."""
    lines = script.strip().split("\n")
    if lines[0].startswith("$ "):
        script = "\n".join(
            line.removeprefix("$ ")
            for above, line in zip(["", *lines], lines, strict=False)
            if line.startswith("$ ") or above.endswith("\\")
        )
    if _COMPOUND.search("\n".join(filter(str.strip, script.split("\n")))):
        return [script.strip()]
    commands = list(_logical_lines(script))
    if any(_STATEFUL.search(command) for command in commands[:-1]):
        return [" && ".join(f"{{ {c}; }}" if "||" in c or "; " in c else c for c in commands)]
    return commands


def _logical_lines(script: str) -> Iterator[str]:
    pieces: list[str] = []
    unfinished = False
    for token in _TOKEN.finditer(script + "\n"):
        if token[0] == "\n" and not unfinished:
            if line := "".join(pieces).strip():
                yield line
            pieces = []
        elif not token[0].startswith("#"):
            pieces.append(token[0])
            if token.lastgroup and token[0] != "\n":
                unfinished = token[0] in ("&&", "||", "|")
    if line := "".join(pieces).strip():
        yield line
