"""How tasks, the folders of split work, and tickets are named. Ids are always text: `1.10` is not `1.1`."""

import re
from collections import Counter
from typing import NamedTuple

from orchestrator.errors import InputError
from orchestrator.text import pattern

ID = r"(?:[A-Za-z]{0,4}-?\d{1,9}[A-Za-z]?(?:[.-]\d{1,9}[A-Za-z]?){0,5}|(?-i:[A-Z])(?:\.\d{1,9})?)"
TASK_WORD = r"(?:tasks?|iteration|tarea|tarefa|tâche|aufgabe|задача|任务|任務|タスク|작업)"
GROUP_WORD = r"(?:phase|chunk|wave|part|stage|milestone|fase|étape|этап|阶段|階段|フェーズ|단계)"
GROUP = pattern(
    rf"[\W_]{{0,8}}({GROUP_WORD})\s*+({ID}|(?-i:[IVX]{{1,4}})|[一二三四五六七八九十])(?![A-Za-z0-9])", re.IGNORECASE
)

_USUAL = pattern(r"Task ([0-9]{1,9}+): ([^\s*][^*]*+)(?<!\s)")
"""The patterns below read this too, at three times the cost."""
_SAYS_TASK = pattern(TASK_WORD, re.IGNORECASE)
_LEAD = r"[\W_]{0,8}(?:\[\w{1,9}\] )?(?!tasks)"
_SEPARATOR = r"[*_]{0,2}\s*+([:：.)—–-]*+)"
_NUMBERED = pattern(rf"{_LEAD}{TASK_WORD}\s*+#?({ID})(?![A-Za-z0-9]){_SEPARATOR}(.*)", re.IGNORECASE)
TICKET = r"(?=[a-z]|\w[\w-]*?[\dA-Z])[A-Za-z]\w*+(?:-\w++)++(?:\.\d++)*+"
"""An id as issue trackers give them: `task-7`, `my-app-a3f8.1`."""
_TICKETED = pattern(rf"Task ({TICKET})(:) (.+)")
_NAMED = pattern(r"Task ([a-z][a-z0-9_-]*+)(:) (.+)")
_SHORT = pattern(
    r"[\W_]{0,8}(?:\d{1,4}\. )?((?:T|TASK)-?\d{1,9}[A-Za-z]?(?:\.\d{1,9}){0,3})(?![A-Za-z0-9])[*_\]\s:：.)—–-]*+(.*)"
)
_ABOUT_TASKS = {"breakdown", "dependencies", "format", "graph", "list", "order", "overview", "summary"}
_NUMBER = pattern(r"\d{1,9}")
_TAGS = pattern(r"(?:[\s:：—–]|[-.](?=\s)|[*`]{0,2}(?:\[[\w ,+/-]{1,24}\](?!\()|\(P\))(?:[*`]{1,2}(?=\s))?)*+")

_FOLDER_NUMBER = re.compile(r"([0-9]+)(?:[+_-]|$)")
_AFTER = re.compile(r"[0-9]+\+([0-9]+(?:, ?[0-9]+)*)(?:_|$)")

_HOST = r"[a-z0-9-]+(?:\.[a-z0-9-]+)*(?::\d+)?"
_REPOSITORY = r"(?P<owner>[\w-]+)/(?P<repo>(?!\.+[#/])[\w.-]+)"
_SHORT_REF = rf"github:(?:(?P<host>{_HOST})/)?{_REPOSITORY}#(?P<number>[1-9]\d*)"
_ON_GITHUB = rf"https://(?P<host>github\.com)/{_REPOSITORY}/(?:issues|pull)/(?P<number>[1-9]\d*)/?"
_URL = rf"(?P<scheme>[a-z][a-z0-9+.-]*)://{_HOST}(?:[/?#][\w\-.~:/?#@!$&*+,;=%]*)?"


class Ref(NamedTuple):
    name: str
    """Its identity, which always has the host."""
    link: str | None


class UsedIds(Counter[str]):
    def unique(self, id: str) -> str:
        """Agents do number two steps alike. The second `5` is `5b`, and the third `5b3`."""
        self[id] += 1
        return id if self[id] == 1 else f"{id}b" if self[id] == 2 else f"{id}b{self[id]}"


def task_title(heading: str) -> tuple[str, str, bool] | None:
    """The id and title in a heading, and whether punctuation sets them apart as in `Task 3: Title`."""
    if usual := _USUAL.fullmatch(heading):
        return usual[1], usual[2], True
    if not _SAYS_TASK.search(heading):
        return None
    match = _TICKETED.match(heading) or _NUMBERED.match(heading) or _NAMED.match(heading)
    if match is None or match[1] in _ABOUT_TASKS:
        return None
    id, separator, title = match.groups()
    title = title.strip()
    if title.count("**") % 2 or (title[:2] == title[-2:] == "**"):
        title = title.strip("* ")
    punctuated = bool(separator) or not title or title[0] in "([（"
    return (id, title, punctuated) if punctuated or not id.isalpha() else None


def short_title(heading: str) -> tuple[str, str, bool] | None:
    """As `task_title`, for a heading that starts with the id alone: `T3 - Title`."""
    match = _SHORT.match(heading) if "T" in heading else None
    return (match[1], match[2].strip("* "), True) if match else None


def without_tags(sentence: str) -> str:
    sentence = sentence.lstrip()
    tags = None if sentence[:1].isalnum() else _TAGS.match(sentence)
    return sentence[tags.end() :] if tags else sentence


def follows(id: str, previous: str) -> bool:
    """Whether `id` could come right after `previous`: 3 after 2, 2b after 2, 3.1 after 2.4."""
    new, old = ([int(number) for number in _NUMBER.findall(text)] for text in (id, previous))
    step = next((a - b for a, b in zip(new, old, strict=False) if a != b), 1)
    return id != previous and step == 1


def number_of(folder: str) -> int | None:
    match = _FOLDER_NUMBER.match(folder)
    return int(match[1]) if match else None


def is_called(folder: str, name: str) -> bool:
    """By its whole name, or by its number."""
    return name == folder or (name.isdecimal() and int(name) == number_of(folder))


def numbers_awaited(folder: str) -> list[int]:
    if match := _AFTER.match(folder):
        return [int(number) for number in match[1].split(",")]
    if re.match(r"[0-9]+\+", folder):
        hint = "Name it as in 17+13,16_client_manager, where 17 waits for 13 and 16."
        raise InputError("bad-folder-name", f"the folder name {folder!r} does not say what it waits for", hint=hint)
    return []


def natural(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]


def read_ref(text: str) -> Ref | None:
    flags = re.IGNORECASE | re.ASCII
    if match := re.fullmatch(_SHORT_REF, text, flags) or re.fullmatch(_ON_GITHUB, text, flags):
        repository = f"{(match['host'] or 'github.com').lower()}/{match['owner']}/{match['repo']}"
        return Ref(f"github:{repository}#{match['number']}", f"https://{repository}/issues/{match['number']}")
    if match := re.fullmatch(_URL, text, flags):
        return Ref(text, text if match["scheme"].lower() in ("http", "https") else None)
    return None
