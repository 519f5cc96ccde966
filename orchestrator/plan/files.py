"""The files that a task names, and the folder that they are in.

A plan may be about one package of a larger repository. Its checks still run at the root, and its paths start there.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from posixpath import dirname, join, normpath

from msgspec.structs import replace

from orchestrator.plan.markdown import Block, split_spans
from orchestrator.plan.model import Mutant, Plan, Task
from orchestrator.text import pattern

_READ_ONLY = pattern(r"read|review|ref|verify|inspect|use|see|check|context|no change|参考|阅读|只读")
_LINE_NUMBERS = pattern(r"(?::[:~L]?\d|::|#L\d).*")
_PATH = pattern(r"[\w~./\\*@$\[{(][^\s=\"'<>|]*+")
_EXTENSION = pattern(r"\.[A-Za-z]\w{0,9}$")
_BARE_NAME = pattern(r"[A-Z][a-z]+file|LICENSE|README|CHANGELOG|CODEOWNERS|NOTICE|VERSION")
_JOINER = pattern(r"(?:[\s,;，、+&→>/-]|and\b|to\b|\([^()]*+\))*+")
_ASIDE = pattern(r"\([^()]*+\)(?!\S*/)|\s[—–-]\s.*")
_LINK = pattern(r"\[([^\[\]]*+)\]\([^()]*+\)")
_DRIVE = pattern(r"[A-Za-z]:[\\/]")
_FILE_TYPES = frozenset(
    """bash c cc cfg conf cpp cs csproj css csv dart env ex exs go gradle graphql h hpp html ini ipynb java js json
    jsx kt kts lock lua md mdx mjs mod mts php prisma proto ps1 py razor rb rs rst scala scss sh sln sql svelte swift
    tf toml ts tsx txt vue xaml xml yaml yml zig""".split()  # noqa: SIM905
)
_DOTTED_WORD = pattern(r"(?<![\w./\\:~@$<{*}>-])[\w@-]*+[./](?:[\w./@*-]|\[[\w.]++\]|\(\w++\)/)++", re.ASCII)

_MANIFESTS = (
    *("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "pom.xml", "build.gradle"),
    *("build.gradle.kts", "Gemfile", "composer.json", "mix.exs", "pubspec.yaml", "Makefile"),
)
_LIST = pattern(r"[;\n]|\|\||(?<![&>])&(?![&>])")
_FILE = pattern(r"[\w@+-]*[./][\w./@+-]*\w")


def mentioned(text: str) -> tuple[str, ...]:
    """The paths in running text. `a.b` and `and/or` are none, and nor is a route or an address."""
    found = []
    for word in _DOTTED_WORD.findall(text) if "." in text or "/" in text else ():
        path = word.rstrip(".*") if not word.endswith("/*") else word
        folder, slash, name = path.rpartition("/")
        stem, dot, extension = name.rpartition(".")
        if slash:
            is_path = path[0] != "/" and (not name or name == "*" or (dot and extension.isalpha()))
        else:
            is_file = extension in _FILE_TYPES and not (extension == "js" and stem.istitle())
            is_path = is_file if stem else extension.endswith(("rc", "ignore", "env"))
        if is_path and not folder.startswith(".."):
            found.append(path)
    return tuple(dict.fromkeys(found) if len(found) > 1 else found)


def read_files(entries: Iterable[Block]) -> Iterator[tuple[str, bool]]:
    """Each path, and whether the task means to change it."""
    for entry in entries:
        if entry.language is None:
            changes = not (entry.label and _READ_ONLY.match(entry.label))
            for path in _paths(entry.value if len(entry.label) > 1 and "." not in entry.label else entry.text):
                yield path, changes


def is_outside(path: str) -> bool:
    if path.startswith(("/", "~", "$", "\\")) or (":" in path and _DRIVE.match(path)):
        return True
    return ".." in path and normpath(path.replace("\\", "/")).partition("/")[0] == ".."


def _paths(text: str) -> Iterator[str]:
    parts = split_spans(_LINK.sub(r"\1", text) if "](" in text else text)
    if len(parts) == 1:
        words = _ASIDE.sub("", parts[0][:4000]).replace(",", " ").split()
        yield from filter(_is_path, (_LINE_NUMBERS.sub("", word).rstrip(".;:") for word in words))
        return
    listed = False
    only_spans = not "".join(parts[::2]).strip(", ")
    for index in range(1, len(parts), 2):
        joined = bool(_JOINER.fullmatch(parts[index - 1]))
        # Spans in the remark after a list name functions and neighbours, not the task's files.
        if listed and not joined:
            return
        path = _LINE_NUMBERS.sub("", parts[index])
        if _is_path(path) or (only_spans and path and not path.endswith(")")):
            listed = True
            yield path


def _is_path(text: str) -> bool:
    if not _PATH.fullmatch(text) or "://" in text or text.endswith(")") or text.lower() in ("n/a", "and/or"):
        return False
    return "/" in text or text[0] == "." or bool(_EXTENSION.search(text) or _BARE_NAME.fullmatch(text))


def from_root(plan: Plan) -> Plan:
    """The plan with the `folder` of its front matter spelled out in each check and path."""
    folder = plan.front.folder

    def commands(given: Iterable[str]) -> tuple[str, ...]:
        return tuple(run_in(folder, command) for command in given)

    def paths(given: Iterable[str]) -> tuple[str, ...]:
        return tuple(path_in(folder, path) for path in given)

    def mutants(given: Iterable[Mutant]) -> tuple[Mutant, ...]:
        return tuple(replace(m, file=path_in(folder, m.file), check=m.check and run_in(folder, m.check)) for m in given)

    def moved(task: Task) -> Task:
        return replace(
            task,
            files=paths(task.files),
            changes=paths(task.changes),
            checks=commands(task.checks),
            falsifiers=commands(task.falsifiers),
            inferred=commands(task.inferred),
            mutants=mutants(task.mutants),
        )

    return replace(
        plan, tasks=tuple(map(moved, plan.tasks)), checks=commands(plan.checks), mutants=mutants(plan.mutants)
    )


def run_in(folder: str, command: str) -> str:
    # After `cd x && a; b`, the shell would run `b` at the root if there were no `x`.
    return f"cd {shlex.quote(folder)} {'|| exit;' if _LIST.search(command) else '&&'} {command}"


def path_in(folder: str, path: str) -> str:
    if path.startswith((f"{folder}/", "~", "$")) or is_outside(join(folder, path)):
        return path
    return normpath(f"{folder}/{path}")


def doubtful_folder(plan: Plan, places: Sequence[str], exists: Callable[[str], object]) -> str | None:
    """A folder that the plan's checks may have been written for, though it names none.

    `places` are where the plan lies and where the user stands. Each counts, and so does each folder above it, if it
    is a package or has a file that the plan names.
    """
    commands = " ".join([*plan.checks, *(command for task in plan.tasks for command in task.checks)])
    if plan.front.folder or not commands:
        return None
    named = dict.fromkeys([*_MANIFESTS, *_FILE.findall(commands), *(path for t in plan.tasks for path in t.files)])
    for folder in places:
        while folder not in ("", "."):
            if folder not in commands and any(exists(normpath(f"{folder}/{name}")) for name in named):
                return folder
            folder = dirname(folder)
    return None
