"""Reads a workflow's YAML, and refuses one that could strand an item or let a failure through."""

import re

from msgspec.structs import replace

from orchestrator.errors import suggest
from orchestrator.text import decode
from orchestrator.workflow.model import OUTCOMES, PULL_REQUEST, Workflow
from orchestrator.yamlfile import YamlFile

_KINDS_WITH = {
    "by": ("review", "document"),
    "optional": ("review",),
    "until": ("archive",),
    **dict.fromkeys(("file", "template", "sections"), ("document",)),
}


def read_workflow(data: bytes, name: str) -> Workflow:
    file = YamlFile(decode(data, name), name, code="bad-workflow")
    workflow = file.read(Workflow)
    if workflow.start not in workflow.phases:
        raise file.error(("start",), f"there is no phase {workflow.start!r}", suggest(workflow.start, workflow.phases))
    for rule in (_check_outcomes, _check_fields, _check_ending, _check_failure, _check_reachable):
        for phase in workflow.phases:
            rule(file, workflow, phase)
    if not any(workflow.phases[phase].do == "tasks" for phase in workflow.path()):
        raise file.error(("phases",), "no phase does the plan's tasks", "Add a phase with `do: tasks`.")
    phases = {
        name: replace(phase, by=("agent", "human")) if phase.do == "review" and not phase.by else phase
        for name, phase in workflow.phases.items()
    }
    return replace(workflow, phases=phases)


def _check_outcomes(file: YamlFile, workflow: Workflow, name: str) -> None:
    phase, at = workflow.phases[name], ("phases", name, "next")
    if not re.fullmatch(r"\w[\w-]*", name):
        raise file.error(at[:2], f"{name!r} cannot name a phase", "Use letters, digits, '-' and '_'.")
    outcomes = OUTCOMES[phase.do]
    for outcome, target in phase.next.items():
        if outcome not in outcomes:
            hint = suggest(outcome, outcomes) if outcomes else "Remove its `next`."
            raise file.error((*at, outcome), f"a {phase.do!r} phase never ends in {outcome!r}", hint)
        if target not in workflow.phases:
            raise file.error((*at, outcome), f"there is no phase {target!r}", suggest(target, workflow.phases))
    for outcome in outcomes:
        if outcome not in phase.next:
            problem = f"phase {name!r} does not say what follows {outcome!r}"
            raise file.error(at, problem, f"Add `{outcome}: PHASE` to its `next`.")


def _check_fields(file: YamlFile, workflow: Workflow, name: str) -> None:
    phase = workflow.phases[name]
    for key, kinds in _KINDS_WITH.items():
        if getattr(phase, key) and phase.do not in kinds:
            raise file.error(("phases", name, key), f"a {phase.do!r} phase has no use for {key!r}", "Remove it.")
    if PULL_REQUEST in phase.by and (phase.do != "review" or "human" in phase.by):
        problem = f"{PULL_REQUEST!r} is for a review of the code, in place of 'human'"
        raise file.error(("phases", name, "by"), problem, "Give the pull request a `do: review` phase of its own.")
    # Reviews and logs take their names from the document's, and some file systems ignore case.
    others = {other.file.lower() for key, other in workflow.phases.items() if key != name}
    is_free = phase.file.lower() not in {*others, "code.md", "execution_log.md"} and "_review" not in phase.file.lower()
    if phase.do == "document" and not (re.fullmatch(r"\w[\w-]*\.md", phase.file) and is_free):
        problem = f"phase {name!r} needs a document of its own"
        raise file.error(("phases", name, "file"), problem, "Name it with no folder, as in `file: design.md`.")


def _check_ending(file: YamlFile, workflow: Workflow, name: str) -> None:
    path = workflow.path(name)
    last = workflow.phases[path[-1]]
    if last.do != "archive":
        circle = " -> ".join([*path, last.next["pass"]])
        raise file.error(
            ("phases", path[-1], "next", "pass"),
            f"passing never reaches an archive phase: {circle}",
            "End the chain of `pass` at a phase with `do: archive`.",
        )


def _check_failure(file: YamlFile, workflow: Workflow, name: str) -> None:
    for outcome, target in workflow.phases[name].next.items():
        can_fix = ("tasks", "document") if workflow.phases[name].do == "review" else ("tasks",)
        if outcome != "pass" and (workflow.phases[target].do not in can_fix or name not in workflow.path(target)):
            raise file.error(
                ("phases", name, "next", outcome),
                f"a failure in {name!r} would go to {target!r}, where it is not fixed and judged again",
                f"Send it to a `tasks` phase that leads back to {name!r}.",
            )


def _check_reachable(file: YamlFile, workflow: Workflow, name: str) -> None:
    reached = [workflow.start]
    for phase in reached:
        reached.extend(set(workflow.phases[phase].next.values()) - set(reached))
    if name not in reached:
        raise file.error(("phases", name), f"nothing leads to phase {name!r}", "Name it in a `next`, or remove it.")
