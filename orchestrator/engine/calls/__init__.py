"""Calling agents: who is called, what it may cost, and what it did cost."""
