"""The checks that have failed on an item's pull request, each with what an agent needs in order to fix it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from orchestrator.forge import CheckRun, Forge
from orchestrator.items.item import Item
from orchestrator.review.pull_verdict import PullLink
from orchestrator.text import one_line

_FAILED = ("failure", "timed_out")
_STAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
_STEP, _ERROR = "##[group]Run ", "##[error]"
_OUR_STEP = re.compile(r"phasegate[ -]verify|/phasegate@|PHASEGATE_INPUT_COMMAND")


class FailedRun(NamedTuple):
    key: str
    """Tells it from every other run, of this check or another."""
    name: str
    step: str
    log: str


def failed_runs(link: PullLink, item: Item) -> list[FailedRun]:
    """Those that judged the code as it is now, and have had no fix task."""
    pull = link.pull_of(item)
    if not pull or pull.state != "open" or not re.fullmatch(r"[0-9a-f]{40,64}", head := pull.head.sha):
        return []
    if not item.project.repo.objects.id(f"{head}^{{commit}}") or item.code(head) != item.code():
        return []
    taken, secrets = {key for fix in item.state.fixes.values() for key in fix.runs}, item.project.secrets
    return [
        FailedRun(key, one_line(secrets.scrub(name), 100), one_line(secrets.scrub(step), 200), secrets.excerpt(log))
        for key, name, step, log in _failures(link.forge, head, taken)
    ]


def _failures(forge: Forge, commit: str, taken: set[str]) -> Iterator[FailedRun]:
    for run in forge.check_runs(commit):
        is_new = run.conclusion in _FAILED and (key := f"check-{run.id}") not in taken
        if is_new and (failed := _described(forge, run, key)):
            yield failed
    for status in forge.statuses(commit):
        is_new = status.state in ("failure", "error") and (key := f"status-{status.id}") not in taken
        if is_new and not _is_named_as_ours(status.context):
            yield FailedRun(key, status.context, "", status.description or "")


def _described(forge: Forge, run: CheckRun, key: str) -> FailedRun | None:
    """None for a job of phasegate's own. `verify` fails for as long as an item waits, and no code can mend that."""
    job = forge.job_of(run)
    if job and (job.workflow_name or "").startswith("phasegate "):
        return None
    step = next((step.name for step in job.steps if step.conclusion in (*_FAILED, "cancelled")), "") if job else ""
    log = _failing_part(forge.log_of(run)) if job else ""
    # A team may have a `verify` of its own, so the name decides only where no log shows what ran.
    if _OUR_STEP.search(f"{step}\n{log.partition('##[endgroup]')[0]}") or (not log and _is_named_as_ours(run.name)):
        return None
    told = "\n\n".join(filter(None, [run.output.title, run.output.summary, run.output.text]))
    return FailedRun(key, run.name, step, log or told)


def _is_named_as_ours(name: str) -> bool:
    return bool(re.search(r"(?:^|[/:] ?|phasegate[ -])verify$", name))


def _failing_part(log: str) -> str:
    """From the start of the step that first reported an error, to the last error. What follows is cleaning up."""
    log = _STAMP.sub("", log)
    if _ERROR not in log:
        return log
    start, last = max(log.rfind(_STEP, 0, log.find(_ERROR)), 0), log.rfind(_ERROR)
    return log[start:last] + log[last:].partition("\n")[0]
