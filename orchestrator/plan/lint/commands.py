"""Commands that would never end, would leave the repository, or still have a blank in them."""

from collections.abc import Iterator
from posixpath import join, normpath

from orchestrator.plan.files import is_outside
from orchestrator.plan.lint.problem import Problem
from orchestrator.plan.lint.subject import LintSubject
from orchestrator.plan.model import Task
from orchestrator.plan.shell import Invocation, calls, git_subcommand, unquote
from orchestrator.text import one_line, pattern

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
_BLANK = pattern(r"<[A-Za-z][\w ./-]{0,60}(?<! )>|\bpath/to/|\b(?:TBD|TODO|YOUR_\w+)\b")
_QUOTED = pattern(r"'[^']*+'|\"[^\"]*+\"")
_LEFT_TO_A_PERSON = pattern(r"(?s)(?:Run )?`(.+)`")
_OUTSIDE_FILE = pattern(r"Change `(.+)`, which is outside the repository")

_HINTS = {
    "command-hangs": "Use a command that ends by itself, or a script that starts the server, tests it and stops it.",
    "leaves-repository": "Work is done and checked in a fresh worktree, so use paths from the repository's root.",
    "placeholder": "Write the command out in full.",
}


def unfit_commands(subject: LintSubject) -> Iterator[Problem]:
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
    if not is_search and (blank := _BLANK.search(_QUOTED.sub("", command))):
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
