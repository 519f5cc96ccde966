"""Checks: finding them and running them."""
