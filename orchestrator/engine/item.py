"""One piece of work, as one commit has it."""

import re
import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from posixpath import basename

from msgspec import structs

from orchestrator.engine.calls.meter import unrecorded
from orchestrator.engine.project import Project
from orchestrator.engine.recall import read_plan
from orchestrator.errors import InputError
from orchestrator.journal import codec
from orchestrator.journal.board import Board
from orchestrator.journal.evidence import Spend
from orchestrator.journal.records import AnyEvent, Record
from orchestrator.journal.state import State, fold
from orchestrator.plan.model import Plan, Task
from orchestrator.text import require_size
from orchestrator.workflow.model import PLAN_FILE, Phase, Workflow

ITEM_TRAILER = "Phasegate-Item"
TASK_TRAILER = "Phasegate-Task"
_GENERATED = r"(?i:execution_log\.md|[\w-]+\.log|code_review(-.*)?\.md)|[A-Z\d_-]+_REVIEW(-.*)?\.md"


@dataclass(frozen=True)
class Item:
    project: Project
    branch: str
    tip: str
    folder: str
    state: State
    plan: Plan
    plan_data: bytes
    unsaved: tuple[Record, ...] = ()
    """The last of the state's records, which the next commit will hold."""

    @property
    def id(self) -> str:
        return self.state.started.item

    @property
    def is_started(self) -> bool:
        return len(self.unsaved) < len(self.state.records)

    @property
    def target(self) -> str:
        """How a command names this item."""
        source = self.state.started.source
        return shlex.quote(self.id if self.is_started else source if source == self.plan_path else "PLAN")

    @property
    def workflow(self) -> Workflow:
        return self.state.started.workflow

    @property
    def phase(self) -> Phase:
        return self.workflow.phases[self.state.phase]

    @property
    def plan_path(self) -> str:
        return _plan_path(self.state, self.folder)

    @property
    def documents(self) -> list[str]:
        """The plan, and those of the workflow's document phases."""
        named = (self.document(name) for name, phase in self.workflow.phases.items() if phase.file)
        return list(dict.fromkeys([*named, self.plan_path]))

    @property
    def transcripts(self) -> Path:
        return self.project.local / "transcripts" / self.id

    @property
    def own_paths(self) -> tuple[str, ...]:
        """What phasegate writes, as opposed to the code."""
        return self.project.work, self.state.plan

    @property
    def project_checks(self) -> list[str]:
        return list(dict.fromkeys(check.command for check in self.state.rules.project_checks))

    @cached_property
    def board(self) -> Board:
        return Board(self.plan, self.state)

    def wording(self) -> tuple[str | None, ...]:
        """Changes when the item's plan or another of its documents is edited. A tick is no edit."""
        others = (path for path in self.documents if path != self.plan_path)
        return (
            self.state.uid,
            self.state.rules.digest,
            *(self.project.repo.objects.id(f"{self.tip}:{p}") for p in others),
        )

    def command(self, name: str, task_id: str) -> str:
        return f"phasegate {name} {shlex.quote(task_id)} --item {self.target}"

    def read(self, path: str) -> bytes | None:
        return self.project.repo.objects.blob(f"{self.tip}:{path}")

    def read_document(self, path: str) -> bytes:
        require_size(len(data := self.read(path) or b""), path, "document")
        return data

    def document(self, phase: str) -> str:
        file = self.workflow.phases[phase].file
        return self.plan_path if file == PLAN_FILE else f"{self.folder}/{file}"

    def name_of(self, path: str) -> str:
        """A document's name in the item's folder. A plan that joins the folder takes no other file's name."""
        if path.startswith(f"{self.folder}/"):
            return path.removeprefix(f"{self.folder}/")
        present = self.project.repo.objects.tree(f"{self.tip}:{self.folder}")
        documents = (basename(other) for other in self.documents if other != path)
        # Some file systems ignore case.
        name, taken = basename(path), {each.lower() for each in (*present, *documents)}
        while name.lower() in taken or re.fullmatch(_GENERATED, name):
            name = f"plan.{name}"
        return name

    def owns(self, path: str) -> bool:
        return any(path == own or path.startswith(f"{own}/") for own in self.own_paths)

    def checks_for(self, task: Task) -> list[str]:
        return list(dict.fromkeys([*task.checks, *self.project_checks]))

    def final_checks(self) -> list[str]:
        """Every check that the finished work answers to."""
        tasks = (task for task in self.plan.tasks if task.id not in self.state.skipped)
        retired = {flag.check for flag in self.state.cleared if flag.kind == "check-broken"}
        own = (command for task in tasks for command in task.checks if command not in retired)
        return list(dict.fromkeys([*self.project_checks, *own]))

    def code(self, revision: str | None = None) -> str:
        """The digest that evidence names."""
        return self.project.repo.objects.digest(revision or self.tip, self.own_paths)

    def spent(self) -> list[Spend]:
        return [*self.state.spent.values(), *unrecorded(self.project, self.state)]

    def commits(self) -> dict[str, str]:
        """Each landed task's commit. A rebase renames commits, so they are looked up and never stored."""
        found = self.project.repo.trailers((ITEM_TRAILER, TASK_TRAILER), self.tip, self.state.started.base)
        return self.state.pair_commits(
            (task, commit) for commit, item, tasks in found if item == self.id for task in tasks.split(",")
        )

    def after(self, *events: AnyEvent) -> "Item":
        from orchestrator.engine.scrubbing import scrubbed

        marked = (self.board.marked(scrubbed(event, self.project.secrets)) for event in events)
        records = [codec.new_record(event, clock) for clock, event in enumerate(marked, self.state.clock + 1)]
        records[:1] = [structs.replace(first, spent=unrecorded(self.project, self.state)) for first in records[:1]]
        return replace(self, state=self.state.after(records), unsaved=(*self.unsaved, *records))

    def with_plan(self, data: bytes) -> "Item":
        if data == self.plan_data:
            return self
        plan = read_plan(data, self.plan_path, may_be_empty=self.workflow.writes_plan)
        return replace(self, state=self.state.numbered_by(plan), plan=plan, plan_data=data).reordered()

    def reordered(self) -> "Item":
        """The item with its tasks freed, if it was ever run with `--infer-parallel`."""
        if not self.state.rules.infer_parallel:
            return self
        from orchestrator.plan.parallel import infer_parallel

        return replace(self, plan=infer_parallel(self.plan))

    def with_ticked(self, task: Task) -> "Item":
        from orchestrator.plan.ticks import tick

        return replace(self, plan_data=tick(self.plan_data, task))


def load_item(project: Project, branch: str, tip: str, folder: str) -> Item:
    objects, journal = project.repo.objects, f"{folder}/{codec.FOLDER}"
    entries = {name: entry for name, entry in objects.tree(f"{tip}:{journal}").items() if name.endswith(".json")}
    files = zip(entries, objects.blobs(entry.id for entry in entries.values()), strict=True)
    state = fold((codec.decode(data or b"", f"{journal}/{name}") for name, data in files), journal)
    path = _plan_path(state, folder)
    if (data := objects.blob(f"{tip}:{path}")) is None:
        hint = f"Find the commit that moved it with `git log -- {path}`, and put the plan back."
        raise InputError("missing-plan", f"the plan {path} is no longer on branch {branch}", hint=hint)
    plan = read_plan(data, path, may_be_empty=state.started.workflow.writes_plan)
    return Item(project, branch, tip, folder, state.numbered_by(plan), plan, data).reordered()


def _plan_path(state: State, folder: str) -> str:
    return f"{folder}/{state.completed.plan}" if state.completed else state.plan
