"""Reviews as values: the checklist file, its findings, and the rules of a gate."""
