"""Node: `npm test`, and its own runner, `node --test`."""

import json
import os
import re
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from orchestrator.runners import Asking, Read
from orchestrator.text import pattern

COMMAND = pattern(r"(?:\S*/)?(?:node|tsx) (?:.* )?--test(?: |$)")
FAILED = 1
_REPORTER = Path(__file__).with_name("junit.mjs")
_FIRST_WITH_JUNIT = (20, 8)
_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}


def detect(paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
    # `npm init` writes a test script that only fails.
    has_script = re.search(rb'"test"\s*:\s*"(?!echo \\"Error: no test specified)', read("package.json"))
    declared = re.findall(r'"packageManager"\s*:\s*"(\w+)@', read("package.json").decode(errors="replace"))
    names = [*declared, *(name for lock, name in _MANAGERS.items() if lock in paths)]
    manager = next((name for name in names if name in ("npm", *_MANAGERS.values()) and shutil.which(name)), "npm")
    # `bun test` is a runner of its own.
    manager += " run" * (manager == "bun")
    return f"{manager} test" if has_script else None


def reporting(asking: Asking) -> dict[str, str]:
    if not _takes_reporter(asking.command, asking.read):
        return {}
    if tuple(map(int, re.findall(r"\d+", asking.ask("node --version")))) < _FIRST_WITH_JUNIT:
        return {}
    reporters = {"spec": "stdout", _REPORTER.as_uri(): json.dumps(str(asking.report), ensure_ascii=False)}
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
