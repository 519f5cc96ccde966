"""Our own worktrees, where agents work, checks run and commits are made."""
