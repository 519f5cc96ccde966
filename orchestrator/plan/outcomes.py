"""What a plan expects of a command, read from its own words."""

import re
from enum import Enum

from orchestrator.patterns import pattern


class Outcome(Enum):
    PASS = "pass"
    FAIL = "fail"
    SILENT = "silent"
    """No output. That is success for a compiler, but exit 1 for a search."""
    UNCLEAR = "unclear"


def _wording(source: str) -> re.Pattern[str]:
    return pattern(source, re.IGNORECASE | re.VERBOSE)


_MARKUP = str.maketrans("", "", "*`[]")
_SENTENCE_END = pattern(r"\.\s|。|[;,(—]\s?if\b", re.IGNORECASE)
_NO_TROUBLE = _wording(
    r"""\b(?:no|0|zero|without)\ (?:\w++\ ){0,2}?(?:fail|error|warning|issue|regression|finding|problem)\w*+
    (?:\ or\ \w+)? | \b(?:fail\w*|errors?):?\ 0\b | 无(?:错误|报错|失败)"""
)
_SUCCESS = r"""(?:pass(?:es|ed|ing)?|green|ok|clean(?:ly)?|succe(?:ss|ssful|ssfully|eds?)|compiles|builds
    |exits?\ (?:with\ )?(?:code\ |status\ )?0)\b | 通过 | 成功 | [✅✓✔]"""
_FAILURE = r"""(?:fail(?:s|ed|ing|ures?)?|red|\w{0,30}errors?(?!\ (?:handling|cases?|paths?))
    |non-?zero|panics?|exits?\ (?:with\ )?(?:code\ |status\ )?[1-9]\d*)\b | 失败 | 报错 | ❌"""
_LEAD = r"(?:(?:all|the|both|tests?|it|should|must|will|to|still|now|build|compile|compilation|\d+)\s){0,4}"
_STARTS_WELL = _wording(rf"{_LEAD}(?:{_SUCCESS})")
_STARTS_BADLY = _wording(rf"{_LEAD}(?:{_FAILURE})")
_MENTIONS_SUCCESS = _wording(rf"(?<![a-z])(?:{_SUCCESS})")
_MENTIONS_FAILURE = _wording(rf"(?<![a-z])(?:{_FAILURE}) | \bnot\b | n't | 不")
_RESERVATION = _wording(
    r"""\b(?:except|apart\ from|pre-?existing|ctrl|listening|localhost|(?:server|app)\ (?:starts|runs))\b
    | \b(?:but|still|others?|rest|remaining|only)\b.{0,40}\bfail
    | \b(?:\d+|one|two|three|second|third|last|new)\ (?:\w+\ )?fail | \bor\ fail"""
)
_SILENT = _wording(r"\b(?:no\ (?:output|match|hit|result)|(?:prints|returns|finds)\ nothing|empty) | 无输出")


def read_outcome(words: str) -> Outcome:
    sentence = _SENTENCE_END.split(words[:400].translate(_MARKUP).strip(" _:-—–"), maxsplit=1)[0]
    sentence = _NO_TROUBLE.sub("ok", sentence)
    if _STARTS_BADLY.match(sentence):
        return Outcome.FAIL
    if _RESERVATION.search(sentence):
        return Outcome.UNCLEAR
    if _STARTS_WELL.match(sentence):
        return Outcome.PASS
    if _MENTIONS_FAILURE.search(sentence):
        return Outcome.UNCLEAR
    if _SILENT.search(sentence):
        return Outcome.SILENT
    return Outcome.PASS if _MENTIONS_SUCCESS.search(sentence) else Outcome.UNCLEAR
