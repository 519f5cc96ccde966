"""The engine: the only place that joins plans, journals, git, agents and checks."""
