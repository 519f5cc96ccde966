"""Which host gets the token. One of GitHub's own, or the one that the environment names."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from orchestrator.errors import InputError

_REPOSITORY = r"(?P<repository>[\w-]+/(?!\.+$)[\w.-]+?)"
_REMOTES = (
    rf"https?://(?:[^/]*@)?(?P<host>[\w.-]+(?::\d+)?)/{_REPOSITORY}(?:\.git)?/?",
    rf"(?:ssh|git)://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?/{_REPOSITORY}(?:\.git)?/?",
    rf"(?:[^/]*@)?(?P<host>[\w.-]+):/?{_REPOSITORY}(?:\.git)?/?",
)
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Site(NamedTuple):
    api: str
    host: str
    """As a browser and a plan's `ref:` name it."""
    repository: str


def find_site(environment: Mapping[str, str], remote_urls: Iterable[str]) -> Site:
    matches = (re.fullmatch(pattern, url, re.ASCII) for url in remote_urls for pattern in _REMOTES)
    remote = next(filter(None, matches), None)
    named = re.fullmatch(_REPOSITORY, environment.get("GITHUB_REPOSITORY", "").strip(), re.ASCII)
    host = environment.get("GH_HOST", "").strip().removeprefix("https://").rstrip("/")
    api = environment.get("GITHUB_API_URL", "").strip().rstrip("/")
    if remote and not host and not api:
        host = re.sub(r"^(?:ssh|www)\.|:443$", "", remote["host"].lower())
        if not _is_githubs(host):
            message = f"the remote's host, {host}, is not known to be GitHub, so the token is not sent to it"
            hint = f"If it is GitHub Enterprise, set GH_HOST={host}. If it is an SSH alias, set GH_HOST=github.com."
            raise InputError("no-github", message, hint=hint)
    api = api or (host and _api_of(host.lower()))
    if not (source := remote or named) or not api:
        hint = "Point the remote at GitHub, or set GITHUB_REPOSITORY=OWNER/NAME and GH_HOST."
        raise InputError("no-github", "the remote's URL names no repository on GitHub", hint=hint)
    return Site(api, _host_of(api), source["repository"])


def _is_githubs(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def _api_of(host: str) -> str:
    return f"https://api.{host}" if _is_githubs(host) else f"https://{host}/api/v3"


def _host_of(api: str) -> str:
    if re.fullmatch(r"https?://([\w.-]+|\[::1\])(:\d{1,5})?(/[\w./-]*)?", api, re.ASCII):
        parts = urlsplit(api)
        if parts.scheme == "https" or parts.hostname in _LOOPBACK:
            return parts.netloc.lower() if parts.path else parts.netloc.lower().removeprefix("api.")
    hint = "Set GITHUB_API_URL as in https://git.example.com/api/v3, or GH_HOST as in git.example.com."
    raise InputError("bad-api-url", f"the token is not sent to {api!r}, which is not an https address", hint=hint)
