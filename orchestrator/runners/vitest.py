"""Vitest. It gets its arguments from the same preload as Jest, and writes the same format."""

from orchestrator.runners.jest import detect, read_log, reporting
from orchestrator.text import pattern

__all__ = ["COMMAND", "FAILED", "detect", "read_log", "reporting"]

COMMAND = pattern(r"(?:(?:npm|pnpm|yarn|bun|bunx|node) (?:\S+ )*?)?(?:\S*/)?vitest(?:\.mjs)?(?: |$)")
FAILED = 1
