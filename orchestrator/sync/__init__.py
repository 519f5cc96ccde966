"""Brings an item's base into its branch: the merge or the rebase, its conflicts, and the proof of the result."""
