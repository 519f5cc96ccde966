"""Documents, rendered from templates."""
