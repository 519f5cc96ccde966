"""The `phasegate` command, which holds all the others."""

import io
import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module

import click

from orchestrator.cli.boundary import guarded
from orchestrator.errors import suggest

_COMMANDS = {
    "Plan": ("new", "add", "import", "show", "lint", "graph", "next"),
    "Work": ("run", "start", "done", "retry", "skip", "undo", "note"),
    "Review": ("review", "approve", "reject", "reopen", "verify"),
    "Look": ("status", "log", "report", "index"),
    "Share": ("pr", "merge", "matrix", "attempt", "land", "action", "mcp"),
    "Set up": ("demo", "init", "doctor", "schema"),
}


def _command(name: str) -> click.Command:
    command: click.Command = import_module(f"orchestrator.cli.commands.{name}").command
    return command


class _Commands(click.Group):
    """Imports only the command that was asked for. Agents call `status` many times an hour."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _COMMANDS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (names := self.list_commands(ctx)):
            if ctx.resilient_parsing:
                return None
            raise click.UsageError(f"there is no command {cmd_name!r}. {suggest(cmd_name, names)}", ctx)
        return _command(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for purpose, names in _COMMANDS.items():
            with formatter.section(purpose):
                formatter.write_dl([(name.ljust(7), _command(name).get_short_help_str(68)) for name in names])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="phasegate", prog_name="phasegate")
def phasegate() -> None:
    """Take a Markdown plan to proved commits and an archive.

    \b
    Examples:
      phasegate demo
      phasegate run plan.md --agent-cmd 'my-agent --yes'
    """


def run() -> int:
    """Readies the process, does what its arguments ask, and gives the exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for signum in (signal.SIGTERM, signal.SIGHUP):
        # A signal that we were told to ignore, as by nohup, stays ignored.
        if signal.getsignal(signum) == signal.SIG_DFL:
            signal.signal(signum, signal.default_int_handler)
    guard: Callable[..., int] = guarded
    # What a step starts does not inherit this file, so a check that calls phasegate reports nothing.
    if os.environ.get("GITHUB_OUTPUT", "").strip():
        from orchestrator.cli.asstep import guarded_step as guard
    return guard(lambda: phasegate(prog_name="phasegate", standalone_mode=False), as_json="--json" in sys.argv)
