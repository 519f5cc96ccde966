"""Markdown within a line."""

from orchestrator.patterns import pattern

_BACKTICKS = pattern(r"(`+)")


def split_spans(text: str) -> list[str]:
    """Prose and code spans by turns. The even items are prose, and the first and last are even."""
    if "`" not in text:
        return [text]
    if "``" not in text and len(parts := text.split("`")) == 3:
        return [parts[0], parts[1].strip(), parts[2]]
    pieces = _BACKTICKS.split(text)
    last = {pieces[index]: index for index in range(1, len(pieces), 2)}
    parts = []
    start, index = 0, 1
    while index < len(pieces):
        if last[pieces[index]] > index:
            close = pieces.index(pieces[index], index + 1)
            parts += "".join(pieces[start:index]), "".join(pieces[index + 1 : close]).strip()
            start, index = close + 1, close
        index += 2
    parts.append("".join(pieces[start:]))
    return parts


def without_comments(text: str) -> str:
    kept, position, backticks = [], 0, 0
    while (start := text.find("<!--", position)) >= 0:
        backticks += text.count("`", position, start)
        if backticks % 2:
            kept.append(text[position : start + 4])
            position = start + 4
        else:
            kept.append(text[position:start])
            end = text.find("-->", start)
            position = end + 3 if end >= 0 else len(text)
    return "".join([*kept, text[position:]]).rstrip()
