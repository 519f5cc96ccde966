"""Answers for programs, and the options that commands share."""

from typing import TYPE_CHECKING

import click
import msgspec

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def complete_target(ctx: click.Context, param: click.Parameter, typed: str) -> "list[CompletionItem]":
    from orchestrator.cli.completion import targets

    return targets(typed)


def complete_task(ctx: click.Context, param: click.Parameter, typed: str) -> "list[CompletionItem]":
    from orchestrator.cli.completion import tasks

    # While an option still lacks its value, click leaves the arguments before it unparsed.
    given = [ctx.params.get("target"), *(ctx.args if isinstance(param, click.Option) else ())]
    return tasks(next((each for each in given if isinstance(each, str)), None), typed)


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
target_argument = click.argument("target", required=False, shell_complete=complete_target)
task_argument = click.argument("task", shell_complete=complete_task)
item_option = click.option(
    "--item", "target", metavar="TARGET", help="The item, where several are active.", shell_complete=complete_target
)


def emit(answer: object) -> None:
    click.echo(msgspec.json.encode(answer))
