"""The audit of a commit."""
