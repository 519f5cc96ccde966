"""Tells a fault of the machine from one of the work. No agent can mend the first kind, so it pauses the run."""

import os
import posixpath
import re
import shlex
from pathlib import Path

from orchestrator.errors import Paused
from orchestrator.items.project import Project
from orchestrator.journal.evidence import CheckResult, Failure
from orchestrator.process.launcher import NOT_FOUND
from orchestrator.repo.disks import require_room
from orchestrator.repo.worktrees.inferred import changed_needs
from orchestrator.repo.worktrees.setup import SetupFailed
from orchestrator.repo.worktrees.worktree import Worktree
from orchestrator.runners.installers import (
    INSTALLERS,
    ecosystem_of,
    is_declared,
    is_offline,
    missing_packages,
    needs_of,
)
from orchestrator.settings import FILE

_MISSING = re.compile(
    r"not found|no such file|can(?:no|')t (?:open|find)|could not (?:find|read)|does not exist|failed to (?:read|load)",
    re.IGNORECASE,
)
_PATH = re.compile(r"[\w.+@/-]+")
_WATCHES = re.compile(r"watching for|watch (?:mode|usage)|waiting for (?:file )?changes", re.IGNORECASE)
_NOT_SH = re.compile(
    r"sh: 1: (?:(?:source|\[\[|shopt|pushd): not found|Syntax error|Bad substitution|set: Illegal option)"
)
_KEPT = "Then run again. Finished work is kept."


def provide_for_change(worktree: Worktree, base: str) -> Failure | None:
    """A set-up that fails is the staged change's fault only if it works on `base` now, and had its network."""
    try:
        worktree.provide()
    except SetupFailed as error:
        if not worktree.staged(base) or is_offline(error.output):
            raise
        failed = error
    else:
        fault = worktree.setup_fault
        if not fault or fault.exit_code == NOT_FOUND or is_offline(fault.output):
            return None
        if not changed_needs(worktree.repo, worktree.staged(base)):
            return None
        failed = fault
    tree = worktree.tree()
    worktree.restore(base, base)
    worktree.provide()
    fails_anyway = worktree.setup_fault
    worktree.restore(tree, base)
    worktree.setup_fault = fails_anyway
    return None if fails_anyway else Failure("setup", f"with its change, {failed.summary}", failed.output)


def rule_out_setup(project: Project, commit: str, folder: Path, who: str, command: str, output: str) -> None:
    """Pause if a command failed on a full disk, or for want of a file that it names and only the checkout has."""
    require_room([folder, project.root], f"{who} failed")
    root, objects = project.root, project.repo.objects
    missed = {path for line in output.split("\n") if _MISSING.search(line) for path in _paths(line)}
    for path in _paths(command):
        local = path in missed and (root / path).is_file() and not (folder / path).exists()
        if local and not path.startswith("../") and not objects.id(f"{commit}:{path}"):
            raise Paused(
                "local-file",
                f"set-up fault: {who} needs {path}, which git does not track, so no worktree has it",
                hint=(
                    f"Commit it, have `setup` make it, list it in .worktreeinclude if git ignores it, or name it by "
                    f"its full path, {root / path}. Then run again. Finished work is kept."
                ),
            )
    _rule_out_sibling(project, folder, who, output)


def _rule_out_sibling(project: Project, folder: Path, who: str, output: str) -> None:
    """A tool names what is missing as it was given, or by its full path."""
    beside = rf"(?:\.\./|{re.escape(folder.parent.name)}/)(\w[\w.-]*)"
    for name in re.findall(beside, output) if _MISSING.search(output) else ():
        is_nowhere_here = not any(os.path.lexists(each / name) for each in (folder, folder.parent))
        if is_nowhere_here and (project.root.parent / name).exists() and name != project.root.name:
            link = f'ln -sfn "$PHASEGATE_CHECKOUT/../{name}" ../{name}'
            message = f"set-up fault: {who} needs ../{name}, which is beside your checkout and not beside its worktrees"
            hint = f"To share it with them, begin `setup` in {FILE} with: {link}\n{_KEPT}"
            raise Paused("local-file", message, hint=hint)


def rule_out_machine(project: Project, worktree: Worktree, tree: str, result: CheckResult) -> None:
    """For a check that has failed: it waits for changes, is written for bash, or lacks a declared dependency."""
    who = f"set-up fault: the check `{result.command}`"
    if result.fault.startswith("timed out") and _WATCHES.search(result.output[-1000:]):
        hint = f"Give it its flag for a single run, such as --run or --watchAll=false. {_KEPT}"
        raise Paused("watch-mode", f"{who} watches for changes, and never ends", hint=hint)
    if said := _NOT_SH.search(result.output):
        hint = f"Checks run with sh. Write it as bash -c {shlex.quote(result.command)}. {_KEPT}"
        raise Paused("missing-program", f"{who} is not one that sh understands ({said[0]})", hint=hint)
    if not (missing := missing_packages(result.output)):
        return
    repo = project.repo
    manifests = (path for path in repo.paths(tree) if ecosystem_of(path) and posixpath.basename(path) not in INSTALLERS)
    needs = "\n".join(line for path in manifests for line in needs_of(path, repo.objects.blob(f"{tree}:{path}")))
    own = {posixpath.splitext(part)[0] for path in repo.paths(tree) for part in path.split("/")}
    for name in missing:
        # What the repository has under that name is a workspace's own package, which a task may still have to build.
        if is_declared(name, needs) and (worktree.setup_fault or name.rpartition("/")[2] not in own):
            message = f"{who} needs {name}, which the project depends on and its worktree does not have"
            hint = f"Install it in your checkout, or have `setup` in {FILE} do so. {_KEPT}"
            if fault := worktree.setup_fault:
                message, hint = f"{message}: {fault.message.removeprefix('set-up fault: ')}", fault.hint
            raise Paused("setup-failed", message, hint=hint)


def _paths(text: str) -> list[str]:
    return [posixpath.normpath(word) for word in _PATH.findall(text)]
