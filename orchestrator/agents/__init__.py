"""Agents: choosing one, calling it, and hearing its report."""
