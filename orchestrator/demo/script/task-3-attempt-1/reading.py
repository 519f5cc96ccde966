from words import words


def minutes(text: str) -> int:
    return len(words(text)) // 200
