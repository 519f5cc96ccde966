"""The facts that records are made of."""

from collections.abc import Collection
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from orchestrator.text import count, duration, listing, one_line

Verdict = Literal["PASS", "WARN", "FAIL"]
_Seconds = Annotated[float, Meta(ge=-1e10, le=1e10)]
"""Any more could not be added up, or shown as a date."""


class Fact(Struct, frozen=True, omit_defaults=True):
    pass


class ProjectCheck(Fact, frozen=True):
    command: str
    source: Literal["option", "settings", "plan", "evident"]


class CaseDiff(Fact, frozen=True):
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    newly_failing: tuple[str, ...] = ()
    newly_passing: tuple[str, ...] = ()
    newly_skipped: tuple[str, ...] = ()

    def kinds(self) -> dict[str, tuple[str, ...]]:
        """Those that have any case, by the words for them."""
        return {kind.replace("_", " "): cases for kind, cases in asdict(self).items() if cases}


class Cases(Fact, frozen=True):
    """What a test runner reported, case by case."""

    passed: int
    skipped: int
    failing: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    """Those that failed, and then passed on the same tree."""
    diff: CaseDiff | None = None
    unloaded: tuple[tuple[str, str], ...] = ()
    """Those of `failing` that are files which could not be loaded, each with the last line of its error."""
    besides: str = ""
    """A failure that is no case, and that no old or owed case can excuse."""
    left_out: str = ""
    """What the failed cases may have kept from running."""

    def __str__(self) -> str:
        counts = {"passed": self.passed, "failed": len(self.failing), "skipped": self.skipped, "flaky": len(self.flaky)}
        counts |= {kind: len(cases) for kind, cases in (self.diff.kinds() if self.diff else {}).items()}
        return ", ".join(f"{number} {kind}" for kind, number in counts.items() if number) or "no test"


class ExpectedFailure(Fact, frozen=True):
    """A failure that a red task brought, and that a later task has to end."""

    command: str
    case: str
    """Empty where the check has no per-case results."""
    task: str
    group: str
    """It is due when the last task of this group lands."""

    def __str__(self) -> str:
        return self.case or f"`{self.command}`"


class MutantResult(Fact, frozen=True):
    name: str
    outcome: Literal["killed", "survived", "not applied", "not tried"]
    detail: str = ""
    """The check that killed it, or why it was not put to the test."""
    task: str = ""
    listed: bool = False


class Failure(Fact, frozen=True):
    """Why an attempt did not land. The next attempt is told."""

    kind: Literal[
        "baseline",
        "check",
        "conflict",
        "falsifier",
        "crash",
        "hook",
        "local-path",
        "no-change",
        "permission",
        "question",
        "review",
        "secret",
        "setup",
        "timeout",
        "weakening",
    ]
    summary: str
    output: str = ""


class Usage(Fact, frozen=True):
    """None where the agent did not say."""

    input_tokens: int | None = None
    """Those read from a cache included."""
    output_tokens: int | None = None
    dollars: float | None = None


class Spend(Fact, frozen=True):
    """One agent call."""

    id: str
    role: str
    task: str
    agent: str
    seconds: _Seconds
    usage: Usage
    served: bool = True
    """False if a bad key, a rate limit or an interrupt cut it short, so that it is not an attempt."""
    started: _Seconds | None = None
    """In seconds since the epoch, for display."""
    strayed: tuple[str, ...] = ()
    """The files that it wrote in the user's own checkout."""

    @property
    def payer(self) -> str:
        """The task whose story it is part of: the first, where one call did several."""
        return "" if self.role == "planner" else self.task.partition(",")[0]


class Flag(Struct, frozen=True):
    """A fact that needs a person."""

    kind: str
    text: str
    task: str = ""
    check: str = ""
    path: str = ""
    lines: str = ""
    """What a reviewer has to see in order to judge it."""

    def __str__(self) -> str:
        return f"task {self.task}: {self.text}" if self.task else self.text


class Attempt(Fact, frozen=True):
    number: int
    seconds: float
    exit_code: int
    report: str = ""
    """The agent's last words. They decide nothing."""
    dropped: tuple[str, ...] = ()
    """Files that it changed and had no right to."""
    refused: tuple[str, ...] = ()
    """Commands of ours that it called and had no right to."""
    failure: Failure | None = None
    interrupted: bool = False
    by: str = ""
    """Who did it in their own checkout, where no agent of ours did."""
    error: str = ""
    """The end of what the agent printed, if it did not exit with 0."""
    flags: tuple[Flag, ...] = ()
    unlanded: tuple[str, ...] = ()
    """Files of the task's that it wrote, and that no commit can take."""
    stopped: str = ""
    """Which time limit ended its agent, in words."""


