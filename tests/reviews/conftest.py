import pytest

from tests.reviews.desk import open_review


@pytest.fixture
def waiting(project, once):
    """Two landed tasks, and a review that waits for a person."""
    return once(open_review, project)
