"""Agents: calling one, and hearing its report."""
