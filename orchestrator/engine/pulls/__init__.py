"""An item's pull request: what is posted there, and what its reviewers answer."""
