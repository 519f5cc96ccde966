"""The part of a file that tells a test runner what to run, and what counts as a pass."""

import json
import re
import tomllib
from collections.abc import Iterator
from posixpath import basename

from orchestrator.proof.invoked import Invoked
from orchestrator.proof.python_outline import python_outline
from orchestrator.proof.units import flatten

_WHOLE = re.compile(
    r"\.?pytest\.(?:ini|toml)|(?:site|user)customize\.py|\.mocharc.*|mocha\.opts|\.rspec|\.taprc|nextest\.toml"
    r"|(?:jest|vitest|ava|karma|playwright|cypress)\.(?:config|conf|workspace|setup)\..*|phpunit\.xml(?:\.dist)?"
)
_HOOK = re.compile(
    r"collect_ignore(?:_glob)?|pytest_(?:plugins|configure|cmdline_main|sessionfinish|sessionstart|unconfigure|ignore_collect"
    r"|generate_tests|pyfunc_call|report_teststatus|(?:py)?collect\w*|runtest\w*|make_collect_report)"
)
_REGISTERS_MARKER = re.compile(r"\w+\.addinivalue_line\('markers'")
# These change what is printed or accepted, and never what runs.
_HARMLESS = re.compile(r"markers|minversion|log_\w+|junit_\w+|console_output_style|cache_dir")


def runner_config(path: str, text: str, invoked: Invoked) -> list[str]:
    name = basename(path)
    if name == "conftest.py":
        return list(_hooks(text))
    if name in ("pytest.ini", ".pytest.ini", "setup.cfg", "tox.ini"):
        sections = "(?:tool:)?pytest" + "|testenv.*" * (name == "tox.ini" and "tox" in invoked.programs)
        return list(_ini(text, sections))
    if _WHOLE.fullmatch(name) or (name == "noxfile.py" and "nox" in invoked.programs):
        return significant(text)
    if name.startswith("vite.config."):
        block = re.search(r"^( *)test: *\{(?:[^\n]*\},?$|.*?^\1\})", text, re.MULTILINE | re.DOTALL)
        return significant(block[0]) if block else []
    return [*_settings(name, text), *(line for rule in invoked.rules.get(path, ()) for line in rule.split("\n"))]


def significant(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if not re.match(r"\s*(?:$|#(?!!)|//)", line)]


def _hooks(text: str) -> Iterator[str]:
    nodes = python_outline(text)
    if nodes is None:
        yield from significant(text)
    for node in nodes or ():
        statements = [each for each in flatten([node]) if not _REGISTERS_MARKER.match(each.code)]
        applies_to_all = not node.name or any("autouse=True" in each.code for each in statements)
        is_hook = _HOOK.fullmatch(node.name) or any(each.code.startswith("collect_ignore") for each in statements)
        is_empty = [each.code for each in statements] == ["def"]
        if not is_empty and (is_hook or (applies_to_all and any(each.skips for each in statements))):
            for each in statements:
                yield each.text if each.code == "def" else "    " * each.depth + each.code


def _ini(text: str, sections: str) -> Iterator[str]:
    for section in re.finditer(rf"^\[({sections})\].*((?:\n(?!\[).*)*)", text, re.MULTILINE):
        for key, value in sorted(
            re.findall(r"^(\w+)\s*[=:](.*(?:\n[ \t].*)*)", "\n".join(significant(section[2])), re.M)
        ):
            if not _HARMLESS.fullmatch(key) and key != "deps":
                yield f"[{section[1]}] {key} = {' '.join(value.split())}"


def _settings(name: str, text: str) -> list[str]:
    try:
        if name == "pyproject.toml":
            pytest = tomllib.loads(text).get("tool", {}).get("pytest", {})
            found = {**pytest.pop("ini_options", {}), **pytest}
        elif name == "package.json":
            package = json.loads(text or "{}")
            found = {key: package[key] for key in ("jest", "mocha", "ava", "tap") if key in package}
        else:
            return []
        shown = (
            f"{key} = {json.dumps(found[key], sort_keys=True, default=str)}"
            for key in sorted(found)
            if not _HARMLESS.fullmatch(key)
        )
        return list(shown)
    except (ValueError, AttributeError, TypeError, RecursionError):
        return ["(the file cannot be parsed)"]
