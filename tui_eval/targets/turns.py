"""Keeps a live conversation's turns, whatever part of them each reply repeats."""

from collections.abc import Sequence

from msgspec.structs import replace

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import Trace, Turn


class LiveTurns:
    def __init__(self) -> None:
        self.turns: tuple[Turn, ...] = ()
        self._echoed: list[str] = []
        """The user messages of the last transcript. A server may have reworded ours, or added its own."""

    def after(self, message: str, transcript: Trace) -> Sequence[Turn]:
        """A reply may hold the whole conversation, its last few turns, or this turn alone."""
        users = [turn.user.strip() for turn in transcript.turns]
        echoed = self._echoed
        self._echoed = users
        for earlier in (echoed, [turn.user.strip() for turn in self.turns]):
            if any(earlier) and len(users) > len(earlier) and users[: len(earlier)] == earlier:
                return transcript.turns[len(earlier) :]
        asked = (index for index, user in enumerate(users) if user == message.strip())
        return transcript.turns[max(asked, default=0) :]


def as_one_turn(turns: Sequence[Turn], message: str, seconds: float) -> Turn:
    """All that followed one message. A runtime may have put user messages of its own in between."""
    if len(turns) == 1:
        return replace(turns[0], user=message, seconds=round(seconds, 4))
    return replace(
        turns[-1],
        user=message,
        seconds=round(seconds, 4),
        tool_executions=tuple(call for turn in turns for call in turn.tool_executions),
        wrappers=tuple(call for turn in turns for call in turn.wrappers),
        abandoned=tuple(call for turn in turns for call in turn.abandoned),
        orphan_results=tuple(call for turn in turns for call in turn.orphan_results),
        calls_observed=all(turn.calls_observed for turn in turns),
        model_calls=sum(turn.model_calls or 0 for turn in turns) or None,
        usage=Trace(turns=tuple(turns)).usage,
    )


def chat_history(turns: Sequence[Turn], message: str) -> dict[str, Json]:
    """For agents that keep no state: `messages` has the texts, `transcript` the tool calls too."""
    transcript: list[Json] = []
    for turn in turns:
        transcript.append({"role": "user", "content": turn.user})
        for call in turn.tool_executions:
            function = {"name": call.name, "arguments": as_text(call.arguments)}
            asked = {"id": call.call_id, "type": "function", "function": function}
            transcript.append({"role": "assistant", "content": None, "tool_calls": [asked]})
            transcript.append({"role": "tool", "tool_call_id": call.call_id, "content": as_text(call.result)})
        transcript.append({"role": "assistant", "content": turn.answer or ""})
    transcript.append({"role": "user", "content": message})
    return {"transcript": transcript, "messages": [each for each in transcript if len(each) == 2]}
