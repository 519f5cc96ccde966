"""The order that folder names give to split work: `17+13,16_client_manager` is number 17, and waits for 13 and 16."""

import re

from orchestrator.errors import InputError

_NUMBER = re.compile(r"([0-9]+)(?:[+_-]|$)")
_AFTER = re.compile(r"[0-9]+\+([0-9]+(?:, ?[0-9]+)*)(?:_|$)")


def number_of(folder: str) -> int | None:
    match = _NUMBER.match(folder)
    return int(match[1]) if match else None


def is_called(folder: str, name: str) -> bool:
    """By its whole name, or by its number."""
    return name == folder or (name.isdecimal() and int(name) == number_of(folder))


def numbers_awaited(folder: str) -> list[int]:
    if match := _AFTER.match(folder):
        return [int(number) for number in match[1].split(",")]
    if re.match(r"[0-9]+\+", folder):
        hint = "Name it as in 17+13,16_client_manager, where 17 waits for 13 and 16."
        raise InputError("bad-folder-name", f"the folder name {folder!r} does not say what it waits for", hint=hint)
    return []


def natural(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]
