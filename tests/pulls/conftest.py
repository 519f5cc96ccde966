import pytest

from tests.pulls.hub import REPOSITORY, TOKEN, Hub
from tests.pulls.verbs import open_pull
from tests.sandbox import task


@pytest.fixture
def hub(project, sealed, monkeypatch):
    """GitHub, as the project's origin. No other host is named anywhere."""
    project.git("clone", "-q", "--bare", ".", str(sealed / "origin.git"))
    project.git("remote", "add", "origin", str(sealed / "origin.git"))
    hub = Hub(sealed / "origin.git")
    monkeypatch.setenv("GITHUB_API_URL", hub.api)
    monkeypatch.setenv("GITHUB_REPOSITORY", REPOSITORY)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    yield hub
    hub.close()


@pytest.fixture
def opened(project, hub):
    """One landed task, whose pull request waits for an approval."""
    open_pull(project, task(1, "Manual: part one looks right"), front=f"ref: github:{hub.host}/{REPOSITORY}#7")
    return project