class Mark(Fact, frozen=True):
    """What a task said when a record was made of it."""

    title: str
    words: str
    """A digest of its text."""


class Change(Fact, frozen=True):
    """One path's difference. A side that has no such file has an empty id and mode."""

    path: str
    old: str
    new: str
    old_mode: str
    new_mode: str


class Subject(Fact, frozen=True):
    """What a review judges. It names blobs and no commit, so that it outlives a rebase."""

    digest: str
    files: tuple[Change, ...]
    documents: dict[str, str]
    """By name, the digest without ticks of the plan and what it builds on, or of the document under review."""


class Finding(Struct, frozen=True):
    text: str
    severity: str = ""
    file: str = ""
    line: int = 0

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file

    def __str__(self) -> str:
        return " ".join(filter(None, [self.severity and f"{self.severity}:", self.place, self.text]))


class Box(Fact, frozen=True):
    """A checkbox of a review."""

    key: str
    kind: Literal["focus", "flag", "finding", "file", "own", "verdict"]
    label: str
    stamp: str = ""
    """A digest of what a tick here vouches for. The tick is cleared when this changes."""
    required: bool = False
    path: str = ""
    line: int = 0


class Spending(Struct, frozen=True):
    calls: int
    attempts: int
    seconds: float
    tokens: int | None
    dollars: float | None
    """None if no call reported any."""
    unpriced: int
    """The calls that reported no cost."""

    def __str__(self) -> str:
        cost = "no cost reported" if self.dollars is None else f"${self.dollars:,.{2 if self.dollars >= 0.1 else 4}f}"
        if self.dollars is not None and self.unpriced:
            cost += f", and {count(self.unpriced, 'call')} with no cost reported"
        tokens = [] if self.tokens is None else [f"{self.tokens:,} tokens"]
        return ", ".join([count(self.calls, "agent call"), duration(self.seconds), *tokens, cost])


class CheckResult(Fact, frozen=True):
    command: str
    exit_code: int
    seconds: float
    output: str
    """The tail of what it printed."""
    code: str
    """The digest of the code tree that it ran on."""
    fault: str = ""
    """Why it has not passed, whatever its exit code."""
    cases: Cases | None = None
    excuse: str = ""
    """Why its failure is not held against the work."""
    reused: bool = False
    """Whether it had already run on this very code."""
    reason: str = ""
    """Why a falsifier was red."""
    sandboxed: bool = False

    @property
    def holds(self) -> bool:
        return self.passed or bool(self.excuse)

    @property
    def is_hollow(self) -> bool:
        """Whether it is a suite that ran no test."""
        return self.cases is not None and not (self.cases.passed or self.cases.failing)

    @property
    def proves(self) -> bool:
        return self.holds and not self.is_hollow and (self.passed or bool(self.cases and self.cases.passed))

    @property
    def besides(self) -> str:
        return self.cases.besides if self.cases else ""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.fault

    @property
    def last_line(self) -> str:
        """Where test runners put their totals."""
        return one_line(self.output.rpartition("\n")[2], 120)

    def summed_up(self) -> "CheckResult":
        """As it is recorded. A failure that counts keeps its tail, and any other result its totals."""
        return replace(self, output="" if self.cases else self.last_line) if self.holds else self

    @property
    def outcome(self) -> str:
        if self.is_hollow and self.holds:
            return "ran no test"
        return self.fault or self.excuse or ("passed" if self.passed else f"failed with exit {self.exit_code}")


def stray_flag(spend: Spend) -> Flag:
    text = f"the {spend.role} agent wrote to {listing(spend.strayed)} in your own checkout; nothing was reverted"
    return Flag("checkout-changed", text, spend.task)


def total(spends: Collection[Spend]) -> Spending:
    usages = [spend.usage for spend in spends]
    tokens = [n for usage in usages for n in (usage.input_tokens, usage.output_tokens) if n is not None]
    dollars = [usage.dollars for usage in usages if usage.dollars is not None]
    return Spending(
        calls=len(spends),
        attempts=sum(spend.served and spend.role == "implementer" for spend in spends),
        seconds=round(sum(spend.seconds for spend in spends), 2),
        tokens=sum(tokens) if tokens else None,
        dollars=round(sum(dollars), 6) if dollars else None,
        unpriced=sum(spend.served and spend.usage.dollars is None for spend in spends),
    )
