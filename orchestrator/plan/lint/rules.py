"""Every rule, over one Markdown plan."""

from collections.abc import Iterator

from orchestrator.plan.lint.commands import unfit_commands
from orchestrator.plan.lint.files import missing_files, shared_files
from orchestrator.plan.lint.placeholders import placeholders
from orchestrator.plan.lint.problem import Problem
from orchestrator.plan.lint.requirements import uncovered_requirements
from orchestrator.plan.lint.spec import changed_specs
from orchestrator.plan.lint.subject import Subject, Surroundings
from orchestrator.plan.lint.tolerant import TolerantOrder
from orchestrator.plan.markdown import read_document
from orchestrator.plan.reader import read_plan
from orchestrator.plan.typos import misspelt_fields
from orchestrator.text import listing

_FEW = 3


def lint_plan(data: bytes, name: str, around: Surroundings) -> list[Problem]:
    order = TolerantOrder()
    plan = read_plan(data, name, may_be_empty=True, order=order)
    if not (plan.tasks or plan.front.workflow):
        return [
            Problem("no-tasks", 1, "the plan has no tasks", "Write each as `### Task 1: Title` or `- [ ] 1. Title`.")
        ]
    subject = Subject(plan, read_document(data, name), around)
    rules = [_unchecked, _misspelt, placeholders, unfit_commands, missing_files, uncovered_requirements, changed_specs]
    # Until the order is sound, nobody can say which tasks run side by side.
    if not order.problems:
        rules.append(shared_files)
    return [*order.problems, *(problem for rule in rules for problem in rule(subject))]


def _misspelt(subject: Subject) -> Iterator[Problem]:
    for task in subject.open:
        for text in misspelt_fields(task):
            problem, _, hint = text.partition(". ")
            yield Problem("misspelt-field", task.line, f"in task {task.id}, {problem}", hint, task.id)


def _unchecked(subject: Subject) -> Iterator[Problem]:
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
