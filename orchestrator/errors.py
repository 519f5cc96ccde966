"""The ways in which phasegate stops on purpose. Each says what is wrong and what to do next."""

from collections.abc import Iterable


class PhasegateError(Exception):
    """`code` is a stable name for programs; `message` and `hint` are for people."""

    def __init__(self, code: str, message: str, *, hint: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint


class InputError(PhasegateError):
    """Bad usage or unreadable input. Nothing was changed."""


class Failed(PhasegateError):
    """The work itself did not pass."""


class Waiting(PhasegateError):
    """A person must do something before the work can begin."""


class Paused(PhasegateError):
    """Something outside the work is in the way. The same command is safe to repeat."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint that names the near miss, or else the choices."""
    import difflib

    known = list(choices)
    if close := difflib.get_close_matches(word, known, n=1):
        return f"Did you mean {close[0]!r}?"
    more = ", ..." if len(known) > 12 else ""
    return f"Choose from: {', '.join(known[:12])}{more}" if known else "There is nothing to choose from yet."
