"""Answers for programs."""

import click
import msgspec


def emit(answer: object) -> None:
    click.echo(msgspec.json.encode(answer))
