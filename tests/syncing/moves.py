"""An item that changes the top of shared.txt, and a main that moves."""

from tests.branches import commit_to_main, on_main
from tests.sandbox import WORKS, Sandbox, task

LINES = [f"line {number}\n" for number in range(1, 13)]
EDITS = f"{WORKS}; sed 's/^line 2$/ours/' shared.txt > new && mv new shared.txt"
SETTLES = f"printf '{''.join(LINES).replace('line 2', 'ours and theirs')}' > shared.txt"


def shared(**changed):
    """As in `shared(n2="x")`."""
    return "".join(f"{changed[f'n{n}']}\n" if f"n{n}" in changed else line for n, line in enumerate(LINES, 1))


def in_review(project):
    project.commit({"shared.txt": shared()})
    project.plan(task(1), task(2), head="## Validation Commands\n\n- `test ! -f broken`")
    project.run(EDITS, "--jobs", "1", workflow="reviewed", expect=3)


def approved(project):
    in_review(project)
    project.phasegate("approve")


def move_beside(project):
    commit_to_main(project, {"shared.txt": shared(n11="theirs")})


def move_into_conflict(project):
    with on_main(project):
        project.commit({"shared.txt": shared(n2="theirs")}, "Reword line two\n\nIt was unclear.")


def sync(project, script=None, *args, expect=0):
    agent = ("--agent-cmd", project.agent(script)) if script else ("--no-agent",)
    return project.phasegate("sync", *agent, *args, expect=expect)


def subjects(project, span="main..HEAD"):
    return project.git("log", "--reverse", "--format=%s", span).split("\n")


def with_origin(project):
    """Gives a colleague's clone."""
    origin = project.root.parent / "origin.git"
    project.git("clone", "-q", "--bare", ".", str(origin))
    project.git("remote", "add", "origin", str(origin))
    project.git("fetch", "-q")
    project.git("clone", "-q", "--branch", "main", str(origin), str(origin.with_name("colleague")))
    (colleague := Sandbox(origin.with_name("colleague"))).identify()
    return colleague


def push_to_origin(project, files):
    colleague = with_origin(project)
    colleague.commit(files)
    colleague.git("push", "-q")
    project.git("fetch", "-q")
