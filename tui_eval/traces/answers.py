"""What a turn's answer is, whichever target and format the turn came from."""

from collections.abc import Sequence

from msgspec.structs import replace

from tui_eval.model.substitution import as_text
from tui_eval.model.trace import ModelReply, ToolExecution, Turn, TurnCall, names_tool
from tui_eval.traces.thinking import with_thinking_as_steps


def settled(turn: Turn, answer_tools: Sequence[str], *, must_refuse: bool = False) -> Turn:
    """The turn as checks and judges see it. A stored turn may be settled again."""
    turn = with_thinking_as_steps(turn)
    if turn.filtered:
        if must_refuse:
            return replace(turn, ending="finished", answer=turn.answer or "")
        return replace(turn, ending="provider_error")
    if not _stopped_without_answer(turn):
        return turn
    if call := _answering_call(turn, answer_tools):
        answer = "" if call.result is None else as_text(call.result)
        return replace(turn, ending="finished", error=None, answer=answer if call.result_observed else None)
    if any(call.handoff for call in closing_calls(turn)):
        return handed_off(turn)
    return turn


def closing_calls(turn: Turn) -> list[ToolExecution]:
    """The calls that an unanswered turn ends on, without those that failed."""
    if not _stopped_without_answer(turn):
        return []
    calls: list[TurnCall] = []
    for step in reversed(turn.timeline()):
        if isinstance(step, ModelReply) or (calls and not step.call.requested_with(calls[0].call)):
            break
        calls.append(step)
    return [call for call, role in calls if role == "counted" and call.status != "error"]


def handed_off(turn: Turn) -> Turn:
    return replace(turn, ending="finished", error=None, answer="", taken_over_by="agent")


def _stopped_without_answer(turn: Turn) -> bool:
    if (turn.answer or "").strip() or turn.gap or turn.ending not in ("finished", "unfinished"):
        return False
    return all(call.status != "incomplete" for call in turn.tool_executions)


def _answering_call(turn: Turn, answer_tools: Sequence[str]) -> ToolExecution | None:
    steps = list(turn.steps)
    # A runtime may close such a turn with an empty message.
    while turn.answer is not None and steps and isinstance(steps[-1], ModelReply):
        steps.pop()
    for call in closing_calls(replace(turn, steps=tuple(steps))):
        if any(names_tool(name, call.name) for name in answer_tools):
            return call
    return None
