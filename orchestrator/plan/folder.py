"""A plan that is about one package of a larger repository. Checks run at the root, and paths start there."""

import posixpath
import shlex
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from orchestrator.patterns import pattern
from orchestrator.plan.files import is_outside
from orchestrator.plan.model import Mutant, Plan, Task

_MANIFESTS = (
    *("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "pom.xml", "build.gradle"),
    *("build.gradle.kts", "Gemfile", "composer.json", "mix.exs", "pubspec.yaml", "Makefile"),
)
_LIST = pattern(r"[;\n]|\|\||(?<![&>])&(?![&>])")
_FILE = pattern(r"[\w@+-]*[./][\w./@+-]*\w")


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
    if path.startswith((f"{folder}/", "~", "$")) or is_outside(posixpath.join(folder, path)):
        return path
    return posixpath.normpath(f"{folder}/{path}")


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
            if folder not in commands and any(exists(posixpath.normpath(f"{folder}/{name}")) for name in named):
                return folder
            folder = posixpath.dirname(folder)
    return None
