"""What an item needs of the checkout, asked before anything is written."""

import os
import shlex
from pathlib import Path, PurePosixPath

from orchestrator.engine.item import Item
from orchestrator.engine.recall import read_plan
from orchestrator.errors import InputError
from orchestrator.plan.model import Plan
from orchestrator.settings import FILE, LOCAL


def require_real_folders(item: Item) -> None:
    """Git keeps no file behind a link, and a link that came with a clone could aim our writes anywhere."""
    project = item.project
    for folder in map(PurePosixPath, (item.folder, project.archive)):
        for path in map(str, [*reversed(folder.parents[:-1]), folder]):
            if (project.root / path).is_symlink():
                hint = f"Name a real folder as `folders.work` in {FILE}, or remove the link: {_removal(item, path)}"
                raise InputError("linked-folder", f"{path} is a link, and git keeps no files behind one", hint=hint)
    local = project.local
    if local.is_symlink() and (_is_committed(item, LOCAL) or not local.is_dir() or project.relative(local)):
        message = f"{LOCAL} may be a link only if it is not committed, and leads to a folder outside the repository"
        raise InputError("linked-folder", message, hint=f"Remove the link: {_removal(item, LOCAL)}")


def require_plain_plan(item: Item) -> None:
    """An item is read from git, where a clean filter may leave a cipher or a pointer in place of the plan."""
    repo, path = item.project.repo, item.plan_path
    if repo.git.ask("check-attr", "-z", "filter", "--", path).out.endswith("\0unspecified\0"):
        return
    blob = repo.git.run("hash-object", "-w", f"--path={path}", "--stdin", stdin=os.fsdecode(item.plan_data))
    try:
        is_same = _work(read_plan(repo.objects.blob(blob) or b"", path, may_be_empty=True)) == _work(item.plan)
    except InputError:
        is_same = False
    if not is_same:
        hint = f"Exempt it with the line `{Path(path).name} -filter` in .gitattributes, and commit that."
        raise InputError("filtered-plan", f"a git filter would change the tasks or checks of {path}", hint=hint)


def _work(plan: Plan) -> object:
    return plan.checks, [(task.id, task.checks) for task in plan.tasks]


def _is_committed(item: Item, path: str) -> bool:
    return bool(item.project.repo.objects.id(f"HEAD:{path}"))


def _removal(item: Item, path: str) -> str:
    return f"{'git rm' if _is_committed(item, path) else 'rm'} {shlex.quote(os.path.relpath(item.project.root / path))}"
