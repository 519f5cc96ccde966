import pytest

from tests.reviews.desk import open_review


@pytest.fixture
def waiting(project):
    """Two landed tasks, and a review that waits for a person."""
    open_review(project)
    return project
