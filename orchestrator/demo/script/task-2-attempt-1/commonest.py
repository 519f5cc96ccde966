from collections import Counter

from words import words


def commonest(text: str, top: int = 3) -> list[str]:
    return [word for word, _ in Counter(words(text)).most_common(top)]
