"""Files that two tasks would change at once, and files to change that are not there."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from posixpath import normpath

from orchestrator.patterns import pattern
from orchestrator.plan.fields import entries_under
from orchestrator.plan.files import is_outside, mentioned, read_files
from orchestrator.plan.lint.problem import Problem
from orchestrator.plan.lint.subject import Subject
from orchestrator.plan.model import Task
from orchestrator.plan.reach import Reach
from orchestrator.text import listing

_MUST_EXIST = pattern(r"(?i)(?:files to )?(?:modify|modified|edit|update|delete|修改|删除)")
_STARTS_SO = pattern(r"(?i)(?:modify|edit|delete) ++`([^`]++)`")
_MAY_BE_NEW = pattern(r"(?i)\b(?:create|new file|if (?:it |they )?(?:exists?|present|missing|needed))|\(new\b|新建")
_REFERENCE = pattern(r"(?i)\b(?:per|see|from|like|against|matching|using|run) ++\S++")
_NOT_ONE_FILE = pattern(r"[*?{<$…]|\.\.\.")


def shared_files(subject: Subject) -> Iterator[Problem]:
    if not any(task.files for task in subject.open):
        return
    tasks, reach = {task.id: task for task in subject.plan.tasks}, Reach(subject.plan.tasks)
    changers = defaultdict(list)
    for task in (tasks[id] for id in reach.order if not tasks[id].done):
        for path in dict.fromkeys(map(normpath, filter(_is_one_file, _to_change(task)))):
            changers[path].append(task.id)
    clashes = defaultdict(list)
    for path, ids in changers.items():
        # If each waits for the one before, all of them are in order.
        if loose := [id for pair in pairwise(ids) if not reach.waits(pair[1], pair[0]) for id in pair]:
            clashes[tuple(dict.fromkeys(loose))].append(path)
    for (first, second, *more), paths in clashes.items():
        message = f"tasks {first} and {second} can run side by side, and share {listing(paths, 3)}"
        message += f" (also at risk: {listing(more, 4)})" if more else ""
        hint = f"Make {second} wait for {first}, or expect a conflict and another attempt."
        yield Problem("shared-file", subject.line_of(paths[0], tasks[second]), message, hint, second)


def _to_change(task: Task) -> Sequence[str]:
    """A task that is one sentence lists no files. It is about the paths in its title, and not those it refers to."""
    if task.changes:
        return task.changes
    return [path for path in mentioned(_REFERENCE.sub("", task.title)) if path in task.files and "/" in path]


def missing_files(subject: Subject) -> Iterator[Problem]:
    wanted = list(_to_modify(subject))
    modified = {(task.id, path) for task, path, _ in wanted}
    # A task that names a file in any other way may be the one that makes it.
    named = (path for task in subject.plan.tasks for path in task.files if (task.id, path) not in modified)
    made = set(map(normpath, named))
    for task, path, line in wanted:
        if not task.done and _is_one_file(path) and normpath(path) not in made and subject.around.lacks(path):
            made.add(normpath(path))
            message = f"task {task.id} is to change {path}, which does not exist, and no task creates it"
            yield Problem("missing-file", line, message, "Correct the path, or list it under `Create:`.", task.id)


def _to_modify(subject: Subject) -> Iterator[tuple[Task, str, int]]:
    for index, (block, task) in enumerate(subject.blocks()):
        if not task or block.language is not None or _MAY_BE_NEW.search(block.text):
            continue
        paths = _STARTS_SO.findall(block.text)
        if _MUST_EXIST.fullmatch(block.label):
            entries = [block] if block.value else entries_under(subject.document.blocks, index)
            paths += (path for path, _ in read_files(entries))
        yield from ((task, path, block.line) for path in paths if path in task.files and not is_outside(path))


def _is_one_file(path: str) -> bool:
    return not (path.endswith("/") or _NOT_ONE_FILE.search(path))
