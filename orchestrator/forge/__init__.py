"""GitHub's REST API: where it is, and the few calls that a pull request needs."""
