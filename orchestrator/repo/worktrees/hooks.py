"""Commits as the user would, with their hooks and their signature."""

import os
from pathlib import Path

from orchestrator.errors import Paused
from orchestrator.process.launcher import Launcher
from orchestrator.repo.git import Git
from orchestrator.repo.repository import Repository
from orchestrator.text import one_line

_ROUNDS = 3
COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")


class HookRefused(Paused):
    def __init__(self, subject: str, output: str) -> None:
        hint = (
            "Satisfy the hook, then run again. It runs in a worktree, with a detached HEAD; the branch is "
            "in $PHASEGATE_BRANCH. If it objects to the message, set `commits:` in phasegate.yaml."
        )
        super().__init__("hook-refused", f"a git hook refused the commit {subject!r}:\n{output}", hint=hint)
        self.output = output


def has_commit_hooks(repo: Repository) -> bool:
    in_files = any(os.access(repo.hooks / name, os.X_OK) for name in COMMIT_HOOKS)
    return in_files or bool(repo.git.config.hooks(COMMIT_HOOKS))


def commit_as_user(git: Git, launcher: Launcher, folder: Path, message: str, branch: str) -> None:
    """Commit what is staged in the worktree at `folder`."""
    # Told where its folder is, git would pass that on, and a hook's `git init` in another folder would act on this one.
    as_by_hand = Git(folder, config=git.config)
    command = ("commit", "--quiet", "--cleanup=whitespace", "--file=-")
    for _ in range(_ROUNDS):
        if not (result := as_by_hand.as_user(launcher, *command, stdin=message, env={"PHASEGATE_BRANCH": branch})).code:
            return
        # Git exits 1 for a hook's refusal, and dies for its own troubles, such as a signer that fails.
        if result.code != 1:
            raise Paused(
                "commit-failed",
                f"git could not make the commit: {one_line(result.err, 400)}",
                hint="See that `git commit` works here, signing included, then run again. Finished work is kept.",
            )
        # A formatter's hook mends the files and fails, expecting to be run again.
        if not git.try_run("diff", "--quiet").code:
            break
        git.run("add", "--update")
    output = launcher.secrets.excerpt((result.out + result.err).strip() or "(the hook printed nothing)", folder)
    raise HookRefused(message.partition("\n")[0], output)
