"""unittest. A `sitecustomize` has its text runner write the cases down."""

import json
import re
import shlex
from collections.abc import Callable, Collection
from pathlib import Path

from orchestrator.runners import HOOKS, Asking, ReportedCase, RunnerAccount
from orchestrator.runners.relay import on_path
from orchestrator.text import pattern

COMMAND = pattern(r"(?:\S*/)?(?:(?:python[\d.]* (?:-\S+ )*-m ?)?unittest|python[\d.]* \S*manage\.py test)(?: |$)")
FAILED = 1
_STARTS = pattern(r"\bunittest\.(?:main|TextTestRunner)\b|^from unittest import .*\b(?:main|TextTestRunner)\b", re.M)


def detect(paths: Collection[str], read: Callable[[str], bytes]) -> str | None:
    """pytest is picked for these tests, since it finds them in any folder."""
    return None


def reporting(asking: Asking) -> dict[str, str]:
    scripts = (asking.read(path) or "" for path in asking.scripts if path.endswith(".py"))
    if not any(map(COMMAND.match, asking.steps)) and not any(map(_STARTS.search, scripts)):
        return {}
    variables = {
        "PYTHONPATH": str(HOOKS),
        "PHASEGATE_UNITTEST_LOGS": str(asking.logs),
        "PHASEGATE_PAST_FAILURES": "1" * asking.past_failures,
    }
    # `PYTHONPATH=src python -m unittest` drops ours, so a stand-in puts it back.
    hooks, folders = shlex.quote(str(HOOKS)), list[str]()
    put_back = (
        f'case :$PYTHONPATH: in *:{hooks}:*) ;; *) export PYTHONPATH={hooks}"${{PYTHONPATH:+:$PYTHONPATH}}";; esac'
    )
    for python in sorted({found[0] for step in asking.steps if (found := re.match(r"python[\d.]*(?= )", step))}):
        folders += on_path(asking, python, f'{put_back}\nexec {python} "$@"').values()
    return variables | ({"PATH": ":".join(folders)} if folders else {})


def read_log(text: str, folder: Path, output: str) -> RunnerAccount | None:
    """A run that began and never ended has shown nothing."""
    try:
        cases = [ReportedCase(*case) for case in json.loads(text or "[]")]
    except TypeError as error:
        raise ValueError(error) from None
    return RunnerAccount(cases, "" if text else "unittest ended before its last test")
