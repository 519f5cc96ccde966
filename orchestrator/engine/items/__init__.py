"""Finding items, and making new ones."""
