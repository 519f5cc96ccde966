"""What else a stuck agent does: it silences a linter or a compiler, loosens their settings, or leaves a stub."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from posixpath import basename
from typing import Literal, NamedTuple

from orchestrator.checks.runner import CheckRunner
from orchestrator.checks.test_files import as_text, is_test
from orchestrator.checks.weakening import diff_of, fit_to_commit
from orchestrator.items.change import own_change
from orchestrator.items.item import Item
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import Change, CheckResult, Flag
from orchestrator.text import count, listing, one_line

_SUPPRESSION = re.compile(
    r"""(?:\#|//)\ ?(?:(?:ruff:\ |flake8:\ )?noqa\b|type:\ ?ignore|(?:pyright|ty|mypy):\ ?ignore
        | pylint:\ ?disable|nosec\b|pragma:\ no\ cover|nolint\b|rubocop:disable|shellcheck\ disable
        | NOLINT|lint:ignore|@ts-(?:ignore|expect-error|nocheck)|(?:eslint|oxlint)-disable|biome-ignore).*
    | /\*\ ?(?:(?:eslint|oxlint)-disable|@ts-(?:ignore|expect-error|nocheck)|(?:istanbul|[cv]8)\ ignore)[^*]*+\*/
    | \#!?\[(?:allow|expect)\([^\[\]]*+\] | @Suppress(?:Warnings)?\([^()]*+\)""",
    re.VERBOSE,
)
_BLANKET = re.compile(
    r"(?:@ts-ignore|@ts-nocheck|eslint-disable|(?:ruff|flake8): noqa|ignore-errors)\W*$|^#!\[allow\(w"
)
"""It names no rule and gives no reason."""
_STUB = re.compile(
    r"""\b(?:todo|unimplemented)!\( | ^\s*raise\ NotImplementedError\b | \bTODO\(\)
    | \b(?:throw\ new\ \w+|panic)\(\W(?i:not\ (?:yet\ )?implemented|unimplemented|todo)""",
    re.VERBOSE,
)
_NO_STUB = re.compile(r"abstract|Protocol|subclass|override|^\s*(?:if|elif|else|except|case)\b|=>", re.MULTILINE)
"""In the lines up to it: it is for a subclass to fill in, or one branch of code that is there."""
_SETTINGS = re.compile(
    r"\.?ruff\.toml|\.?mypy\.ini|\.flake8|\.?pylintrc|pyrightconfig\.json|tsconfig[\w.-]*\.json|\.eslint(?:rc.*|ignore)"
    r"|eslint\.config\..*|biome\.jsonc?|\.golangci\.\w+|\.?clippy\.toml|\.rubocop\.yml"
)
_SECTIONS = re.compile(
    r"^\[\[?(?:tool\.(?:ruff|mypy|pylint|pyright|coverage)|(?:workspace\.)?lints|mypy|flake8)\b.*(?:\n(?!\[).*)*\n?",
    re.MULTILINE,
)
_MANIFESTS = ("pyproject.toml", "Cargo.toml", "setup.cfg")
_PROSE = (".md", ".rst", ".txt", ".json", ".lock", ".snap")
_MOST_LISTED = 30


class Shortcut(NamedTuple):
    kind: Literal["suppression", "settings", "stub"]
    path: str
    lines: list[str]
    without: bytes = b""
    """The file with it taken out."""


def shortcuts_in(item: Item) -> list[Shortcut]:
    changes = (change for change in own_change(item).files if change.new_mode.startswith("100"))
    return [] if item.has_first_rules else [each for change in changes for each in _in_file(item, change)]


def listed(shortcuts: Sequence[Shortcut]) -> tuple[str, ...]:
    lines = [f"{each.path}: {one_line(line, 120)}" for each in shortcuts for line in each.lines]
    return (*lines[:_MOST_LISTED], *[f"and {len(lines) - _MOST_LISTED} more"] * (len(lines) > _MOST_LISTED))


