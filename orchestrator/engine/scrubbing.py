"""The last look at a record before it is made, for secrets and for paths of this machine."""

import re
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, structs

from orchestrator.errors import InputError
from orchestrator.journal.evidence import Flag
from orchestrator.process.secrets import Secrets

_Value = TypeVar("_Value", bound=Struct)

_PROSE = re.compile("added|comments|detail|error|escalated|fault|file|message|notes|output|reason|report|summary|text")
"""The fields that hold somebody's words. The others name what is committed anyway, and are compared with it."""

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|(?:\\.|[^'"\\])+""", re.DOTALL)


def scrubbed(value: _Value, secrets: Secrets) -> _Value:
    result: _Value = _scrubbed(value, secrets, is_prose=False)
    return result


def portable(command: str, secrets: Secrets) -> str:
    """A check as it is recorded. It does the same here, and names neither the checkout nor home."""
    for value, name in secrets.names().items():
        if value in command and not value.isalpha():
            message = f"a check holds the value of {name}, and checks are committed"
            raise InputError("secret-in-check", message, hint=f"Write ${name} in its place, inside single quotes.")
    for folder, variable in ((secrets.checkout, "PHASEGATE_CHECKOUT"), (Path.home(), "HOME")):
        if folder.name:
            command = _with_variable(command, folder, variable)
    return command


def _with_variable(command: str, folder: Path, variable: str) -> str:
    place = re.compile(rf"(?<![\w.~}}/$-]){re.escape(str(folder))}(?![\w.-])")
    spellings = {"'": f"'\"${{{variable}}}\"'", '"': f"${{{variable}}}"}
    return _QUOTED.sub(lambda part: place.sub(spellings.get(part[0][0], f'"${{{variable}}}"'), part[0]), command)


def _scrubbed(value: Any, secrets: Secrets, *, is_prose: bool) -> Any:
    match value:
        case str() if is_prose and value:
            return secrets.scrub(value)
        case tuple() | list():
            return type(value)(_scrubbed(each, secrets, is_prose=is_prose) for each in value)
        case dict():
            return {key: _scrubbed(each, secrets, is_prose=is_prose) for key, each in value.items()}
        # A flag is cleared by its equal, and is made of what is committed or has been scrubbed.
        case Struct() if not isinstance(value, Flag):
            fields = structs.asdict(value).items()
            return structs.replace(
                value, **{k: _scrubbed(each, secrets, is_prose=bool(_PROSE.fullmatch(k))) for k, each in fields}
            )
    return value
