"""How a scenario's turns map to a trace's.

An exchange is one turn of a scenario with the replies that followed it, so it may be several turns of a trace.
All that a simulated user says is one exchange. Snapshots are numbered by exchange. Check results and judges'
packages are numbered by the trace's turns. Both numbers count from 1.
"""

from collections.abc import Sequence

from tui_eval.model.trace import Turn


def _begins_exchange(turns: Sequence[Turn], index: int) -> bool:
    return index == 0 or turns[index].said_by is None


def exchanges(turns: Sequence[Turn]) -> list[range]:
    """The indexes of each exchange's turns."""
    starts = [index for index in range(len(turns)) if _begins_exchange(turns, index)]
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(turns)], strict=False)]


def last_exchange(turns: Sequence[Turn]) -> Sequence[Turn]:
    start = len(turns) - 1
    while not _begins_exchange(turns, start):
        start -= 1
    return turns[start:]


def turns_of(turns: Sequence[Turn], exchange: int | None) -> Sequence[Turn]:
    """One exchange's turns, or with None all of them."""
    if exchange is None:
        return turns
    return [turns[index] for index in exchanges(turns)[exchange - 1]]


def exchange_number(turns: Sequence[Turn], turn_number: int) -> int:
    """The exchange that a turn belongs to."""
    return len(exchanges(turns[:turn_number]))


class ExchangeNumbers:
    """`exchange_number` for one conversation that only grows. Each turn is read once, however often it is asked."""

    def __init__(self) -> None:
        self._by_turn = [0]

    def of_turn(self, turns: Sequence[Turn], turn_number: int) -> int:
        turn_number = min(turn_number, len(turns))
        for index in range(len(self._by_turn) - 1, turn_number):
            self._by_turn.append(self._by_turn[-1] + _begins_exchange(turns, index))
        return self._by_turn[turn_number]


def closing_turn(turns: Sequence[Turn], exchange: int | None) -> int | None:
    """The number of an exchange's last turn. None stands for the whole conversation, in both."""
    if exchange is None:
        return None
    held = exchanges(turns)
    if exchange > len(held):
        return len(turns) + exchange - len(held)
    return held[exchange - 1].stop