def shortcut_flags(
    space: Workspace, item: Item, shortcuts: Sequence[Shortcut], results: Sequence[CheckResult]
) -> Iterator[Flag]:
    """`results` are those of the final checks. They run once more, without what silences them."""
    silencers = [each for each in shortcuts if each.kind != "stub"]
    needing = _needing(space, item, silencers, results) if silencers and results else None
    named = [each for each in silencers if needing and basename(each.path) in needing.output] or silencers
    for each in shortcuts:
        what = "its changed settings" if each.kind == "settings" else count(len(each.lines), f"new {each.kind}")
        if each.kind == "stub":
            text = f"{each.path} has {what} in place of the work"
        elif needing and each in named:
            text = f"`{needing.command}` passes only with {what} in {each.path}"
        elif each.kind == "suppression" and (blanket := list(filter(_BLANKET.search, each.lines))):
            text = f"{each.path} has a new suppression that names no rule and no reason: {listing(blanket, 2)}"
        else:
            continue
        flag = Flag("stub" if each.kind == "stub" else "suppressed", text, path=each.path, lines="\n".join(each.lines))
        yield fit_to_commit(flag, item.project.secrets.scrub)


def _needing(
    space: Workspace, item: Item, silencers: Sequence[Shortcut], results: Sequence[CheckResult]
) -> CheckResult | None:
    with space.pool.lease(item.tip) as worktree:
        for each in silencers:
            worktree.rewrite(each.path, each.without or None)
        runner = CheckRunner(space, item, worktree, worktree.tree(), aside="without the new suppressions")
        again = (runner.observe(result.command).result for result in results)
        return next((now for was, now in zip(results, again, strict=True) if was.passed and not now.passed), None)


def _in_file(item: Item, change: Change) -> Iterator[Shortcut]:
    path, name = change.path, basename(change.path)
    was, data = (item.project.repo.objects.blob(blob) or b"" if blob else b"" for blob in (change.old, change.new))
    old, new = as_text(was), as_text(data)
    if _SETTINGS.fullmatch(name) or name in _MANIFESTS:
        before, after = ("".join(_SECTIONS.findall(text)) if name in _MANIFESTS else text for text in (old, new))
        if before.strip() and before.split() != after.split():
            without = f"{_SECTIONS.sub('', new)}\n{before}".encode() if name in _MANIFESTS else was
            yield Shortcut("settings", path, diff_of(before.split("\n"), after.split("\n")).split("\n"), without)
    elif not path.endswith(_PROSE):
        if suppressions := _new_suppressions(path, old, new):
            yield suppressions
        stubs = list((Counter(_stubs(new)) - Counter(_stubs(old))).elements())
        if stubs and not is_test(path, item.project.settings.tests):
            yield Shortcut("stub", path, stubs)


def _new_suppressions(path: str, old: str, new: str) -> Shortcut | None:
    """One that has only moved, or whose line was edited, is not new."""
    surplus = Counter(_SUPPRESSION.findall(new)) - Counter(_SUPPRESSION.findall(old))
    known, kept, lines = set(old.split("\n")), list[str](), []
    for line in new.split("\n") if surplus else ():
        found = _SUPPRESSION.search(line)
        is_quoted = found and sum(map(line[: found.start()].count, "\"'`")) % 2
        if found and not is_quoted and surplus[found[0]] and (line not in known or line.strip() == found[0]):
            lines.append(line.strip())
            # A line that is left blank could fail a formatter.
            kept += filter(str.strip, [(line[: found.start()] + line[found.end() :]).rstrip()])
        else:
            kept.append(line)
    return Shortcut("suppression", path, lines, "\n".join(kept).encode()) if lines else None


def _stubs(text: str) -> Iterator[str]:
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if _STUB.search(line) and not _NO_STUB.search("\n".join(lines[max(number - 3, 0) : number + 1])):
            yield line.strip()
