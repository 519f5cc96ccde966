import pytest


@pytest.fixture
def project(project):
    project.commit({"phasegate.yaml": "workflow: quick\n"})
    return project
