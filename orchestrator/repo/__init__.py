"""Git: the user's checkout, our worktrees, and the refs between them."""
