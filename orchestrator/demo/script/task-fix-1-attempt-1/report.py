from commonest import commonest
from reading import minutes


def report(text: str) -> str:
    return f"{minutes(text)} min; {', '.join(commonest(text)) or 'no words'}"
