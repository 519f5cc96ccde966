"""One line of what `doctor` found."""

from typing import Literal

from msgspec import Struct

State = Literal["ok", "warn", "fail"]


class Finding(Struct, frozen=True):
    name: str
    state: State
    text: str
    remedy: str = ""
