"""Money in words, by the rule of `Cost`: a total never hides a call that has no price."""

from collections.abc import Sequence

from tui_eval.model.run import Cost, Spend
from tui_eval.store import runs


def total_spent(items: Sequence[Spend]) -> str:
    return str(runs.total_cost(items))


def amount_spent(known: float | None, unpriced_calls: int = 0) -> str:
    """A dash stands for nothing measured."""
    if known is None and not unpriced_calls:
        return "-"
    return str(Cost(known=known or 0, unpriced=unpriced_calls))
