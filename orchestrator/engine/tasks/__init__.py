"""Doing a plan's tasks: briefs, attempts, scheduling and landing."""
