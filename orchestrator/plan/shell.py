"""Just enough shell syntax to judge a command without running it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from orchestrator.text import pattern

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

_PUBLISHES = pattern(r"(?:^|[\s;&|(`\"'])(?:git (?:-\S++ (?:[^\s-]\S*+ )?){0,4}(?:commit|push)\b|gh )")
_PLACEHOLDER = pattern(
    r"<[A-Za-z][\w ./|-]{0,60}(?<! )>|\{\{|(?<!\S)(?:\.\.\.|…)(?!\S)|\bpath/to/|\b(?:TBD|YOUR_\w+)\b"
)
_VARIABLE = pattern(r"\$\{?+([A-Za-z_]\w*+)(?!:?-)")
_ASSIGNED = pattern(r"\b(\w++)(?:=| in )")
_ELSEWHERE = pattern(
    r"\b(?:cd|pushd) ++[\"']?(?:[/~]|\.\.|[A-Za-z]:)"
    r"|(?<![^\s=:\"'])(?:~/|/(?:home|Users|root)/|[A-Za-z]:\\)|\$\{?HOME\b"
)
_SERVES = pattern(r"(?:dev|start|serve|server|preview|watch)(?::.*)?")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SHELLS = _words("sh bash zsh dash eval")
_SEARCHERS = _words("grep egrep fgrep rg ag")
_INSPECTORS = _SEARCHERS | _words("awk cat cd du echo file find head less ls printf pwd sed sort tail tree wc")
_CHANGERS = _words("chmod cp kill ln mkdir mv pkill rm rmdir touch")
_LIVE = _words("code curl flask gunicorn http.server nodemon open runserver ssh uvicorn vim watch wget xdg-open")
_RUNNERS = _words("bun bundle cargo deno dotnet flutter go just make mix npm npx pnpm poetry uv yarn")
_PROGRAMS = (
    _SHELLS
    | _INSPECTORS
    | _CHANGERS
    | _LIVE
    | _RUNNERS
    | _words(
        """[ [[ actionlint ansible-lint bats bazel biome black bunx cabal clang cmake cmp composer coverage
        ctest dart diff docker eslint exit export false flake8 gcc gh git gofmt golangci-lint gradle hatch
        helm java jest jq kubectl markdownlint meson mkdocs mocha mvn mypy ninja node nox pdm perl php phpunit
        pip pipenv playwright pre-commit prettier pwsh py pylint pyright pytest python rails rake rspec
        rubocop ruby ruff rustc sbt shellcheck source staticcheck swift terraform test tox true tsc tsx turbo
        uvx vite vitest xcodebuild zig"""
    )
)
# These also start English sentences, so they need more than plain words after them.
_VERBS = _words("code coverage diff export file find go head kill less open sort source test touch watch")
_TARGETS = _words("all build check ci clean exec fmt format install lint mod run test tests typecheck verify vet")
_ENGLISH = _words(
    """an and are be by can does each fails for has have is it its must of on or pass passes returns should
    shows still succeeds sure that the then there this to was when will with without works"""
)
_READ_ONLY_GIT = _words("blame branch diff grep log ls-files rev-parse show status")
_CHANGES = _words("--fix --write --update-snapshots")


class Invocation(Struct, frozen=True):
    """One program in a command line. Its words are still quoted."""

    words: list[str]
    then: str
    """The operator after it, if any."""
    end: int

    @property
    def program(self) -> str:
        return unquote(self.words[0]).rpartition("/")[2]


def calls(command: str, start: int = 0) -> Iterator[Invocation]:
    """Each call, without the assignments and wrappers such as `env` that precede its program."""
    words: list[str] = []
    for token in _TOKEN.finditer(command, start):
        if token["word"] and (words or not _WRAPPER.fullmatch(token[0])):
            words.append(token[0])
        elif token["operator"] and words:
            yield Invocation(words, token[0], token.end())
            words = []
    if words:
        yield Invocation(words, "", len(command))


def tokens(command: str) -> Iterator[re.Match[str]]:
    """A token's `lastgroup` is "word", "operator", or None for space and comments."""
    return _TOKEN.finditer(command)


def unquote(word: str) -> str:
    return _QUOTING.sub(lambda match: match[1] or match[3] or _ESCAPE.sub(r"\1", match[2] or ""), word)


def git_subcommand(call: Invocation) -> str:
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


def is_command(text: str) -> bool:
    """Whether text that its author did not mark as a command evidently is one."""
    call = next(calls(text), None)
    if call is None or (text[-1] in ".?:" and text[-2:-1].isalpha()):
        return False
    program, arguments = call.program, call.words[1:]
    has_flag = any(word.startswith("-") and len(word) > 1 for word in arguments)
    if has_flag and program in _SEARCHERS:
        return arguments[-1] not in _ENGLISH
    if any(word in _ENGLISH or not (word.isascii() or word[0] in "\"'") for word in arguments):
        return False
    if program.rstrip("0123456789.") in _PROGRAMS:
        is_short = len(arguments) < 2 and program not in _VERBS
        return has_flag or is_short or any(word in _TARGETS or not word.isalpha() for word in arguments[:1])
    is_script = call.words[0].startswith("./") or program.endswith(".sh") or "bin/" in call.words[0]
    return is_script or (has_flag and arguments[0].startswith("-") and program.islower())


def could_be_command(text: str) -> bool:
    """The weaker test, for text in backticks after `Run:`, whose program may be the project's own."""
    call = next(calls(text), None)
    if call is None:
        return False
    is_file = len(call.words) == 1 and "." in call.program
    is_name = is_file or call.then == "(" or not call.program.isascii() or call.program[:1].isupper()
    return is_command(text) or not (is_name or _ENGLISH.intersection(call.words[:3]))


def publishes(command: str) -> bool:
    """Whether any part of it commits, pushes or talks to GitHub."""
    return ("git" in command or "gh" in command) and any(map(_publishes, calls(command)))


def _publishes(call: Invocation) -> bool:
    if call.program == "gh" or git_subcommand(call) in ("commit", "push"):
        return True
    scripts = (w for w in call.words if call.program in _SHELLS or (w[0] == '"' and ("$(" in w or "`" in w)))
    return any(_PUBLISHES.search(unquote(word)) for word in scripts)


def needs_a_person(command: str) -> bool:
    """Whether it has a blank to fill in, leaves the repository, or needs or starts something live."""
    unset = set(_VARIABLE.findall(command)) - {"PWD", "PATH", *_ASSIGNED.findall(command)}
    return bool(
        unset or _PLACEHOLDER.search(command) or _ELSEWHERE.search(command) or any(map(_is_live, calls(command)))
    )


def _is_live(call: Invocation) -> bool:
    program, arguments = call.program, call.words[1:]
    if program in _LIVE or call.then == "&" or {"--watch", "runserver", "http.server"} & set(arguments):
        return True
    if program in ("docker", "docker-compose"):
        return "up" in arguments
    verb = next((word for word in arguments if word not in ("run", "exec") and word[0] != "-"), "")
    return program in _RUNNERS and (verb in _LIVE or bool(_SERVES.fullmatch(verb)))


def proves_something(command: str) -> bool:
    """Whether its exit code says that the work is right, and running it again does no harm."""
    found = list(calls(command))
    if any(map(_changes_things, found)) or all(map(_only_looks, found)):
        return False
    # A search exits 1 when it finds nothing, which is often the result that the author hopes for.
    return not any(call.program in _SEARCHERS and call.then != "|" and _only_looks(call) for call in found)


def hides_failure(command: str) -> bool:
    """Whether its exit code is that of a filter or a fallback, so that it cannot be seen to fail."""
    return any(call.then in ("|", "||") for call in calls(command))


def _only_looks(call: Invocation) -> bool:
    if {"--exit-code", "--quiet", "--check"} & set(call.words):
        return False
    if call.program in _SEARCHERS:
        return not any(word[0] == "-" and word[1:].isalpha() and "q" in word for word in call.words)
    return call.program in _INSPECTORS or git_subcommand(call) in _READ_ONLY_GIT


def _changes_things(call: Invocation) -> bool:
    if call.program == "git":
        return git_subcommand(call) not in _READ_ONLY_GIT
    installs = call.words[1:2] in (["install"], ["add"], ["get"], ["publish"]) and call.then != "&&"
    return installs or (call.program in _CHANGERS and call.then != "&&") or not _CHANGES.isdisjoint(call.words)
