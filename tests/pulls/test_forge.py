import sys
from types import SimpleNamespace

import pytest

from orchestrator.errors import InputError, Paused
from orchestrator.forge import Forge, Site, find_site
from tests.pulls.hub import REPOSITORY, TOKEN, Hub


@pytest.fixture
def served(sealed, monkeypatch):
    hub, waits = Hub(sealed), []
    monkeypatch.setattr("orchestrator.forge.time", SimpleNamespace(time=lambda: 1000, sleep=waits.append))
    yield hub, Forge(Site(hub.api, hub.host, REPOSITORY), TOKEN, print), waits
    hub.close()


@pytest.mark.parametrize(
    ("environment", "url", "api", "host"),
    [
        ({}, "git@github.com:acme/app.git", "https://api.github.com", "github.com"),
        ({}, "ssh://git@ssh.github.com:443/acme/app", "https://api.github.com", "github.com"),
        ({}, "acme@acme.ghe.com:acme/app", "https://api.acme.ghe.com", "acme.ghe.com"),
        (
            {"GH_HOST": "git.invalid:8443"},
            "https://me:pw@git.invalid:8443/acme/app/",
            "https://git.invalid:8443/api/v3",
            "git.invalid:8443",
        ),
        ({"GH_HOST": "acme.ghe.com"}, "work:acme/app", "https://api.acme.ghe.com", "acme.ghe.com"),
        (
            {"GITHUB_API_URL": "https://a.invalid/api/v3/"},
            "b.invalid:acme/app",
            "https://a.invalid/api/v3",
            "a.invalid",
        ),
    ],
)
def test_the_host_comes_from_the_environment_or_the_remote(environment, url, api, host):
    assert find_site(environment, [url]) == (api, host, "acme/app")


@pytest.mark.parametrize(
    ("environment", "url"),
    [({}, "/srv/acme/app.git"), ({}, "host:acme/.."), ({"GITHUB_API_URL": "http://a.invalid"}, "host:acme/app")],
)
def test_no_host_is_guessed_and_none_is_in_the_clear(environment, url):
    with pytest.raises(InputError):
        find_site(environment, [url])


@pytest.mark.parametrize("url", ["https://lab.invalid/a/b", "git@github.com-work:a/b", "ssh://github.com.invalid/a/b"])
def test_a_host_that_nobody_named_as_github_gets_no_token(url):
    with pytest.raises(InputError, match="not known to be GitHub") as refusal:
        find_site({"GITHUB_REPOSITORY": "a/b"}, [url])
    assert "GH_HOST=" in refusal.value.hint


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (429, "Slow down", {"retry-after": 7}, 7),
        (403, "API rate limit exceeded", {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 1030}, 31),
        (403, "You have exceeded a secondary rate limit", {}, 60),
    ],
)
def test_a_rate_limit_is_waited_out(served, status, message, headers, wait):
    hub, forge, waits = served
    hub.scripted.append((status, {"message": message}, headers))
    assert forge.can_write("owner")
    assert waits == [wait]


@pytest.mark.parametrize(
    ("replies", "code"),
    [
        ([(429, {}, {"retry-after": 3000})], "rate-limited"),
        ([(429, {}, {"retry-after": 1})] * 4, "rate-limited"),
        ([(401, {"message": "Bad credentials"}, {})], "github-refused"),
        ([(403, {"message": "Forbidden"}, {})], "github-refused"),
        ([(502, "Bad gateway", {})] * 4, "github-refused"),
        ([(200, "A login page", {})], "github-garbled"),
    ],
)
def test_any_other_trouble_is_a_pause(served, replies, code):
    hub, forge, _ = served
    hub.scripted += replies
    with pytest.raises(Paused) as pause:
        forge.can_write("owner")
    assert (pause.value.code, len(hub.requests)) == (code, len(replies))


def test_no_redirect_or_paging_link_takes_the_token_elsewhere(served, sealed):
    (hub, forge, _), other = served, Hub(sealed)
    for status in (301, 302, 307):
        hub.scripted.append((status, {}, {"location": other.api.replace("127.0.0.1", "localhost")}))
        with pytest.raises(Paused):
            forge.pulls("branch")
    hub.scripted += [(301, {}, {"location": f"{other.api}/moved"}), (200, [], {"link": f'<{other.api}>; rel="next"'})]
    assert forge.pulls("branch") == []
    other.close()
    assert other.requests == []


def test_a_missing_extra_is_named(served, monkeypatch):
    monkeypatch.setitem(sys.modules, "github", None)
    with pytest.raises(InputError) as error:
        Forge(served[1].site, TOKEN, print)
    assert "phasegate[github]" in error.value.hint


def test_a_read_is_repeated_after_a_bad_gateway_and_a_write_is_not(served):
    hub, forge, waits = served
    hub.scripted.append((502, "Bad gateway", {}))
    assert (forge.can_write("owner"), waits) == (True, [1])
    hub.scripted.append((502, "Bad gateway", {}))
    with pytest.raises(Paused, match="502"):
        forge.open("branch", "main", "Title", "", draft=False)
    assert len(hub.writes()) == 1


def test_a_validation_error_names_its_field(served):
    with pytest.raises(Paused, match="Validation Failed; head: invalid"):
        served[1].open("no-such-branch", "main", "Title", "", draft=False)


def test_a_renamed_repository_is_explained_and_lends_nobody_elses_pull_request(served):
    """GitHub answers 301 to a read and 307 to a write."""
    hub, forge, _ = served
    moved = {"message": "Moved Permanently"}, {"location": f"{hub.api}/repositories/1/pulls"}
    theirs = {"number": 1, "html_url": "", "state": "open", "base": {"ref": "main"}, "head": {"ref": "theirs"}}
    hub.scripted += [(301, *moved), (200, [theirs], {}), (307, *moved)]
    assert forge.pulls("ours") == []
    with pytest.raises(Paused) as pause:
        forge.open("ours", "main", "Title", "", draft=False)
    assert "git remote set-url" in pause.value.hint
