"""The arguments and options that commands share."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click
from msgspec.structs import replace

from orchestrator.cli.output import Output
from orchestrator.text import printable

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from orchestrator.items.options import Options
    from orchestrator.items.project import Project


Command = TypeVar("Command", bound=Callable[..., Any])


def complete_target(ctx: click.Context, param: click.Parameter, typed: str) -> "list[CompletionItem]":
    from orchestrator.cli.completion import targets

    return targets(typed)


def complete_task(ctx: click.Context, param: click.Parameter, typed: str) -> "list[CompletionItem]":
    from orchestrator.cli.completion import tasks

    # While an option still lacks its value, click leaves the arguments before it unparsed.
    given = [ctx.params.get("target"), *(ctx.args if isinstance(param, click.Option) else ())]
    return tasks(next((each for each in given if isinstance(each, str)), None), typed)


def _require_commands(context: click.Context, parameter: click.Parameter, checks: tuple[str, ...]) -> tuple[str, ...]:
    if not all(check.strip() for check in checks):
        raise click.UsageError("--check needs a command, and an empty one would always pass")
    return checks


json_option = click.option(
    "--json",
    "out",
    is_flag=True,
    callback=lambda ctx, param, given: Output(is_json=given),
    help="Print one JSON object.",
)
target_argument = click.argument("target", required=False, shell_complete=complete_target)
task_argument = click.argument("task", shell_complete=complete_task)
item_option = click.option(
    "--item", "target", metavar="TARGET", help="The item, where several are active.", shell_complete=complete_target
)
as_option = click.option("--as", "by", default="", metavar="NAME", help="Who takes it. By default, git's user.")
baseline_option = click.option(
    "--accept-baseline", is_flag=True, help="Carry on, flagged, past a project check that was red before the work."
)
check_option = click.option(
    "--check",
    "checks",
    multiple=True,
    metavar="COMMAND",
    callback=_require_commands,
    help="A check for every task. Repeatable.",
)


tasks_option = click.option(
    "--tasks",
    "heading",
    default="",
    metavar="HEADING",
    help="In a plan with several lists, the heading above its tasks, or `boxes`. Stays with the item.",
)


def new_item_options(command: Command) -> Command:
    """For the first task of a plan, which starts its item."""
    for option in (
        click.option("--here", is_flag=True, help="Stay on this branch, even if it is the default one."),
        click.option("--base", metavar="REF", help="Start a new item from REF, and not from what is checked out."),
        check_option,
        click.option("--workflow", metavar="NAME", help="The workflow of a new item: a name, or a YAML file."),
    ):
        command = option(command)
    return command


def require_one_agent(options: "Options") -> None:
    if sum(map(bool, (options.no_agent, options.agent, options.agent_command))) > 1:
        raise click.UsageError("--agent, --agent-cmd and --no-agent contradict each other")


def with_chosen_base(project: "Project", target: str | None, options: "Options") -> "Options":
    """In a terminal, a new item stacks on the one that is checked out only if the user says so."""
    from orchestrator.commands.opening import unasked_stack

    if not sys.stdin.isatty() or not (stack := unasked_stack(project, target, options)):
        return options
    lower, home = map(printable, stack)
    question = f"You are on the branch of {lower}. Stack this plan on it? If not, it starts from {home}."
    return options if click.confirm(question, err=True) else replace(options, base=stack[1])
