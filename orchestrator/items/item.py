"""One piece of work, as one commit has it."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from posixpath import basename
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec import Struct, structs

from orchestrator.errors import InputError
from orchestrator.items.project import Project
from orchestrator.journal import codec
from orchestrator.journal.board import Board, task_command
from orchestrator.journal.evidence import Flag, Spend
from orchestrator.journal.records import AnyEvent, Baselined, Checked, Landed, Record, Synced
from orchestrator.journal.state import State, fold
from orchestrator.plan.model import HowToRead, Plan, Task
from orchestrator.repo.folders import make_local
from orchestrator.text import FileKind, read_file, require_size
from orchestrator.workflow.model import PLAN_FILE, Phase, Workflow

if TYPE_CHECKING:
    from orchestrator.process.secrets import Secrets
    from orchestrator.repo.attempts import AttemptStore

ITEM_TRAILER = "Phasegate-Item"
TASK_TRAILER = "Phasegate-Task"
_GENERATED = r"(?i:execution_log\.md|[\w-]+\.log|code_review(-.*)?\.md)|[A-Z\d_-]+_REVIEW(-.*)?\.md"

_SPEND = msgspec.json.Decoder(Spend)

_Value = TypeVar("_Value", bound=Struct)

_PROSE = re.compile("added|comments|detail|error|escalated|fault|file|message|notes|output|reason|report|summary|text")
"""The fields that hold somebody's words. The others name what is committed anyway, and are compared with it."""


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

    unsaved_files: Mapping[str, bytes | None] = field(default_factory=dict)
    """What those records have written or removed."""

    handed: Mapping[str, bytes] = field(default_factory=dict)
    """The user's uncommitted files that those records have taken in."""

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
        return self.state.workflow

    @property
    def how_to_read(self) -> HowToRead:
        return self.state.started.how_to_read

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
        return self.state.rules.commands

    @property
    def has_first_rules(self) -> bool:
        """An item from the first release is judged as that release judged it: its tests are only read, for one."""
        return self.state.started.reading == 1

    @cached_property
    def falsifiers(self) -> set[str]:
        """Those that are not project checks too."""
        return {command for task in self.plan.tasks for command in task.falsifiers} - {*self.project_checks}

    @cached_property
    def board(self) -> Board:
        return Board(self.plan, self.state)

    @property
    def attempts(self) -> "AttemptStore":
        from orchestrator.repo.attempts import AttemptStore

        return AttemptStore(self.project.repo, self.state.key)

    def transcript(self, *parts: str) -> Path:
        return self.transcripts.joinpath(*(part.replace("/", "-")[:200] for part in parts))

    def wording(self) -> tuple[str | None, ...]:
        """Changes when the item's plan or another of its documents is edited. A tick is no edit."""
        others = (path for path in self.documents if path != self.plan_path)
        return (
            self.state.uid,
            self.state.rules.digest,
            *(self.project.repo.objects.id(f"{self.tip}:{p}") for p in others),
        )

    def command(self, name: str, task_id: str) -> str:
        return task_command(name, task_id, self.target)

    def read(self, path: str) -> bytes | None:
        if path in self.unsaved_files:
            return self.unsaved_files[path]
        return self.project.repo.objects.blob(f"{self.tip}:{path}")

    def is_in(self, commit: str, record: Record) -> bool:
        """Whether a commit has one of its records, in the folder that the item has now."""
        trace = self.state.trace_of(record)
        return trace.is_in(self.project.repo.objects.blob(f"{commit}:{self.folder}/{codec.FOLDER}/{trace.file}"))

    def read_document(self, path: str) -> bytes:
        require_size(len(data := self.read(path) or b""), path, "document")
        return data

    def document(self, phase: str) -> str:
        file = self.workflow.phases[phase].file
        return self.plan_path if file == PLAN_FILE else f"{self.folder}/{file}"

    def digest_of(self, phase: str) -> str:
        """Of the phase's document."""
        return self.digest(self.read_document(self.document(phase)))

    def digest(self, document: bytes) -> str:
        from orchestrator.plan.ticks import digest

        return digest(document, self.how_to_read)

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

    def code(self, revision: str | None = None) -> str:
        """The digest that evidence names."""
        return self.project.repo.objects.digest(revision or self.tip, self.own_paths)

    def spent(self) -> list[Spend]:
        return [*self.state.spent.values(), *unrecorded(self)]

    def commits(self) -> dict[str, str]:
        """Each landed task's commit. A rebase renames commits, so they are looked up and never stored."""
        found = self.project.repo.trailers((ITEM_TRAILER, TASK_TRAILER), self.tip, self.state.started.base)
        return self.state.pair_commits(
            (task, commit) for commit, item, tasks in found if item == self.id for task in tasks.split(",")
        )

    def after(self, *events: AnyEvent) -> "Item":

        marked = (self.board.marked(scrubbed(_summed_up(event), self.project.secrets)) for event in events)
        records = [codec.new_record(event, clock) for clock, event in enumerate(marked, self.state.clock + 1)]
        records[:1] = [structs.replace(first, spent=unrecorded(self)) for first in records[:1]]
        return replace(self, state=self.state.after(records), unsaved=(*self.unsaved, *records))

    def with_plan(self, data: bytes) -> "Item":
        if data == self.plan_data:
            return self
        how, may_be_empty = self.how_to_read, self.workflow.writes_plan
        plan = self.project.cache.read_plan(data, self.plan_path, how, may_be_empty=may_be_empty)
        return replace(self, state=self.state.numbered_by(plan), plan=plan, plan_data=data).reordered()

    def reordered(self) -> "Item":
        """The item with its tasks freed, if it was ever run with `--infer-parallel`."""
        if not self.state.rules.infer_parallel:
            return self
        from orchestrator.plan.parallel import infer_parallel

        return replace(self, plan=infer_parallel(self.plan))

    def with_ticked(self, task: Task) -> "Item":
        from orchestrator.plan.ticks import tick

        return replace(self, plan_data=tick(self.plan_data, task, self.how_to_read))


