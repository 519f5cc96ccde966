"""What agent calls add up to."""

from collections.abc import Collection

from msgspec import Struct

from orchestrator.journal.evidence import Spend
from orchestrator.text import count, duration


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
