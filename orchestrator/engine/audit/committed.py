"""A project under the rules of one commit, whatever the checkout says."""

from pathlib import Path, PurePosixPath

from orchestrator.engine.items.bases import tips_of
from orchestrator.engine.project import BRANCH_PREFIX, Project
from orchestrator.errors import InputError
from orchestrator.resources import shipped
from orchestrator.settings import FILE, Settings, read_settings
from orchestrator.workflow.loader import read_workflow
from orchestrator.workflow.model import Workflow


class CommittedProject(Project):
    def __init__(self, folder: Path, ref: str | None = None) -> None:
        """With no `ref`, that commit is HEAD."""
        self.ref = ref
        super().__init__(folder)

    def read_settings(self) -> None:
        self.commit = self._resolve()
        data = self.repo.objects.blob(f"{self.commit}:{FILE}")
        try:
            self.use(Settings() if data is None else read_settings(data))
        except InputError as error:
            raise InputError(error.code, f"in {self.ref or 'HEAD'}, {error.message}", hint=error.hint) from None

    def default_branch(self) -> str | None:
        """A clone that was made for CI may have it only as a remote's branch."""
        names = (self.settings.default_branch, self.repo.remote_head(), "main", "master")
        return next(
            (name for name in names if name and not name.startswith(BRANCH_PREFIX) and tips_of(self, name)), None
        )

    def defined(self, name: str) -> Workflow | None:
        """The workflow of this name: the commit's own before the shipped one."""
        objects, folder = self.repo.objects, self.settings.folders.workflows
        files = {file.stem: (file.name, file.read_bytes()) for file in shipped("workflows").glob("*.y*ml")}
        for file, entry in objects.tree(f"{self.commit}:{folder}").items():
            if PurePosixPath(file).match("*.y*ml"):
                files[PurePosixPath(file).stem] = f"{folder}/{file}", objects.blob(entry.id) or b""
        if name in files:
            return read_workflow(files[name][1], files[name][0])
        # A workflow need not be named as its file is, and the folder may hold another tool's YAML.
        return next((flow for path, data in files.values() if (flow := _read(data, path)) and flow.name == name), None)

    def _resolve(self) -> str:
        head = self.head()
        if self.repo.git.ask("rev-parse", "--is-shallow-repository").out.strip() == "true":
            hint = "git fetch --unshallow (under GitHub Actions, give actions/checkout `fetch-depth: 0`)"
            raise InputError("shallow-clone", "this clone is shallow, and an audit reads the history", hint=hint)
        if self.ref is None:
            return head
        for name in (self.ref, f"origin/{self.ref}"):
            if commit := self.repo.objects.id(f"{name}^{{commit}}"):
                return commit
        hint = "Give a branch, tag or commit that this clone has. To get the others: git fetch origin"
        raise InputError("unknown-base", f"there is no commit {self.ref!r} to audit against", hint=hint)


def _read(data: bytes, path: str) -> Workflow | None:
    try:
        return read_workflow(data, path)
    except InputError:
        return None
