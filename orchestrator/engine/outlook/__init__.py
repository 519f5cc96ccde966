"""Where an item and its tasks stand, and what to do next."""
