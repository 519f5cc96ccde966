"""The ticket that a plan is for."""

import re
from typing import NamedTuple

_HOST = r"[a-z0-9-]+(?:\.[a-z0-9-]+)*(?::\d+)?"
_TICKET = r"(?P<owner>[\w-]+)/(?P<repo>(?!\.+[#/])[\w.-]+)"
_SHORT = rf"github:(?:(?P<host>{_HOST})/)?{_TICKET}#(?P<number>[1-9]\d*)"
_ON_GITHUB = rf"https://(?P<host>github\.com)/{_TICKET}/(?:issues|pull)/(?P<number>[1-9]\d*)/?"
_URL = rf"(?P<scheme>[a-z][a-z0-9+.-]*)://{_HOST}(?:[/?#][\w\-.~:/?#@!$&*+,;=%]*)?"


class Ref(NamedTuple):
    name: str
    """Its identity, which always has the host."""
    link: str | None


def read_ref(text: str) -> Ref | None:
    flags = re.IGNORECASE | re.ASCII
    if match := re.fullmatch(_SHORT, text, flags) or re.fullmatch(_ON_GITHUB, text, flags):
        repository = f"{(match['host'] or 'github.com').lower()}/{match['owner']}/{match['repo']}"
        return Ref(f"github:{repository}#{match['number']}", f"https://{repository}/issues/{match['number']}")
    if match := re.fullmatch(_URL, text, flags):
        return Ref(text, text if match["scheme"].lower() in ("http", "https") else None)
    return None
