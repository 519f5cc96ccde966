"""`new`: a plan from the template. Where the workflow begins with documents, the item starts at once."""

import re
from pathlib import Path

from orchestrator.agents.calling import Caller
from orchestrator.agents.choosing import agents_for, remarks_on, require_installed, with_installed_agent
from orchestrator.commands.lint import ProjectFiles
from orchestrator.commands.run import run_item
from orchestrator.errors import Failed, InputError, Waiting
from orchestrator.items.item import Item
from orchestrator.items.new import new_item
from orchestrator.items.options import Options
from orchestrator.items.project import Project
from orchestrator.items.rules import require_allowed_workflow
from orchestrator.items.store import Store
from orchestrator.items.target import OWN_NAME, PlanFile, item_name, resolve_started
from orchestrator.items.workspace import Workspace
from orchestrator.journal.evidence import total
from orchestrator.phases.documents import AgentDraft, have_written
from orchestrator.plan.lint import lint_plan
from orchestrator.plan.reader import read_plan
from orchestrator.progress import Listener, Progress
from orchestrator.repo.folders import make_local
from orchestrator.text import decode, one_line, read_file

_WORDS_IN_A_NAME = 6


def new(
    project: Project,
    name: str,
    goal: str,
    options: Options,
    say: Listener,
    tier: int | None = None,
    source: Path | None = None,
) -> Item:
    """With an agent, a `name` of several words is the goal, and the agent drafts the tasks."""
    project.require_person("new")
    workflow = project.workflow(options.workflow or project.settings.workflow)
    is_drafted = bool(options.agent or options.agent_command or source)
    notes = _read_notes(source) if source else ""
    if is_drafted and workflow.writes_plan:
        message = f"on the {workflow.name} workflow, an agent writes the documents during the run"
        raise InputError(
            "usage", message, hint="Leave the agent and --from out here, and give the agent to `phasegate run`."
        )
    project.require_committable() if workflow.writes_plan or is_drafted else project.head()
    title = one_line(name.rpartition("/")[2])
    if is_drafted and " " in name.strip():
        title, goal = one_line(name, 72), goal or name
        name = "-".join(re.findall(r"\w+", name.lower())[:_WORDS_IN_A_NAME])
    path = _free_path(project, name)
    pinned = options.workflow or (project.settings.workflow if workflow.writes_plan else None)
    data = project.templates.document(
        OWN_NAME, title=title, goal=goal, workflow=pinned, tier=tier, example=not workflow.writes_plan
    )
    file = PlanFile(path, data, read_plan(data, str(path), may_be_empty=workflow.writes_plan))
    item = new_item(project, file, options)
    if pinned:
        require_allowed_workflow(item)
    data, problem, question = _draft(item, options, say, notes) if is_drafted else AgentDraft(data, None)
    if question:
        hint = "Nothing was written. Run the same command again, with your answer in --goal."
        raise Waiting("question", f"the agent asks: {question}", hint=hint)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    if problem:
        message = f"the agent's draft is in {item.plan_path}, and is not clean:\n{problem}"
        raise Failed("unclean-plan", message, hint=f"Correct it, then: phasegate lint {item.plan_path}")
    if not workflow.writes_plan:
        return item.with_plan(data)
    run_item(project, str(path), Options(no_agent=True), say)
    return resolve_started(project, item.id)


def _read_notes(source: Path) -> str:
    hint = "Give a text file that describes the work."
    try:
        text = decode(read_file(source, "document"), str(source))
    except OSError as error:
        raise InputError("missing-plan", f"{source}: {error.strerror}", hint=hint) from None
    if not text.strip():
        raise InputError("bad-plan", f"{source} is empty", hint=hint)
    return text


def _draft(item: Item, options: Options, say: Listener, notes: str) -> AgentDraft:
    """The item does not start, since a person should read a plan before its commands run."""
    project, path = item.project, item.plan_path

    def fault_in(data: bytes) -> str:
        problems = lint_plan(data, path, ProjectFiles(project.root / path, project))
        return "\n".join(f"{path}:{each.line}: {each.message}. {each.hint}" for each in problems)

    options = with_installed_agent(item, options)
    agents = agents_for(item, options)._replace(reviewers={})
    if not agents.implementer:
        raise InputError("usage", "--from needs an agent, and none is installed", hint="Give --agent or --agent-cmd.")
    require_installed(agents)
    for remark in remarks_on(agents, options):
        say(Progress("info", remark))
    space = Workspace(project, say, options)
    make_local(project.local)
    written = have_written(Caller(space, agents), item, path, item.plan_data, fault_in, notes)
    space.pool.clear()
    say(Progress("info", f"spent: {total(item.spent())}"))
    return written


def _free_path(project: Project, name: str) -> Path:
    """A slash in the name puts the item under a parent folder."""
    parts = [item_name(Path(f"{part}.md"), None) for part in name.split("/") if any(map(str.isalnum, part))]
    if not parts or f"{project.work}/{parts[0]}" == project.archive:
        raise InputError("usage", f"{name!r} cannot name an item", hint="Use a few words, as in rate-limit.")
    folder = project.root.joinpath(project.work, *parts)
    if folder.exists() or any(place.started.item == parts[-1] for place in Store(project).active()):
        hint = f"Choose another name, or see that one: phasegate status {parts[-1]}"
        raise InputError("item-exists", f"there is already an item called {parts[-1]}", hint=hint)
    return folder / OWN_NAME
