"""Workflows: the phases that an item moves through, and the machine that moves it."""