def load_item(project: Project, branch: str, tip: str, folder: str) -> Item:
    objects, journal = project.repo.objects, f"{folder}/{codec.FOLDER}"
    entries = objects.tree(f"{tip}:{journal}")
    files = zip(entries, objects.blobs(entry.id for entry in entries.values()), strict=True)
    state = fold(codec.read_journal(journal, {name: data or b"" for name, data in files}, objects.blob), journal)
    path = _plan_path(state, folder)
    if (data := objects.blob(f"{tip}:{path}")) is None:
        hint = f"Find the commit that moved it with `git log -- {path}`, and put the plan back."
        raise InputError("missing-plan", f"the plan {path} is no longer on branch {branch}", hint=hint)
    plan = project.cache.read_plan(data, path, state.started.how_to_read, may_be_empty=state.workflow.writes_plan)
    return Item(project, branch, tip, folder, state.numbered_by(plan), plan, data).reordered()


def _summed_up(event: AnyEvent) -> AnyEvent:
    if isinstance(event, Landed):
        # These are meant to fail, and a few lines show how.
        tails = ("\n".join(result.output.split("\n")[-8:])[-500:] for result in event.falsified)
        falsified = (structs.replace(result, output=tail) for result, tail in zip(event.falsified, tails, strict=True))
        event = structs.replace(event, falsified=tuple(falsified))
    if isinstance(event, Landed | Checked | Baselined | Synced):
        return structs.replace(event, checks=tuple(result.summed_up() for result in event.checks))
    return event


def _plan_path(state: State, folder: str) -> str:
    return f"{folder}/{state.completed.plan}" if state.completed else state.plan


def saved_file(item: Item, path: str, kind: FileKind = "document", allowance: int = 0) -> bytes | None:
    """The checkout's copy of one of the item's files, if it has been edited since the last commit."""
    repo, file = item.project.repo, item.project.root / path
    # What a link leads to is another file, and may be outside the repository.
    if not file.is_file() or file.resolve() != file:
        return None
    data = read_file(file, "plan" if path == item.plan_path else kind, path, allowance)
    if data == item.handed.get(path):
        return None
    committed = repo.objects.blob(f"{item.tip}:{path}")
    # Under core.autocrlf, line ends differ without anybody's doing.
    if committed is not None and data.replace(b"\r\n", b"\n") == committed.replace(b"\r\n", b"\n"):
        return None
    # So does whatever a smudge filter or `ident` puts in.
    is_edit = repo.branch() == item.branch and (
        committed is None
        or repo.git.ask("hash-object", "--", path).out.strip() != repo.objects.id(f"{item.tip}:{path}")
    )
    return data if is_edit else None


def with_saved_plan(item: Item) -> Item:
    saved = None if item.state.completed else saved_file(item, item.plan_path)
    return item if saved is None else item.with_plan(saved)


def note_spend(item: Item, spend: Spend) -> None:
    """Each agent call is noted the moment that it ends, and goes into the journal with the next record."""
    make_local(item.project.local)
    with _spent_file(item).open("ab") as file:
        # The line break comes first, to part this from any line that a kill cut short.
        file.write(b"\n" + msgspec.json.encode(spend))


def unrecorded(item: Item) -> tuple[Spend, ...]:
    file, spends = _spent_file(item), dict[str, Spend]()
    for spend in filter(None, map(_read_spend, file.read_bytes().split(b"\n") if file.is_file() else ())):
        if spend.id not in item.state.spent:
            # A call whose answer is used again is noted again.
            spends.setdefault(spend.id, spend)
    return tuple(spends.values())


@lru_cache(maxsize=8192)
def _read_spend(line: bytes) -> Spend | None:
    with suppress(msgspec.DecodeError):
        return _SPEND.decode(line)
    return None


def _spent_file(item: Item) -> Path:
    return item.project.local / f"{item.state.key}.spent"


def scrubbed(value: _Value, secrets: "Secrets") -> _Value:
    """The last look at a record before it is made, for secrets and for paths of this machine."""
    result: _Value = _scrubbed(value, secrets, is_prose=False)
    return result


def _scrubbed(value: Any, secrets: "Secrets", *, is_prose: bool) -> Any:
    match value:
        case str() if is_prose and value:
            return secrets.scrub(value)
        case tuple() | list():
            return type(value)(_scrubbed(each, secrets, is_prose=is_prose) for each in value)
        case dict():
            return {key: _scrubbed(each, secrets, is_prose=is_prose) for key, each in value.items()}
        # A flag is cleared by its equal, and is made of what is committed or has been scrubbed.
        case Struct() if not isinstance(value, Flag):
            fields = structs.asdict(value).items()
            return structs.replace(
                value, **{k: _scrubbed(each, secrets, is_prose=bool(_PROSE.fullmatch(k))) for k, each in fields}
            )
    return value
