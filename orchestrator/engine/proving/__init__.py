"""Proving work: running checks on exact trees, against the base, and without the change."""
