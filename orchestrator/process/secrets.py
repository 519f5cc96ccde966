"""What is private to one checkout: the values of its secrets, and where it is. Text is scrubbed of both."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import quote

from orchestrator.process.environment import AGENT_KEYS
from orchestrator.text import pattern, printable, read_file

TAIL = 4000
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
_SHORTEST = 8
_SHORTEST_LINE = 32
_PRINTED_PASSWORD = pattern(r"(://[^\s:/@]*:)(?![\[$<{*\\])[^\s/\"'`]+@")
_CUT = pattern(r"\.\.\.|…|\Z")


class Secrets:
    def __init__(
        self,
        checkout: Path,
        env_files: Callable[[], Iterable[Path]] = tuple,
        agent_env: Iterable[tuple[str, str]] = (),
    ) -> None:
        """`env_files` is called when a secret is first looked for. `agent_env` is what the settings give to agents."""
        self.checkout = checkout
        self._env_files = env_files
        self._agent_env = list(agent_env)

    def agent_keys(self) -> list[str]:
        """The variables that hold a client's key, and those from which the settings take one for an agent."""
        texts = (text for name, text in self._agent_env if _SECRET_NAME.search(name))
        return [*AGENT_KEYS, *(name for text in texts for name in re.findall(r"^\$\{?(\w+)\}?$", text))]

    def names(self) -> dict[str, str]:
        """The name of each secret value, the longest value first."""
        found = {value: name for name, text in [*self._saved, *os.environ.items()] for value in _values(name, text)}
        return dict(sorted(found.items(), key=lambda each: -len(each[0])))

    @cached_property
    def _saved(self) -> list[tuple[str, str]]:
        pairs = [(name, os.path.expandvars(text)) for name, text in self._agent_env]
        for file in self._env_files():
            with suppress(OSError):
                text = re.sub(r"\r\n?", "\n", read_file(file, "configuration").decode("utf-8-sig", "replace"))
                pairs += [(name, "".join(value).strip()) for name, *value in _ASSIGNMENT.findall(text)]
        return pairs

    def conceal(self, text: str, folder: Path | None = None) -> str:
        """Without secrets, or the paths of `folder`, the checkout, the cache and home."""
        for value, name in self.names().items():
            for form in {value, json.dumps(value)[1:-1], quote(value, safe="", errors="replace")}:
                text = _without_secret(text, form, f"[{name}]")
        text = _PRINTED_PASSWORD.sub(r"\1[password]@", text)
        names = {Path.home(): "~", Path(os.environ.get("XDG_CACHE_HOME", "")): "$XDG_CACHE_HOME"}
        names |= {self.checkout: "$PHASEGATE_CHECKOUT", folder or self.checkout: "."}
        for path in sorted(names, key=lambda path: -len(path.parts)):
            text = _without_folder(text, path, names[path])
        return text

    def scrub(self, text: str, folder: Path | None = None) -> str:
        """Without secrets, local paths or terminal codes."""
        text = self.conceal(printable(re.sub(r"\r+\n?", "\n", text)), folder)
        return _without_folder(text, Path(tempfile.gettempdir()), "$TMPDIR")

    def excerpt(self, text: str, folder: Path | None = None, size: int = TAIL) -> str:
        """The last whole lines of `text`, scrubbed."""
        text = self.scrub(text, folder).rstrip().lstrip("\n")
        if len(text) <= size:
            return text
        cut = text[-size:]
        return "[...]\n" + (cut.partition("\n")[2] or cut)

    def tail(self, path: Path, folder: Path | None = None, size: int = TAIL) -> str:
        # Terminal codes can make up most of the bytes.
        return self.excerpt(self.read_end(path, size * 4 + 65536), folder, size)

    def read_end(self, path: Path, size: int) -> str:
        try:
            with path.open("rb") as file:
                start = file.seek(max(0, file.seek(0, os.SEEK_END) - size))
                text = file.read(size).decode(errors="replace")
        except FileNotFoundError:
            return "(the file that held this output was deleted)"
        return self._without_first_piece(text) if start else text

    def _without_first_piece(self, text: str) -> str:
        """A cut can fall inside a secret or a path, and what is left of one would not be recognised."""
        rests = (value[start:] for value in self.names() for start in range(1, len(value)))
        text = text.removeprefix(max(filter(text.startswith, rests), key=len, default=""))
        return re.sub(r"\A[\w.-]*/[\w./-]{0,200}(?=\s)", "", text)


@cache
def _values(name: str, text: str) -> list[str]:
    values = _URL_PASSWORD.findall(text)
    is_file = text.startswith(("/", "~/", "./")) and os.path.lexists(os.path.expanduser(text))  # noqa: PTH111
    if _SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name) and not is_file:
        lines = re.split(r"\r?\n|\\n", text.strip())
        values += [text.strip(), *(line for line in lines if len(line) >= _SHORTEST_LINE and "-----" not in line)]
    return [value for value in values if len(value) >= _SHORTEST and not re.fullmatch(r"\$(\{.*\}|[A-Z_]+)", value)]


def _without_secret(text: str, value: str, label: str) -> str:
    """Tools shorten long values, so a start of one that ends in dots goes too."""
    head, *pieces = text.replace(value, label).split(value[:_SHORTEST])
    for piece in pieces:
        same = len(os.path.commonprefix([piece, value[_SHORTEST:]]))  # noqa: RUF071
        head += label + piece[same:] if same and _CUT.match(piece, same) else value[:_SHORTEST] + piece
    return head


def _without_folder(text: str, folder: Path, name: str) -> str:
    def named(found: re.Match[str]) -> str:
        return "" if name == "." and found[1] else name + found[1]

    for path in _spellings(folder):
        if path in text:
            text = re.sub(rf"(?<![\w.~}}-]){re.escape(path)}(?![\w-]|\.\w)(/?)", named, text)
    return text


@cache
def _spellings(folder: Path) -> set[str]:
    """Each line of a client's output is scrubbed, so the links are followed only once."""
    return {str(folder), str(folder.resolve())} if folder.is_absolute() and folder.name else set()
