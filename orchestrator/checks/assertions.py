"""How much a test's assertions demand, and whether an edit has left them demanding less."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from orchestrator.checks.statements import ASSERTS, STRING, bare
from orchestrator.checks.test_files import TOKEN, Statement


class Strictness(IntEnum):
    TRUTH = 1
    PART = 2
    NEAR = 3
    EQUAL = 4


_MATCHERS = (
    (
        Strictness.TRUTH,
        r"defined$|truthy|falsy|not_?(?:null|none|nil|empty|zero)|instance|type|is_(?:ok|err|some)|called$|awaited$",
    ),
    (Strictness.NEAR, r"almost|close|delta|epsilon"),
    (
        Strictness.PART,
        r"not|_ne$|greater|less|contain|match(?!\w*snapshot)|regex|in$|length|len$|property|with$(?<!calledwith)",
    ),
    (Strictness.EQUAL, r"equal|eq$|^tobe$|same|is$|null|none|nil$|undefined|snapshot|called|exactly"),
)
_CALL = re.compile(r"(?i)(?:^| )(assert\w*|(?:assert|require|t) \. \w+|expect)(?: !)? \(")
_FAILS = re.compile(r"(?:(?:t|b|tb|self|pytest) \. )?(?:(?:[Ff]ail|Fatal|Error)\w*|panic !) \(|raise AssertionError")
_CONDITION = re.compile(r"(?:if|elif|else|while|match|switch|case)\b|try\b.*\bcatch\b|with .*\bsuppress\b")
_IF = re.compile(r"if (?:.* ; )?(.*?)(?: :| \{ \}|$)")
_DECLARES = re.compile(r"(?:\w+ )*(?:func|fn|function|void) ")
_NEVER = re.compile(r"\b(?:if|while|and|&&) (?:[Ff]alse|0)\b")
_FUNCTION = re.compile(r"\b(?:def|func|function|fn)\b|[-=]> \{|\| \{")
_EXITS = re.compile(r"(?:return|continue|break)\b")
_RAISES = re.compile(r"(?i)(?<!not \. )\b(?:assert_?|to)?(?:raises|warns|throws?|rejects|panics)\w*(?: \. \w+)? \(")
_EXCEPTION = re.compile(r"\b(?!(?:(?:Base|Runtime)?Exception|Error|Throwable|Warning)\b)[A-Z]\w+")
_WILDCARD = re.compile(r"expect \. (?:any|\w+Containing|stringMatching)|\b(?:ANY|Anything|approx)\b")
_NUMBER = r"((?:- )?\d[\d_]*(?:\.\d*)?(?:e[-+]?\d+)?)"
_CONSTANT = re.compile(rf"(?:(?:not |! )?(?:[Tt]rue|[Ff]alse|None|null|nil|''|{_NUMBER})|[ (),]|[<>=!]=*)*")
_OPPOSITE = {"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_COMPARISONS = {*_OPPOSITE, "is", "is not", "in", "not in"}
_DEEPEST = 20
_ALWAYS = 1000
"""The escapes of an assertion that cannot fail."""


class Demand(NamedTuple):
    code: str
    subject: str
    strictness: Strictness
    escapes: int = 0
    """The ways past it: conditions, handlers, early exits, alternatives and wildcards."""
    tolerances: tuple[tuple[str, float], ...] = ()
    """By kind. A larger one lets more through."""


def is_looser(old: Sequence[Statement], new: Sequence[Statement]) -> bool:
    """Whether an assertion is gone, or has given way to one that is easier to pass."""
    before, after = (sorted(_demands(side), key=lambda d: (-d.strictness, d.escapes)) for side in (old, new))
    if len(after) < len(before):
        return True
    keys: list[Callable[[Demand], Hashable]] = [lambda d: d, lambda d: d.code, lambda d: d.subject, lambda d: None]
    for key in keys:
        waiting, unpaired = defaultdict[Hashable, deque[int]](deque), []
        for index, demand in enumerate(after):
            waiting[key(demand)].append(index)
        for demand in before:
            if not (partners := waiting[key(demand)]):
                unpaired.append(demand)
            elif _is_weaker(demand, after[partners.popleft()]):
                return True
        before, after = unpaired, [after[index] for index in sorted(i for left in waiting.values() for i in left)]
    return False


def _is_weaker(old: Demand, new: Demand) -> bool:
    if new.escapes > old.escapes or (old.code.startswith("await ") and "await " not in new.code):
        return True
    was, now = _RAISES.search(old.code), _RAISES.search(new.code)
    if was and now:
        return _expects_less(old.code[was.end() :], new.code[now.end() :])
    if was or now:
        return not now and new.strictness <= Strictness.TRUTH
    limits = dict(old.tolerances)
    if new.strictness != old.strictness:
        return new.strictness < old.strictness
    is_lax = re.search(r"[Ss]trictEqual", old.code) and re.search(r"\b(?:toEqual|deepEqual|equal) \(", new.code)
    unset = 0.0 if old.strictness is Strictness.NEAR else float("inf")
    return bool(is_lax) or any(limit > limits.get(kind, unset) for kind, limit in new.tolerances)


def _expects_less(old: str, new: str) -> bool:
    """Of an exception, given what follows the call that expects it."""
    types, now = (len(_EXCEPTION.findall(bare(code))) for code in (old, new))
    said, says = ("".join(text[1:-1].strip("/") for text in STRING.findall(code)) for code in (old, new))
    if said and says != said and (says in said or not says.strip(".*+^$")):
        return True
    if "match =" in old and "match =" not in new:
        return True
    return bool(types) and (now > types or (not now and not (says and not said)))


def _demands(statements: Sequence[Statement]) -> Iterator[Demand]:
    around: list[tuple[Statement, int]] = []
    exits: dict[int, int] = {}
    for each in statements:
        while around and around[-1][0].depth >= each.depth:
            exits.pop(around.pop()[0].depth, None)
        code, escapes = bare(each.code), around[-1][1] if around else 0
        if _EXITS.match(code) and not ASSERTS.search(code):
            owner = next((outer.depth for outer, _ in reversed(around) if _FUNCTION.search(outer.code)), 0)
            exits[owner] = exits.get(owner, 0) + 1
        found: Sequence[Demand] = ()
        if _FAILS.match(code) and around and (test := _IF.match(around[-1][0].code)):
            # The condition is what it asserts, turned round.
            found, escapes = _of_expression(test[1], is_negated=True), escapes - 1
        elif _FAILS.match(code) or (ASSERTS.search(code) and not _DECLARES.match(code)):
            found = _of_assertion(each.code)
        for demand in found:
            wildcards = len(_WILDCARD.findall(bare(demand.code)))
            yield demand._replace(escapes=demand.escapes + escapes + sum(exits.values()) + wildcards)
        is_put_off = around and re.match(r"(?:async )?(?:def|function|fn)\b|(?:const|let) \w+ = .*=> \{", code)
        is_guard = bool(is_put_off or _CONDITION.match(code))
        around.append((each, (around[-1][1] if around else 0) + is_guard + bool(_NEVER.search(code))))


def _of_assertion(code: str) -> Sequence[Demand]:
    words = TOKEN.findall(code)
    if words[0] == "assert" and words[1:2] not in (["."], ["!"]):
        return _of_expression(" ".join(_split(_unwrapped(words[1:]), {","})[0]))
    if _RAISES.search(code) or not (call := _CALL.search(code)):
        return [Demand(code, "", Strictness.PART)]
    inside, rest = _enclosed(TOKEN.findall(code[call.end() :]))
    name, given = call[1].rpartition(" ")[2], _split(inside, {","})
    given = given[1:] if given[0] == ["t"] and len(given) > 1 else given
    lead = bare(code[: call.start()])
    if re.match(r"assert_(?:not_|any_|has_)?(?:call|await)", name):
        # A mock is asked about itself.
        given = [lead.split(), inside]
    elif name in ("expect", "assertThat") and rest:
        cut = rest.index("(") if "(" in rest else len(rest)
        name = "".join(word for word in rest[:cut] if word not in (".", "resolves", "rejects"))
        given = [given[0], *_split(_enclosed(rest[cut + 1 :])[0], {","})]
    actual, expected = " ".join(given[0]), " ".join(given[1]) if len(given) > 1 else ""
    name = re.sub(r"^assert(?=\w)_?(?!eq|ne)", "", name.lower())
    if name in ("assert", "true", "ok", "false") or (name == "tobe" and expected == "true" and _compares(given[0])):
        return _of_expression(actual, is_negated=name == "false")
    strictness = next((kind for kind, pattern in _matchers(name) if re.search(pattern, name)), Strictness.TRUTH)
    if re.match(r"expect \. any", expected):
        strictness = Strictness.TRUTH
    if actual == expected or _CONSTANT.fullmatch(bare(f"{actual} {expected}")):
        return [Demand(code, actual, strictness, _ALWAYS)]
    limits = _bound("<" if "less" in name else ">" if "greater" in name else "", expected, "equal" in name)
    if len(given) > 2 and (third := re.fullmatch(_NUMBER, " ".join(given[2]))):
        by_digits = re.search("almost|closeto", name)
        limits += (("abs", 10 ** -min(abs(_number(third[1])), 300) if by_digits else _number(third[1])),)
        strictness = min(strictness, Strictness.NEAR)
    elif "closeto" in name:
        limits += (("abs", 0.01),)
    return [Demand(code, actual, strictness, len(re.findall(r"&&|\|\||\? (?!\.)", lead)), limits + _tolerances(code))]


def _matchers(name: str) -> Sequence[tuple[Strictness, str]]:
    if re.search(r"undefined$|called(?:_once)?_with$", name):
        return [(Strictness.TRUTH, "not"), (Strictness.EQUAL, "")]
    return [(Strictness.TRUTH, "not.*null"), *_MATCHERS]


def _of_expression(code: str, *, is_negated: bool = False, depth: int = 0) -> list[Demand]:
    words = _unwrapped(TOKEN.findall(code))
    every, some = ({"or", "||"}, {"and", "&&"}) if is_negated else ({"and", "&&"}, {"or", "||"})
    for joints in (some, every) if depth < _DEEPEST else ():
        if len(parts := _split(words, joints)) > 1:
            texts = map(" ".join, parts)
            found = [each for text in texts for each in _of_expression(text, is_negated=is_negated, depth=depth + 1)]
            weakest, escapes = min(each.strictness for each in found), sum(each.escapes + 1 for each in found) - 1
            return found if joints is every else [Demand(code, found[0].subject, weakest, escapes)]
    if words[:1] in (["not"], ["!"]) and depth < _DEEPEST:
        return _of_expression(" ".join(words[1:]), is_negated=not is_negated, depth=depth + 1)
    code = " ".join(words)
    left, *others = _split(words, _COMPARISONS | {"not"})
    subject, right = " ".join(left), " ".join(others[-1]) if others else ""
    if subject == right or _CONSTANT.fullmatch(bare(code)):
        return [Demand(code, subject, Strictness.EQUAL if others else Strictness.TRUTH, _ALWAYS)]
    operator = " ".join(
        words[len(left) : len(left) + 2] if len(others) > 1 and not others[0] else words[len(left) :][:1]
    )
    operator = {"is": "==", "is not": "!="}.get(operator, operator)
    operator = _OPPOSITE.get(operator, operator) if is_negated else operator
    if re.search(r"\b(?:approx|isclose|allclose) \(", code):
        strictness = Strictness.NEAR
    elif operator in ("==", "===") or (not operator and re.search(r"(?i)equals? \(", code)):
        is_partial = re.match(r"(len|type|typeof|bool)\b", subject)
        strictness = (
            Strictness.EQUAL if not is_partial else Strictness.PART if is_partial[1] == "len" else Strictness.TRUTH
        )
    elif operator:
        strictness = Strictness.TRUTH if right in ("None", "null", "nil", "undefined") else Strictness.PART
    else:
        is_partial = re.search(r"(?i)(?:contains|includes|s_?with|prefix|suffix|match\w*|\. is|\. as) [!(]", code)
        strictness = Strictness.PART if is_partial else Strictness.TRUTH
    return [Demand(code, subject, strictness, 0, _bound(operator[:1], right, "=" in operator) + _tolerances(code))]


def _bound(side: str, value: str, is_inclusive: bool) -> tuple[tuple[str, float], ...]:
    if side not in ("<", ">"):
        return ()
    number = re.fullmatch(_NUMBER, " ".join(_unwrapped(value.split())))
    limit = ((side, _number(number[1]) * (1 if side == "<" else -1)),) if number else ()
    return (*limit, (f"{side} {value}", float(is_inclusive)))


def _tolerances(code: str) -> tuple[tuple[str, float], ...]:
    found = (
        {"rel": 1e-6} if "approx (" in code else {"abs": 1e-7} if "AlmostEqual" in code and code.count(",") < 2 else {}
    )
    for name, value in re.findall(rf"\b(rel|abs|[ra]tol|\w+_tol|delta|epsilon|places|decimal) = {_NUMBER}", code):
        kind = "rel" if name.startswith("r") else "abs"
        found[kind] = 10 ** -min(abs(_number(value)), 300) if name in ("places", "decimal") else _number(value)
    if positional := re.search(rf"approx \( [^,()]+ , {_NUMBER}", code):
        found["rel"] = _number(positional[1])
    return tuple(found.items())


def _number(text: str) -> float:
    return float(re.sub("[ _]", "", text))


def _compares(words: Sequence[str]) -> bool:
    return len(_split(words, _COMPARISONS | {"||", "&&"})) > 1


def _split(words: Sequence[str], joints: set[str]) -> list[list[str]]:
    """At the joints that are in no brackets."""
    parts: list[list[str]] = [[]]
    depth = 0
    for word in words:
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        if not depth and word in joints:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def _enclosed(words: list[str]) -> tuple[list[str], list[str]]:
    """What comes before the bracket that is open closes, and what comes after."""
    depth = 1
    for index, word in enumerate(words):
        if not (depth := depth + (word == "(") - (word == ")")):
            return words[:index], words[index + 1 :]
    return words, []


def _unwrapped(words: list[str]) -> list[str]:
    inside, rest = _enclosed(words[1:])
    return inside if words[:1] == ["("] and not rest else words
