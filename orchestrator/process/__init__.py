"""Shell commands: running them, ending them, and keeping what they print fit to commit."""
