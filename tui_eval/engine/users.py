"""The other side of a conversation: who says what comes next, or that it is over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from tui_eval.checks.masks import same_but_masked
from tui_eval.checks.search import find_text
from tui_eval.model.record import Json
from tui_eval.model.substitution import substitute
from tui_eval.model.trace import SaidBy, Trace, Turn
from tui_eval.redaction import MARK
from tui_eval.scenario.model import ReplySpec, TurnSpec
from tui_eval.targets.base import Decision


@dataclass(frozen=True)
class Move:
    """What the user does next."""

    message: str
    may_be_last: bool
    """The scenario's golden facts are for the last answer, so they are read before such a move."""
    title: str = ""
    """How to call the turn while it runs, such as "turn 2 of 3"."""
    said_by: SaidBy | None = None
    decision: Decision | None = None
    """Sent in place of the message, which then only stands for it in the trace."""


class User(Protocol):
    """Decides how a conversation goes on. Nobody else knows how many turns it will have."""

    async def next_move(self, trace: Trace) -> Move | None:
        """None ends the conversation."""
        ...

    def will_reply(self, trace: Trace) -> bool:
        """Whether the exchange goes on after the trace's last answer."""
        ...


class ScriptedUser:
    """Says its turns in order. Between two of them, it gives each reply that an answer calls for."""

    def __init__(
        self, turns: Sequence[TurnSpec], names: Mapping[str, Json], stored: Sequence[Turn] = ()
    ) -> None:
        """`stored` has the turns that a recheck replays."""
        self._turns = turns
        self._names = names
        self._stored = stored
        self._said = 0
        self._unused: list[ReplySpec] = []

    async def next_move(self, trace: Trace) -> Move | None:
        total = len(self._turns)
        if reply := self._reply_to(trace):
            self._unused.remove(reply)
            title = f"a reply in turn {self._said}"
            return Move(self._filled(reply.say), self._said == total, title, said_by="reply")
        if self._said == total:
            return None
        turn = self._turns[self._said]
        self._said += 1
        self._unused = list(turn.replies)
        title = f"turn {self._said} of {total}" if total > 1 else ""
        decision = Decision(bool(turn.approve), self._filled(turn.reason)) if turn.decision else None
        return Move(self._filled(turn.said), self._said == total, title, decision=decision)

    def will_reply(self, trace: Trace) -> bool:
        return self._reply_to(trace) is not None

    def _reply_to(self, trace: Trace) -> ReplySpec | None:
        decides_next = any(turn.decision for turn in self._turns[self._said : self._said + 1])
        if decides_next and trace.turns and trace.turns[-1].paused:
            return None
        return next((reply for reply in self._unused if self._is_called_for(reply, trace)), None)

    def _is_called_for(self, reply: ReplySpec, trace: Trace) -> bool:
        answer = trace.answer_text or ""
        if find_text(self._filled(reply.when), answer) is not None:
            return True
        # In a stored answer, the text that called for the reply may be behind a mask.
        return MARK in answer and any(
            turn.said_by == "reply" and same_but_masked(turn.user, self._filled(reply.say))
            for turn in self._stored[len(trace.turns) :][:1]
        )

    def _filled(self, text: str) -> str:
        filled: str = substitute(text, self._names, str)
        return filled
