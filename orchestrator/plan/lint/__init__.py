"""What is wrong with a Markdown plan, or likely to go wrong. Each rule is a function from values to problems."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from posixpath import join, normpath

from orchestrator.plan.fields import entries_under, misspelt_fields
from orchestrator.plan.files import is_outside, mentioned, read_files
from orchestrator.plan.graph import Reach
from orchestrator.plan.lint.requirements import changed_specs, uncovered_requirements
from orchestrator.plan.lint.subject import LintSubject, Surroundings
from orchestrator.plan.markdown import read_document, split_spans
from orchestrator.plan.model import LATEST, HowToRead, Task
from orchestrator.plan.problems import Problem
from orchestrator.plan.reader import read_plan
from orchestrator.plan.shell import Invocation, calls, git_subcommand, unquote
from orchestrator.text import listing, one_line, pattern

_FEW = 3

_MUST_EXIST = pattern(r"(?i)(?:files to )?(?:modify|modified|edit|update|delete|修改|删除)")
_STARTS_SO = pattern(r"(?i)(?:modify|edit|delete) ++`([^`]++)`")
_MAY_BE_NEW = pattern(r"(?i)\b(?:create|new file|if (?:it |they )?(?:exists?|present|missing|needed))|\(new\b|新建")
_REFERENCE = pattern(r"(?i)\b(?:per|see|from|like|against|matching|using|run) ++\S++")
_NOT_ONE_FILE = pattern(r"[*?{<$…]|\.\.\.")

_BLANK = pattern(
    r"""\b(?:TB[DC]|TXXX)\b(?!-) | \[NEEDS\ CLARIFICATION | (?<!\S)\?{3,}+(?!\S) | 待定(?!义) | 待补充
    | \b(?:TODO|FIXME)\b (?=\s?[:：\])>]|[\s*_.]*+$) | ^[*_]*+(?:TODO|FIXME)\b(?![-.])
    | (?i: \bto\ be\ (?:determined|decided)\b(?!\ (?:by|at|from)\b) | \bfill\ (?:this\ in|in\ (?:later|details))\b
         | \bimplement\ later\b | \blorem\ ipsum\b | ^tbd\b | :\ tbd\b | \[(?:feature|project)\ name\] )""",
    re.VERBOSE,
)
_ABOUT_BLANKS = pattern(
    r"(?i)\b(?:no|without|zero|any|remove[sd]?|replace[sd]?|resolve[sd]?|leave)\b"
    r"\W++(?:\w++\W++){0,3}(?:TBD|TODO|FIXME|NEEDS)"
    r"|placeholders?\b\W*+(?:scan|check|\(|such|like)|(?:TBD|TODO)\W{1,4}(?:or )?(?:TBD|TODO|FIXME)|占位|无 ?TBD"
)
_QUOTED = pattern(r"\"[^\"]{0,80}+\"|“[^“”]{0,80}+”|「[^「」]{0,80}+」")

_RUNNER = r"(?:bunx?|bundle|cargo|deno|dotnet|just|make|mix|npm|npx|pnpm|poetry|python[\d.]*|uvx?|yarn)"
_NEVER_ENDS = pattern(
    rf"(?:{_RUNNER} (?:(?:run|exec|task|-m|manage\.py) )?)*"
    r"(?:(?:gunicorn|http\.server|http-server|nano|nodemon|ptw|runserver|uvicorn|vim?|watch)(?: |$)"
    r"|vite(?:$| dev| preview| --port)|flask (?:\S+ ){0,2}run\b|sleep inf|tail (?:\S+ )?-[fF]\b"
    r"|(?:astro|hugo|jekyll|mkdocs|next|ng|nuxt|rails|wrangler) (?:dev|server?|start)\b)"
    rf"|{_RUNNER} (?:run |task )?(?:(?:dev|preview|server?|start)|(?:\w+:)?watch)(?: |$)"
    r"|docker[ -]compose (?!.* (?:-d|--detach|--wait|--abort-on\S+|--exit-code-from)\b)(?:\S+ ){0,4}up\b"
    r"|.* --(?:watch|watchAll|looponfail)(?:$| (?!false))"
)
_ASKS_FOR_HELP = {"--help", "--version", "-h"}
_HOME = pattern(r"(?:[\w-]*+=|\d?>>?)?(?:~/|~$|\$\{?HOME\b|/(?:home|Users|root)/|[A-Za-z]:\\)")
_SHELL_BLANK = pattern(r"<[A-Za-z][\w ./-]{0,60}(?<! )>|\bpath/to/|\b(?:TBD|TODO|YOUR_\w+)\b")
_SHELL_QUOTED = pattern(r"'[^']*+'|\"[^\"]*+\"")
_LEFT_TO_A_PERSON = pattern(r"(?s)(?:Run )?`(.+)`")
_OUTSIDE_FILE = pattern(r"Change `(.+)`, which is outside the repository")

_HINTS = {
    "command-hangs": "Use a command that ends by itself, or a script that starts the server, tests it and stops it.",
    "leaves-repository": "Work is done and checked in a fresh worktree, so use paths from the repository's root.",
    "placeholder": "Write the command out in full.",
}


def lint_plan(data: bytes, name: str, around: Surroundings, how: HowToRead = LATEST) -> list[Problem]:
    of_order: list[Problem] = []
    plan = read_plan(data, name, may_be_empty=True, problems=of_order, how=how)
    if not (plan.tasks or plan.front.workflow):
        hint = "Write each as `### Task 1: Title` or `- [ ] 1. Title`."
        return [Problem("no-tasks", 1, "the plan has no tasks", hint)]
    subject = LintSubject(plan, read_document(data, name), around)
    rules = [_unchecked, _misspelt, _blanks, _unfit_commands, _missing_files, uncovered_requirements, changed_specs]
    # Until the order is sound, nobody can say which tasks run side by side.
    if not of_order:
        rules.append(_shared_files)
    return [*of_order, *(problem for rule in rules for problem in rule(subject))]


def _misspelt(subject: LintSubject) -> Iterator[Problem]:
    for task in subject.open:
        for text in misspelt_fields(task):
            problem, _, hint = text.partition(". ")
            yield Problem("misspelt-field", task.line, f"in task {task.id}, {problem}", hint, task.id)


def _unchecked(subject: LintSubject) -> Iterator[Problem]:
    if subject.plan.checks or subject.around.checks:
        return
    tasks = [task for task in subject.open if not task.checks]
    # Most tools' plans never name a check. That is one thing to say, not one for each task.
    if len(tasks) > _FEW and not any(task.checks for task in subject.plan.tasks):
        message = f"no task has a check, so nothing would prove {listing([task.id for task in tasks], 4)}"
        hint = "List a command under `## Validation Commands`, or under `checks:` in phasegate.yaml."
        yield Problem("no-check", tasks[0].line, message, hint)
        return
    for task in tasks:
        hint = "Add a line such as - Check: `pytest -q`. Without one, only the repository's own tests can judge it."
        yield Problem("no-check", task.line, f"task {task.id} has no check", hint, task.id)


def _shared_files(subject: LintSubject) -> Iterator[Problem]:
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


def _missing_files(subject: LintSubject) -> Iterator[Problem]:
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


def _to_modify(subject: LintSubject) -> Iterator[tuple[Task, str, int]]:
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


def _blanks(subject: LintSubject) -> Iterator[Problem]:
    """Blanks that the author meant to fill in. A plan that only talks about such blanks has none."""
    for block, task in subject.blocks():
        if block.language is not None or block.ticked or (task and task.done):
            continue
        prose = _QUOTED.sub("…", "…".join(split_spans(block.text)[::2]))
        if (blank := _BLANK.search(prose)) and not _ABOUT_BLANKS.search(prose):
            message = f"{f'task {task.id}' if task else 'the plan'} has the placeholder {blank[0].strip('*_[]: ')!r}"
            hint = "Say what is meant, or an agent will guess."
            yield Problem("placeholder", block.line, message, hint, task.id if task else None)


def _unfit_commands(subject: LintSubject) -> Iterator[Problem]:
    """Commands that would never end, would leave the repository, or still have a blank in them."""
    owners: list[Task | None] = [None, *subject.open]
    for task in owners:
        owner, id = task or subject.plan, task.id if task else None
        # The reader makes a manual step of a command that it can tell is unfit. Its author should still know.
        manual = [match[1] for step in owner.manual if (match := _LEFT_TO_A_PERSON.fullmatch(step))]
        for command in [*owner.checks, *(each for each in manual if "`" not in each)]:
            if fault := _fault(command):
                fate = "" if command in owner.checks else ", so it is left to a person"
                message = f"`{one_line(command, 70)}` {fault[1]}{fate}"
                yield Problem(fault[0], subject.line_of(command, task), message, _HINTS[fault[0]], id)
        for path in (match[1] for step in owner.manual if (match := _OUTSIDE_FILE.fullmatch(step))):
            message = f"{path} is outside the repository, so changing it is left to a person"
            yield Problem("leaves-repository", subject.line_of(path, task), message, _HINTS["leaves-repository"], id)


def _fault(command: str) -> tuple[str, str] | None:
    found = list(calls(command))
    if "timeout " not in command and any(map(_never_ends, found)):
        return "command-hangs", "runs until it is stopped"
    if any(call.program == "gh" or git_subcommand(call) == "push" for call in found) or _leaves(found):
        return "leaves-repository", "reaches outside the repository"
    is_search = any(call.program in ("grep", "rg") or git_subcommand(call) == "grep" for call in found)
    if not is_search and (blank := _SHELL_BLANK.search(_SHELL_QUOTED.sub("", command))):
        return "placeholder", f"has the placeholder {blank[0]!r}"
    return None


def _never_ends(call: Invocation) -> bool:
    words = [call.program, *map(unquote, call.words[1:20])]
    return call.then != "&" and _ASKS_FOR_HELP.isdisjoint(words) and bool(_NEVER_ENDS.match(" ".join(words)))


def _leaves(found: list[Invocation]) -> bool:
    """Other absolute paths are programs, /dev/null, routes and patterns more often than they are files."""
    folder = "."
    for call in found:
        words = list(map(unquote, call.words))
        moves = call.program in ("cd", "pushd")
        places = [word for word in words if word.startswith("../")]
        places += words[1:2] if moves else words[2:3] if words[:2] in (["git", "-C"], ["make", "-C"]) else []
        if any(map(_HOME.match, words)) or any(is_outside(join(folder, each)) for each in places if each[:1] != "$"):
            return True
        if moves:
            folder = normpath(join(folder, words[-1].lstrip("$")))
    return False
