"""Which files are tests or configure them, and what each says: its tests, its helpers and its settings."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from posixpath import basename
from typing import Literal, NamedTuple

from pathspec import GitIgnoreSpec

from orchestrator.checks.statements import ASSERTS, STRING, CodeNode, bare, statements_of
from orchestrator.checks.syntax import language_of
from orchestrator.runners.scripts import Invoked
from orchestrator.text import sha256

_SKIPS = re.compile(
    r"(?:^|[.@] ?|\b(?:or|and|raise) |[&|] )(?:[Ss]kip(?:[Ii]f|Unless|Test|Now|f)?|importorskip|xfail|expectedFailure"
    r"|todo|only|fixme|failing|fails|runIf|pending|Disabled|Ignore|_?[Ee]xit(?= ?\( ?0? ?\)| 0|$))\b(?! =)"
    r"|^@.*\b(?:skip|todo|only) :(?! false)|^# \[ (?:ignore|should_panic)|__test__ = False|^/ / go : build"
)
_SKIPS_ELSEWHERE = re.compile(
    r"^[xf](?:it|test|describe|context|specify)\b|\b(?:[Ss]kip|Ignore|ignore|Disabled|pending|focus)\b|(?:Test|XCT|GTEST_)S(?:kip|KIP)"
    r"|DISABLED_|^# if (?:0|false)|^= begin|^/ \*(?!.*\* /| \*)"
)
"""For code that is compared by lines."""
TOKEN = re.compile(rf"{STRING.pattern}|\d[\d_]*\.?\d*(?:e[-+]?\d+)?(?!\w)|\w+|[=!]==?|[<>]=|[-=]>|&&|\|\||\S")
_OTHER_CODE = re.compile(
    r"\.(?:rb|(?:ba|z)?sh|bats|t|p[lm]|php|[cf]s|kts?|swift|scala|groovy|[ch](?:pp|xx)?|cc|mm?|exs?|erl|dart|lua|[rR]|jl|zig"
    r"|hs|ml|clj|ps1|feature)$"
)
_ONLY = re.compile(r"@.*\bonly\b")
_LONGEST_SOURCE = 1_000_000

_FOLDERS = ("[Tt]est/", "[Tt]ests/", "__tests__/", "__snapshots__/", "__mocks__/", "testdata/", "e2e/", "*[a-z.]Tests/")
_NAMES = ("test_*", "test-*", "test.*", "tests.*", "conftest.py", "*_test.*", "*_tests.*", "*-test.*", "*.test.*")
_SPECS = ("*.spec.*", "*_spec.*", "*.feature", "*.bats", "*.t", "/spec/**/*.rb", "*[a-z]Test.*", "*[a-z]Tests.*")
_NEVER = ("!*.md", "!*.rst", "!*requirements*.txt", "!/.github/**", "!.gitignore")

_WHOLE = re.compile(
    r"\.?pytest\.(?:ini|toml)|(?:site|user)customize\.py|\.mocharc.*|mocha\.opts|\.rspec|\.taprc|nextest\.toml"
    r"|(?:jest|vitest|ava|karma|playwright|cypress)\.(?:config|conf|workspace|setup)\..*|phpunit\.xml(?:\.dist)?"
)
_HOOK = re.compile(
    r"collect_ignore(?:_glob)?|pytest_(?:plugins|configure|cmdline_main|sessionfinish|sessionstart|unconfigure|ignore_collect"
    r"|generate_tests|pyfunc_call|report_teststatus|(?:py)?collect\w*|runtest\w*|make_collect_report)"
)
_REGISTERS_MARKER = re.compile(r"\w+ \. addinivalue_line \( 'markers'")
# These change what is printed or accepted, and never what runs.
_HARMLESS = re.compile(r"markers|minversion|log_\w+|junit_\w+|console_output_style|cache_dir")


@cache
def is_test(path: str, patterns: tuple[str, ...] = ()) -> bool:
    """`patterns` are the project's own, as .gitignore would spell them. They add to the usual ones, or undo them."""
    return _spec(patterns).match_file(path)


def tests_among(paths: Iterable[str], patterns: tuple[str, ...] = ()) -> list[str]:
    return [path for path in paths if is_test(path, patterns)]


