"""One local page for the whole repository. No other command imports it."""
