"""What a worktree has beside its tree: copies of ignored files, submodules, and what `setup` makes."""
