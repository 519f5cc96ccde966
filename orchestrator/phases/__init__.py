"""The way through a workflow: its gates, the next step, and the loop that takes it."""
