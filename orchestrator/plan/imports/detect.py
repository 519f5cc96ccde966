"""Which tool wrote a file. Every plan is asked this, so it imports no reader."""

from typing import Literal

from orchestrator.patterns import pattern

Format = Literal["taskmaster", "beads", "backlog"]
TOOLS = {"taskmaster": "Task Master", "beads": "beads", "backlog": "Backlog.md"}

GLANCE = 64 * 1024
_JSON = pattern(r'\{\s*+"')
_TASK_LIST = pattern(r'"tasks"\s*+:\s*+\[')
_FRONT = pattern(r"(?s)---[ \t]*+\n(.*?)\n---")
_KEY = pattern(r"(?m)^(\w++) ?:")


def format_of(data: bytes, name: str) -> Format | None:
    head = data[:GLANCE].decode("utf-8-sig", "ignore").replace("\r\n", "\n").replace("\r", "\n").lstrip()
    if _JSON.match(head) or name.lower().endswith((".json", ".jsonl")):
        is_lines = name.lower().endswith(".jsonl") or '"title"' in head.partition("\n")[0]
        return "beads" if is_lines and not _TASK_LIST.search(head) else "taskmaster"
    keys = set(_KEY.findall(front[1])) if (front := _FRONT.match(head)) else set()
    # Other tools give their plans an id, a title and a status too.
    is_task = {"id", "title", "status"} <= keys and keys & {"created_date", "assignee", "dependencies"}
    return "backlog" if is_task else None
