"""Labels that are nearly those of a proof. Read as prose, one would take its proof away unseen."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from orchestrator.plan.model import Task

_PROOFS = ("check", "checks", "falsifier", "falsifiers", "mutant", "mutants")
_LABELLED_CODE = re.compile(r"^[ \t]*+[-*+] [*_]*+([A-Za-z]{4,12})[*_]*+:[*_ ]*+(?:in )?`(.*)", re.MULTILINE)


def misspelt_fields(task: Task) -> Iterator[str]:
    for label, rest in _LABELLED_CODE.findall(task.text):
        likeness = 0.7 if "->" in rest or "→" in rest else 0.8
        if label.lower() not in _PROOFS and (close := get_close_matches(label.lower(), _PROOFS, 1, likeness)):
            yield f"`{label}` is not a field, so that line proves nothing. Did you mean `{close[0].capitalize()}`?"
