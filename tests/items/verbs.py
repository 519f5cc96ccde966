"""What the tests of several items share."""

from tests.sandbox import WORKS, plan_text, task

CLIENT = "17+13,16_client"


def split(project, *names, parent="agent-work/net", commit=True):
    """One folder for each name, whose single task has the folder's number."""
    numbers = {name: int(name.replace("+", "_").partition("_")[0]) for name in names}
    files = {f"{parent}/{name}/PLAN.md": plan_text(task(number)) for name, number in numbers.items()}
    (project.commit if commit else project.write)(files)


def finish(project, *targets, script=WORKS):
    """Complete each item on a branch of its own, and end on main."""
    for target in targets:
        project.run(script, target=target)
        project.git("switch", "-q", "main")


def run_all(project, *args, script=WORKS, expect=0):
    return project.phasegate("run", "--all", "--agent-cmd", project.agent(script), *args, expect=expect)


def refusal(project, *args, expect=2):
    """The error of a command, which must have moved no ref and touched no file of the checkout."""

    def state():
        refs, files = project.snapshot()
        return refs, {path: data for path, data in files.items() if ".phasegate" not in path.parts}

    before = state()
    error = project.phasegate(*args, "--json", expect=expect).json["error"]
    assert state() == before
    return error


def listed(project):
    return {row["item"]: row for row in project.phasegate("status", "--json").json["items"]}


def parts(project, revision="HEAD"):
    return [path.removesuffix(".txt") for path in project.files(revision) if path.endswith(".txt")]
