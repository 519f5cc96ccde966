"""Read-only questions about commits and what lies between them."""

import re
from collections.abc import Iterable, Sequence

from orchestrator.errors import Paused
from orchestrator.journal.codec import Trace
from orchestrator.journal.evidence import Change
from orchestrator.repo.git import NEWER_GIT, split, why_too_old
from orchestrator.repo.objects import parse_changes
from orchestrator.repo.repository import Repository

_PATHS_AT_ONCE = 500


class History:
    def __init__(self, repo: Repository, tip: str) -> None:
        self._repo = repo
        self._tip = tip

    def commit_that_added(self, folder: str, trace: Trace, since: str) -> str | None:
        """The first commit to have a record, anywhere under `folder`. `since` only bounds the search."""
        return self._first_to_have(folder, trace, "--ignore-missing", self._tip, f"^{since}")

    def commit_that_brought(self, folder: str, trace: Trace) -> str | None:
        """The same, among the tip's first parents: for a record that came from another branch, the merge."""
        return self._first_to_have(folder, trace, "--first-parent", self._tip)

    def parents(self, since: str) -> dict[str, list[str]]:
        """Of each commit that `since` lacks, oldest first."""
        lines = self._ask("rev-list", "--topo-order", "--reverse", "--parents", self._tip, f"^{since}", "--")
        return {commit: parents for commit, *parents in map(str.split, lines.splitlines())}

    def every_change(self, folder: str, since: str) -> list[tuple[str, Change]]:
        """What each commit that `since` lacks did under `folder`, oldest first. A merge answers to each parent."""
        commits = "".join(f"{commit}\n" for commit in self.parents(since))
        command = ("diff-tree", "--stdin", "-m", "-r", "-z", "--root", "--no-renames", "--", folder)
        fields, commit, found = iter(split(self._repo.git.run(*command, stdin=commits))), "", []
        for field in fields:
            if field.startswith(":"):
                found.append((commit, parse_changes(f"{field}\0{next(fields)}\0")[0]))
            else:
                commit = field
        return found

    def merged_by_hand(self) -> set[str]:
        """The paths that the tip, a merge of two commits, does not have as git alone would have merged them."""
        shown = ("--remerge-diff", "--format=", "--name-only", "-z", "--no-renames", "--no-show-signature")
        result = self._repo.git.ask("show", *shown, self._tip, "--")
        if result.code and (why := why_too_old(self._repo.git)):
            raise Paused("old-git", f"{why} to show how a merge was made", hint=NEWER_GIT)
        return set(split(result.output("show")))

    def last_change(self, without: Iterable[str]) -> str:
        """The latest commit that touched anything but these paths."""
        return self._ask("rev-list", "-1", self._tip, "--", *(f":(exclude,literal){path}" for path in without)).strip()

    def paths_touched(self, without: Iterable[str]) -> set[str]:
        """By the commits that none of `without` has, merges aside."""
        shown = ("--no-merges", "--no-show-signature", "--no-renames", "--format=", "--name-only", "-z")
        return set(split(self._ask("log", *shown, self._tip, "--not", *without, "--")))

    def commits(self, *without: str, paths: Iterable[str] = (), options: Iterable[str] = ()) -> list[str]:
        """Those that none of `without` has, newest first."""
        listed = ("rev-list", "--topo-order", "--ignore-missing", *options, self._tip, "--not", *without)
        return self._ask(*listed, "--", *(f":(literal){path}" for path in paths)).split()

    def message(self) -> str:
        return self._ask("rev-list", "-1", "--no-commit-header", "--format=%B", self._tip, "--").strip()

    def last_author(self, path: str) -> str:
        found = self._ask("rev-list", "-1", "--no-commit-header", "--format=%an", self._tip, "--", f":(literal){path}")
        return found.strip()

    def descendants(self, commit: str) -> set[str]:
        """Those of the tip's commits that build on it."""
        return set(self._ask("rev-list", "--ancestry-path", self._tip, f"^{commit}", "--").split())

    def sizes(self, base: str) -> dict[str, str]:
        """How many lines each file gained and lost."""
        entries = split(self._ask("diff-tree", "-r", "-z", "--no-renames", "--numstat", base, self._tip))
        fields = (entry.split("\t", 2) for entry in entries)
        return {path: "binary" if added == "-" else f"+{added} -{removed}" for added, removed, path in fields}

    def patch(self, base: str, paths: Sequence[str]) -> str:
        command = ("--literal-pathspecs", "diff-tree", "-p", "--find-renames", base, self._tip, "--")
        starts = range(0, len(paths), _PATHS_AT_ONCE)
        return "".join(self._ask(*command, *paths[start : start + _PATHS_AT_ONCE]) for start in starts)

    def _first_to_have(self, folder: str, trace: Trace, *commits: str) -> str | None:
        spelled = "".join(f"[{char}]" if char in "*?[" else char for char in folder)
        file = f":(glob){spelled}/**/{trace.file}"
        lines = self._ask("rev-list", "--topo-order", "--parents", *commits, "--", file)
        parents = {commit: above for commit, *above in map(str.split, lines.splitlines())}
        if not trace.text:
            return next(reversed(parents), None)

        def has_it(commit: str) -> bool:
            search = ("grep", "-qF", "--no-recurse-submodules", "-e", trace.text, commit, "--", file)
            return commit in parents and not self._repo.git.ask(*search).code

        # The records that are asked about are among the latest, so this walk is short.
        found, candidates = None, list(parents)[:1]
        while commit := next(filter(has_it, candidates), None):
            found, candidates = commit, parents[commit]
        return found

    def _ask(self, *args: str) -> str:
        return self._repo.git.ask(*args).output(args[0])


def diffs_of(repo: Repository, commits: Iterable[str], without: Iterable[str]) -> dict[str, str]:
    """By commit. One that changed nothing but the paths in `without` is left out."""
    paths = (f":(exclude,literal){path}" for path in without)
    command = ("diff-tree", "--stdin", "-p", "--find-renames", "--", *paths)
    names = "".join(f"{commit}\n" for commit in dict.fromkeys(commits))
    result = repo.git.try_run(*command, stdin=names, options=("-c", "core.quotePath=false"))
    parts = re.split(r"(?m)^([0-9a-f]{40,64})\n", result.output("diff-tree"))
    return dict(zip(parts[1::2], parts[2::2], strict=True))
