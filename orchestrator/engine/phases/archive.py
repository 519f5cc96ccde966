"""The `archive` phase: `complete.log` and the move, in one commit."""

import time
from dataclasses import replace
from itertools import chain, count

from orchestrator.engine.context import Run
from orchestrator.engine.item import Item
from orchestrator.engine.items.planfile import stays_in_place
from orchestrator.engine.ledger import Edits
from orchestrator.engine.logs import COMPLETE_LOG, complete_log
from orchestrator.engine.reviews.subject import own_change
from orchestrator.journal.records import Completed


def advance(run: Run) -> None:
    item, ledger = run.item, run.ledger
    inside, name = item.plan_path.startswith(f"{item.folder}/"), item.name_of(item.plan_path)
    done = replace(item.after(Completed(item.code(), name, own_change(item).files)), folder=_free_folder(item))
    files: dict[str, bytes | None] = {f"{done.folder}/{COMPLETE_LOG}": complete_log(done, ledger.commits)}
    if not inside and not stays_in_place(item.plan_path):
        files[item.plan_path] = None
    ledger.commit("complete and archive", done, Edits(files, moves={item.folder: done.folder}))


def why_stale(item: Item, phase: str) -> None:
    """No phase comes after this one."""


def _free_folder(item: Item) -> str:
    folder = f"{item.project.archive}/{time.strftime('%Y/%m', time.gmtime())}/{item.id}"
    candidates = chain([folder], (f"{folder}-{number}" for number in count(2)))
    return next(path for path in candidates if not item.project.repo.objects.id(f"{item.tip}:{path}"))
