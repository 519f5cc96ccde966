"""Where items stand, as values that any surface can present."""
