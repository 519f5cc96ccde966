"""Answers for programs, and the options that commands share."""

import click
import msgspec

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
target_argument = click.argument("target", required=False)
item_option = click.option("--item", "target", metavar="TARGET", help="The item, where several are active.")


def emit(answer: object) -> None:
    click.echo(msgspec.json.encode(answer))
