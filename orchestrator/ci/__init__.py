"""A command as a step of a GitHub Actions job."""
