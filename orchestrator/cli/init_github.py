"""`init --github`."""

from orchestrator.ci.workflows import FOLDER, write_workflows
from orchestrator.cli.output import Terminal, emit
from orchestrator.items.project import Project

_OUTCOMES = {
    "written": ("wrote", "green"),
    "unchanged": ("already there:", "dim"),
    "kept": ("kept yours, which differs (remove it to get a new one):", "yellow"),
}


def init_github(project: Project, uses: str | None, *, as_json: bool) -> None:
    setup = write_workflows(project, uses)
    if as_json:
        emit(setup)
        return
    line = Terminal().line
    for file in setup.files:
        line(_OUTCOMES[file.outcome], f" {file.path}")
    if setup.is_guess and any(file.outcome == "written" for file in setup.files):
        line("\n", ("note: ", "yellow"), f"they say `uses: {setup.uses}`, which is a guess.")
        line("Put a copy of phasegate there, or correct those lines. --uses OWNER/REPOSITORY@REF sets them.")
    line("\n", "On GitHub, make the job `verify` a required check.")
    line(f"For an agent to do the tasks there, add the secret {setup.secret} and run `phasegate waves` under Actions.")
    line("next: ", (f"git add {FOLDER} && git commit -m 'Add the phasegate workflows'", "bold"))
