"""Node: `npm test`, and its own runner, `node --test`."""

import json
import os
import re
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from orchestrator.runners import Read

_REPORTER = Path(__file__).with_name("junit.mjs")
_FIRST_WITH_JUNIT = (20, 8)
_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run", "bun.lockb": "bun run"}


def detect(paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
    # `npm init` writes a test script that only fails.
    has_script = re.search(rb'"test"\s*:\s*"(?!echo \\"Error: no test specified)', read("package.json"))
    manager = next((name for lock, name in _MANAGERS.items() if lock in paths and shutil.which(name.split()[0])), "npm")
    return f"{manager} test" if has_script else None


def reporting(command: str, report: Path, read: Read, ask: Callable[[str], str], past_failures: bool) -> dict[str, str]:
    if not _takes_reporter(command, read):
        return {}
    if tuple(map(int, re.findall(r"\d+", ask("node --version")))) < _FIRST_WITH_JUNIT:
        return {}
    reporters = {"spec": "stdout", _REPORTER.as_uri(): json.dumps(str(report), ensure_ascii=False)}
    options = (f"--test-reporter={name} --test-reporter-destination={place}" for name, place in reporters.items())
    return {"NODE_OPTIONS": " ".join(options)}


def _takes_reporter(command: str, read: Read) -> bool:
    """Node refuses to start if a command with a reporter of its own is given ours as well."""
    # Detection has no need of this.
    from orchestrator.runners.scripts import Invoked

    text = f"{command}\n{os.environ.get('NODE_OPTIONS', '')}"
    if re.search(r"\b(?:npm|pnpm|yarn)\b", command):
        # The command may first change to a package's folder.
        packages = [path for path in Invoked([command], read).rules if path.endswith("package.json")]
        text += "".join(read(path) or "" for path in packages or ["package.json"])
    return bool(re.search(r"\b(?:node|tsx)\b[^&|;\n]*\s--test(?![\w-])", text)) and "--test-reporter" not in text
