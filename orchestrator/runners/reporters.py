"""Has pytest and `node --test` write JUnit XML, with no change to the command."""

import json
import os
import re
import shlex
from pathlib import Path

from orchestrator.process.launcher import Launcher
from orchestrator.runners.scripts import Invoked, Read

_NODE_TEST = re.compile(r"\b(?:node|tsx)\b[^&|;\n]*\s--test(?![\w-])")
_SCRIPT_RUNNER = re.compile(r"\b(?:npm|pnpm|yarn)\b")
_NODE_JUNIT = Path(__file__).with_name("junit.mjs")
_FIRST_NODE_WITH_JUNIT = (20, 8)


def reporting_to(launcher: Launcher, report: Path, command: str, read: Read, *, past_failures: bool) -> dict[str, str]:
    """The environment in which `command` writes its cases to `report`."""
    # Otherwise one file that cannot be imported would hide every other case.
    pytest = shlex.join([f"--junitxml={report}", "--continue-on-collection-errors", *["--maxfail=0"] * past_failures])
    options = {} if "no:junitxml" in command else {"PYTEST_ADDOPTS": pytest}
    if _takes_node_reporter(command, read) and _node(launcher) >= _FIRST_NODE_WITH_JUNIT:
        reporters = {"spec": "stdout", _NODE_JUNIT.as_uri(): json.dumps(str(report), ensure_ascii=False)}
        options["NODE_OPTIONS"] = " ".join(
            f"--test-reporter={name} --test-reporter-destination={place}" for name, place in reporters.items()
        )
    env = {name: f"{os.environ.get(name, '')} {value}".strip() for name, value in options.items()}
    return {**env, "PHASEGATE_JUNIT": str(report)}


def _takes_node_reporter(command: str, read: Read) -> bool:
    """Node refuses to start if a command with a reporter of its own is given ours as well."""
    text = f"{command}\n{os.environ.get('NODE_OPTIONS', '')}"
    if _SCRIPT_RUNNER.search(command):
        # The command may first change to a package's folder.
        packages = [path for path in Invoked([command], read).rules if path.endswith("package.json")]
        text += "".join(read(path) or "" for path in packages or ["package.json"])
    return bool(_NODE_TEST.search(text)) and "--test-reporter" not in text


def _node(launcher: Launcher) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", launcher.ask("node --version"))))
