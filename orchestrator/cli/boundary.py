"""The one place where an exception becomes a message and an exit code."""

import sys
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum

import click

from orchestrator.cli.output import Output
from orchestrator.errors import Failed, Paused, PhasegateError, Waiting
from orchestrator.text import continued, printable


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    WAITING = 3
    PAUSED = 4
    BUG = 70
    INTERRUPTED = 130


EXITS = {
    **dict.fromkeys(["done", "proved"], Exit.DONE),
    **dict.fromkeys(["failed", "violated"], Exit.FAILED),
    **dict.fromkeys(["waiting", "unfinished"], Exit.WAITING),
    "paused": Exit.PAUSED,
}
"""By the result that a command gives."""

_EXITS = {Failed: Exit.FAILED, Waiting: Exit.WAITING, Paused: Exit.PAUSED}
_LABELS = {Exit.WAITING: "waiting:", Exit.PAUSED: "paused:", Exit.INTERRUPTED: "stopped:"}


def guarded(
    command: Callable[[], int | None], *, as_json: bool, on_stop: Callable[[PhasegateError], None] | None = None
) -> int:
    try:
        return command() or Exit.DONE
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return Exit.DONE
    except (Exception, KeyboardInterrupt) as error:
        code, stop = _explain(error)
    try:
        if on_stop:
            on_stop(stop)
        _tell(code, stop, as_json=as_json)
        sys.stdout.flush()
    except OSError:
        # The output is on the very disk that is full. Python would flush it again, and replace our exit code.
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.close()
    return code


def _tell(code: Exit, stop: PhasegateError, *, as_json: bool) -> None:
    if as_json:
        Output(is_json=True).as_json(
            {"error": {"code": stop.code, "message": printable(stop.message), "hint": printable(stop.hint)}}
        )
    else:
        label = click.style(_LABELS[code], fg="yellow") if code in _LABELS else click.style("error:", fg="red")
        click.echo(f"{label} {continued(stop.message)}\nhint: {continued(stop.hint)}", err=True)


def _explain(error: BaseException) -> tuple[Exit, PhasegateError]:
    match error:
        case Paused(code="git-failed" | "commit-failed"):
            return Exit.PAUSED, _on_disk(error)
        case PhasegateError():
            return next((code for kind, code in _EXITS.items() if isinstance(error, kind)), Exit.USAGE), error
        case click.UsageError():
            command = error.ctx.command_path if error.ctx else "phasegate"
            return Exit.USAGE, PhasegateError("usage", error.format_message(), hint=f"{command} --help")
        case click.Abort() | KeyboardInterrupt():
            hint = "Run the same command again to carry on."
            return Exit.INTERRUPTED, PhasegateError("interrupted", "interrupted; the work so far is kept", hint=hint)
        case OSError():
            return Exit.PAUSED, _of_the_system(error)
    import traceback

    traceback.print_exception(error)
    hint = "Please report it, with the traceback above. The same command is safe to repeat."
    return Exit.BUG, PhasegateError("bug", f"phasegate has a bug: {error!r}", hint=hint)


def _of_the_system(error: OSError) -> Paused:
    from orchestrator.repo.disks import is_deletion, was_deleted

    if is_deletion(error):
        return was_deleted(error.filename)
    paths = " and ".join(str(path) for path in (error.filename, error.filename2) if path)
    message = ": ".join(filter(None, [paths, error.strerror or str(error)]))
    return _on_disk(Paused("system", message, hint="Clear that, then run the same command again."))


def _on_disk(pause: Paused) -> Paused:
    """Programs know the pause by its code, so only the words change."""
    from orchestrator.repo.disks import disk_fault

    cause = disk_fault(pause.message) or pause
    return Paused(pause.code, cause.message, hint=cause.hint)
