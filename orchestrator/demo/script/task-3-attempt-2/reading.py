from math import ceil

from words import words


def minutes(text: str) -> int:
    return ceil(len(words(text)) / 200)
