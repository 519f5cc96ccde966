import pytest

from tests.actions.hub import Hub


@pytest.fixture
def hub(project):
    return Hub(project)
