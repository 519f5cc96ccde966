"""The `phasegate` command, which holds all the others."""

import io
import os
import signal
import sys
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from orchestrator.cli.boundary import guarded
from orchestrator.errors import suggest

_COMMANDS: dict[str, dict[str, tuple[str, ...]]] = {
    "Plan": {"plan": ("new", "add", "import", "show", "lint", "graph", "next")},
    "Work": {"run": ("run",), "work": ("start", "done", "retry", "skip", "undo", "note")},
    "Review": {"review": ("review", "approve", "reject", "reopen", "abandon", "verify")},
    "Look": {"look": ("status", "log", "report", "index"), "serve": ("serve",)},
    "Share": {"share": ("sync", "pr", "merge", "matrix", "attempt", "land"), "action": ("action",), "setup": ("mcp",)},
    "Set up": {"setup": ("demo", "init", "doctor", "schema")},
}
"""By the heading in the help, and by the module that has NAME_command."""

_MODULES = {name: module for modules in _COMMANDS.values() for module, names in modules.items() for name in names}

_COMMON = ("demo", "new", "run", "status", "review", "merge")
"""What most people need, in the order in which they meet it. The help lists these first."""

_RUN_NOTHING = ("show", "lint", "graph", "next", "status", "log")


def _command(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"orchestrator.cli.{_MODULES[name]}"), f"{name}_command")
    return command


class _Commands(click.Group):
    """Imports only the command that was asked for. Agents call `status` many times an hour."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (names := self.list_commands(ctx)):
            if ctx.resilient_parsing:
                return None
            raise click.UsageError(f"there is no command {cmd_name!r}. {suggest(cmd_name, names)}", ctx)
        return _command(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = {"Start here": list(_COMMON)}
        for purpose, modules in _COMMANDS.items():
            sections[purpose] = [name for each in modules.values() for name in each if name not in _COMMON]
        for purpose, names in sections.items():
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
    # What a step starts does not inherit this file, so a check that calls phasegate reports nothing.
    if os.environ.get("GITHUB_OUTPUT", "").strip():
        return _as_step(as_json="--json" in sys.argv)
    return guarded(lambda: phasegate(prog_name="phasegate", standalone_mode=False), as_json="--json" in sys.argv)


def _as_step(*, as_json: bool) -> int:
    """Under GitHub Actions, a command also reports to the runner."""
    from orchestrator.ci.event import without_credentials
    from orchestrator.ci.results import report
    from orchestrator.ci.step import JobStep, defusing

    step = JobStep()

    def command() -> Any:
        with nullcontext() if sys.argv[1:2] and sys.argv[1] in _RUN_NOTHING else without_credentials(Path.cwd()):
            return phasegate(prog_name="phasegate", standalone_mode=False, obj=step)

    with redirect_stdout(defusing(sys.stdout)), redirect_stderr(defusing(sys.stderr)):
        code = guarded(command, as_json=as_json, on_stop=step.stop)
        trouble = guarded(lambda: report(step), as_json=False)
    return code or trouble