@cache
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines([*_FOLDERS, *_NAMES, *_SPECS, *_NEVER, *patterns])


class Statement(NamedTuple):
    code: str
    depth: int
    text: str
    role: str = ""
    """A row of a table, a field of a value, a line of code that was not parsed, or nothing."""

    @property
    def is_row(self) -> bool:
        """Whether it is data, which does nothing by being there."""
        return self.role in ("row", "field")

    @property
    def key(self) -> tuple[str, int]:
        return self.code, self.depth

    @property
    def skips(self) -> bool:
        code = bare(self.code)
        found = _SKIPS.search(code) or (self.role == "line" and _SKIPS_ELSEWHERE.search(code))
        return bool(found) and (code.startswith("@") or not ASSERTS.search(code))


@dataclass(frozen=True)
class Unit:
    path: str
    scope: tuple[str, ...]
    name: str
    kind: Literal["test", "helper", "rest", "data"]
    """The rest is what a file does outside any definition."""
    heading: str
    statements: tuple[Statement, ...]
    source: str = field(default="", compare=False, repr=False)
    """Its whole file, to compare by lines with a version that cannot be parsed."""
    is_parsed: bool = True

    @property
    def place(self) -> tuple[str, tuple[str, ...], str, str]:
        return self.path, self.scope, self.name, self.kind

    @cached_property
    def body(self) -> tuple[tuple[str, int], ...]:
        return tuple(statement.key for statement in self.statements)


def as_text(data: bytes) -> str:
    """A digest stands for what has no lines to show."""
    if b"\0" in data or len(data) > _LONGEST_SOURCE:
        return f"({len(data)} bytes, sha256 {sha256(data)[:12]})"
    return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", "backslashreplace"))


def units_of(path: str, data: bytes) -> list[Unit]:
    source = as_text(data)
    nodes = statements_of(path, source)
    if nodes is None:
        return [by_lines(path, source)]
    # One `.only` silences every other test of its file.
    focused = {each.code: each._replace(depth=0) for each in _flatten(nodes) if _ONLY.match(bare(each.code))}
    return list(_units(path, source, (), nodes, tuple(focused.values())))


def by_lines(path: str, source: str) -> Unit:
    lines = [line for line in source.split("\n") if line.strip()]
    if not language_of(path) and not _OTHER_CODE.search(path):
        rows = (Statement(line.strip().rstrip(","), 0, line, "field") for line in lines)
        return Unit(path, (), "", "data", "", tuple(rows), source, is_parsed=False)
    # Beside Rust code, only the tests count, and by custom they come last.
    inline = re.search(r"#\[(?:cfg\(test\)|test)\]", source) if path.endswith(".rs") and not is_test(path) else None
    statements = (
        Statement(" ".join(TOKEN.findall(line)), (len(line) - len(line.lstrip())) * path.endswith(".py"), line, "line")
        for line in (source[inline.start() :].split("\n") if inline else lines)
        if not re.match(r"\s*(?:$|(?:#|//+)(?: |$))", line)
    )
    return Unit(path, (), "", "test" if inline else "data", "", tuple(statements), source, is_parsed=False)


def _flatten(nodes: Sequence[CodeNode], depth: int = 0) -> Iterator[Statement]:
    for node in nodes:
        if node.role != "import":
            yield Statement(node.code, depth, node.text, node.role if node.role in ("row", "field") else "")
            yield from _flatten(node.children, depth + 1)


def _units(
    path: str, source: str, scope: tuple[str, ...], nodes: Sequence[CodeNode], guards: tuple[Statement, ...]
) -> Iterator[Unit]:
    """`guards` are the statements around a test that can keep it from running. They count as part of it."""
    loose = [node for node in nodes if not node.role and not _holds_tests(node) and not _is_helper(node)]
    guards += tuple(statement._replace(depth=0) for statement in _flatten(loose) if statement.skips)
    for node in nodes:
        if node.role == "test":
            yield Unit(path, scope, node.name, "test", node.text, (*guards, *_flatten([node])), source)
        elif node.role == "group":
            yield from _units(path, source, (*scope, node.name), node.children, guards + _rows_of(node))
        elif _holds_tests(node):
            rows = [child for child in node.children if child.role == "row"]
            around = tuple(_flatten([node._replace(children=tuple(rows))]))
            yield from _units(path, source, scope, node.children, guards + around)
        elif _is_helper(node):
            yield Unit(path, scope, node.name, "helper", node.text, tuple(_flatten([node])), source)
    if loose:
        yield Unit(path, scope, "", "rest", "", tuple(_flatten(loose)), source)


