"""The files that a person hands to phasegate by saving them, committed or not."""

from orchestrator.engine.item import Item
from orchestrator.text import Kind, read_file


def saved_file(item: Item, path: str, kind: Kind = "document", allowance: int = 0) -> bytes | None:
    """The checkout's copy of one of the item's files, if it has been edited since the last commit."""
    repo, file = item.project.repo, item.project.root / path
    # What a link leads to is another file, and may be outside the repository.
    if not file.is_file() or file.resolve() != file:
        return None
    data = read_file(file, "plan" if path == item.plan_path else kind, path, allowance)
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
