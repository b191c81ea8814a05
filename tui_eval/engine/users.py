"""The other side of a conversation: who says what comes next, or that it is over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from tui_eval.model.record import Json
from tui_eval.model.substitution import substitute
from tui_eval.model.trace import Trace


@dataclass(frozen=True)
class Move:
    """What the user does next."""

    message: str
    may_be_last: bool
    """The scenario's golden facts are for the last answer, so they are read before such a move."""
    title: str = ""
    """How to call the turn while it runs, such as "turn 2 of 3"."""


class User(Protocol):
    """Decides how a conversation goes on. Nobody else knows how many turns it will have."""

    async def next_move(self, trace: Trace) -> Move | None:
        """None ends the conversation."""
        ...


class ScriptedUser:
    """Says its lines in order, whatever the agent answers."""

    def __init__(self, lines: Sequence[str], names: Mapping[str, Json]) -> None:
        self._lines = lines
        self._names = names
        self._said = 0

    async def next_move(self, trace: Trace) -> Move | None:
        total = len(self._lines)
        if self._said == total:
            return None
        message = substitute(self._lines[self._said], self._names, str)
        self._said += 1
        title = f"turn {self._said} of {total}" if total > 1 else ""
        return Move(message, may_be_last=self._said == total, title=title)