def _rows_of(group: CodeNode) -> tuple[Statement, ...]:
    return tuple(_flatten([child for child in group.children if child.role == "row"]))


def _holds_tests(node: CodeNode) -> bool:
    """Whether it is a condition or a loop around tests."""
    return not node.name and any(child.role in ("test", "group") or _holds_tests(child) for child in node.children)


def _is_helper(node: CodeNode) -> bool:
    return bool(node.name) and node.name not in ("pytestmark", "__test__")


def runner_config(path: str, text: str, invoked: Invoked) -> list[str]:
    name = basename(path)
    if name == "conftest.py":
        return list(_hooks(text))
    if name in ("pytest.ini", ".pytest.ini", "setup.cfg", "tox.ini"):
        sections = "(?:tool:)?pytest" + "|testenv.*" * (name == "tox.ini" and "tox" in invoked.programs)
        return list(_ini(text, sections))
    if _WHOLE.fullmatch(name) or (name == "noxfile.py" and "nox" in invoked.programs):
        return significant(text)
    if name.startswith("vite.config."):
        block = re.search(r"^( *)test: *\{(?:[^\n]*\},?$|.*?^\1\})", text, re.MULTILINE | re.DOTALL)
        return significant(block[0]) if block else []
    return [*_settings(name, text), *(line for rule in invoked.rules.get(path, ()) for line in rule.split("\n"))]


def significant(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if not re.match(r"\s*(?:$|#(?!!)|//)", line)]


def _hooks(text: str) -> Iterator[str]:
    nodes = statements_of("conftest.py", text) if text else ()
    if nodes is None:
        yield from significant(text)
    for node in nodes or ():
        statements = [each for each in _flatten([node]) if not _REGISTERS_MARKER.match(each.code)]
        applies_to_all = not node.name or any("autouse = True" in each.code for each in statements)
        is_hook = _HOOK.fullmatch(node.name) or any(each.code.startswith("collect_ignore") for each in statements)
        is_empty = [each.code for each in statements] == ["def"]
        if not is_empty and (is_hook or (applies_to_all and any(each.skips for each in statements))):
            for each in statements:
                yield each.text if each.code == "def" else "    " * each.depth + _tightened(each.code)


def _tightened(code: str) -> str:
    """Spaced as Python is usually written."""
    spaces = rf"({STRING.pattern})| (?=[.,:)\]}}])|(?<=[.(\[{{@]) |(?<=[\w)\]])(?<!\bin)(?<!\bif) (?=[(\[])"
    return re.sub(spaces, lambda found: found[1] or "", code)


def _ini(text: str, sections: str) -> Iterator[str]:
    for section in re.finditer(rf"^\[({sections})\].*((?:\n(?!\[).*)*)", text, re.MULTILINE):
        settings = re.findall(r"^(\w+)\s*[=:](.*(?:\n[ \t].*)*)", "\n".join(significant(section[2])), re.MULTILINE)
        for key, value in sorted(settings):
            if not _HARMLESS.fullmatch(key) and key != "deps":
                yield f"[{section[1]}] {key} = {' '.join(value.split())}"


def _settings(name: str, text: str) -> list[str]:
    try:
        if name == "pyproject.toml":
            pytest = tomllib.loads(text).get("tool", {}).get("pytest", {})
            found = {**pytest.pop("ini_options", {}), **pytest}
        elif name == "package.json":
            package = json.loads(text or "{}")
            found = {key: package[key] for key in ("jest", "mocha", "ava", "tap") if key in package}
        else:
            return []
        keys = (key for key in sorted(found) if not _HARMLESS.fullmatch(key))
        return [f"{key} = {json.dumps(found[key], sort_keys=True, default=str)}" for key in keys]
    except (ValueError, AttributeError, TypeError, RecursionError):
        return ["(the file cannot be parsed)"]
