"""The journal: immutable records, and everything that is derived from them."""
