"""What is private to this machine: the values of its secrets, and where the checkout is.

One process works on one checkout, and every layer that keeps text has to know these, so they are held here.
"""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from orchestrator.patterns import pattern
from orchestrator.shell.withheld import all_withheld
from orchestrator.text import read_file

_SECRET_NAME = pattern(
    r"TOKEN(?!S|IZ)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY|WEBHOOK"
    r"|(^|_)(KEY|PASS|PAT|AUTH|DSN|COOKIE)$|_PWD$",
    re.IGNORECASE,
)
_ABOUT_A_SECRET = pattern(r"_(FILE|PATH|DIR|NAME|HEADER|TYPE|STORE|BACKEND|HELPER)$", re.IGNORECASE)
_URL_PASSWORD = pattern(r"://[^\s:/@]*:([^\s/]+)@")
_ASSIGNMENT = pattern(
    r"""^[ \t]*(?:export[ \t]+)?([\w./:-]+)[ \t]*=[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*?)(?:[ \t]+\#.*)?$)""",
    re.MULTILINE,
)
SHORTEST = 8
_SHORTEST_LINE = 32


class Private:
    def __init__(
        self,
        checkout: Path | None = None,
        env_files: Callable[[], Iterable[Path]] = tuple,
        agent_env: Iterable[tuple[str, str]] = (),
    ) -> None:
        """`env_files` is called when a secret is first looked for. `agent_env` is what the settings give to agents."""
        self._agent_env = list(agent_env)
        self.checkout = checkout
        self._env_files = env_files

    def agent_keys(self) -> list[str]:
        """The variables from which the settings take a key for an agent."""
        texts = (text for name, text in self._agent_env if _SECRET_NAME.search(name))
        return [name for text in texts for name in re.findall(r"^\$\{?(\w+)\}?$", text)]

    def secrets(self) -> dict[str, str]:
        """The name of each secret value, the longest value first."""
        variables = [*self._saved, *all_withheld().items(), *os.environ.items()]
        found = {value: name for name, text in variables for value in _values(name, text)}
        return dict(sorted(found.items(), key=lambda each: -len(each[0])))

    @cached_property
    def _saved(self) -> list[tuple[str, str]]:
        pairs = [(name, os.path.expandvars(text)) for name, text in self._agent_env]
        for file in self._env_files():
            with suppress(OSError):
                text = re.sub(r"\r\n?", "\n", read_file(file, "configuration").decode("utf-8-sig", "replace"))
                pairs += [(name, "".join(value).strip()) for name, *value in _ASSIGNMENT.findall(text)]
        return pairs


_current = Private()


def private() -> Private:
    return _current


def work_on(known: Private) -> None:
    global _current
    _current = known


@cache
def _values(name: str, text: str) -> list[str]:
    values = _URL_PASSWORD.findall(text)
    is_file = text.startswith(("/", "~/", "./")) and os.path.lexists(os.path.expanduser(text))  # noqa: PTH111
    if _SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name) and not is_file:
        lines = re.split(r"\r?\n|\\n", text.strip())
        values += [text.strip(), *(line for line in lines if len(line) >= _SHORTEST_LINE and "-----" not in line)]
    return [value for value in values if len(value) >= SHORTEST and not re.fullmatch(r"\$(\{.*\}|[A-Z_]+)", value)]
