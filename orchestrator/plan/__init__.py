"""Plans as values: reading them, ordering their tasks and ticking their boxes."""
