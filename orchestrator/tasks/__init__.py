"""Tasks: which can start, an agent's attempt at one, and its landing."""
