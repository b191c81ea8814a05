"""Keeps a live conversation's turns, whatever part of them each reply repeats."""

from collections.abc import Sequence

from msgspec.structs import replace

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import CallStep, Ending, ModelReply, ToolExecution, Trace, Turn


class LiveTurns:
    """The turns of a live conversation so far."""

    def __init__(self) -> None:
        self.turns: tuple[Turn, ...] = ()
        self._step_count = 0
        self._echoed: list[str] = []
        """The user messages of the last transcript. A server may have reworded ours, or added its own."""

    @property
    def waiting(self) -> list[ToolExecution]:
        """The calls that the last turn paused before."""
        not_run = self.turns[-1].not_run if self.turns else ()
        return [call for call in not_run if call.status != "denied"]

    def add(self, turn: Turn) -> Turn:
        """Keep the next turn, with its steps numbered on from the earlier ones, and return it."""
        if turn.steps:
            turn = _renumbered(turn, self._step_count - turn.steps[0].number)
        self._step_count += len(turn.steps)
        self.turns += (turn,)
        return turn

    def after(self, message: str, transcript: Trace) -> Sequence[Turn]:
        """A reply may hold the whole conversation, its last few turns, or this turn alone."""
        users = [turn.user.strip() for turn in transcript.turns]
        echoed = self._echoed
        self._echoed = users
        sent = [turn.user.strip() for turn in self.turns] if len(users) > len(self.turns) else []
        for earlier in (echoed, sent):
            if len(users) > len(earlier) and any(earlier) and users[: len(earlier)] == earlier:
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
        not_run=tuple(call for turn in turns for call in turn.not_run),
        steps=(*(step for turn in turns[:-1] for step in _with_answer_as_narration(turn)), *turns[-1].steps),
        streamed="\n\n".join(turn.streamed for turn in turns if turn.streamed) or None,
        gap=next((turn.gap for turn in turns if turn.gap), None),
        calls_observed=all(turn.calls_observed for turn in turns),
        model_calls=sum(turn.model_calls or 0 for turn in turns) or None,
        usage=Trace(turns=tuple(turns)).usage,
    )


def with_answer(turn: Turn, answer: str) -> Turn:
    """The turn with an answer that the reply gave outside its transcript, which then counts as finished."""
    steps = turn.steps if answer == turn.answer else _with_answer_as_narration(turn)
    ending: Ending = "truncated" if turn.ending == "truncated" else "finished"
    return replace(turn, answer=answer, ending=ending, error=None, steps=steps)


def with_streamed(turn: Turn, messages: Sequence[str]) -> Turn:
    """The turn with the messages that were streamed to the caller. All but the last are narration."""
    *narration, answer = messages
    if narration and not turn.steps:
        steps = [ModelReply(number=number, narration=text.strip()) for number, text in enumerate(narration)]
        if answer:
            steps.append(ModelReply(number=len(steps), gave_answer=True))
        turn = replace(turn, steps=tuple(steps), answer=answer)
    return replace(turn, streamed="\n\n".join(messages))


def with_frontend_tools(turn: Turn, names: Sequence[str]) -> Turn:
    """The turn with its unanswered calls of these tools left to the caller."""
    calls = (
        replace(call, frontend=True) if call.lacks_result and call.name in names else call
        for call in turn.tool_executions
    )
    return replace(turn, tool_executions=tuple(calls))


def _with_answer_as_narration(turn: Turn) -> tuple[ModelReply | CallStep, ...]:
    """The steps of a turn whose answer is about to be replaced, so that its text is not lost."""
    steps = list(turn.steps)
    for index, step in enumerate(steps):
        if isinstance(step, ModelReply) and step.gave_answer:
            said = "\n\n".join(filter(None, (step.narration, turn.answer)))
            steps[index] = replace(step, narration=said, gave_answer=False)
    return tuple(steps)


def _renumbered(turn: Turn, offset: int) -> Turn:
    if not offset:
        return turn

    def moved(number: int | None) -> int | None:
        return None if number is None else number + offset

    def moved_calls(calls: tuple[ToolExecution, ...]) -> tuple[ToolExecution, ...]:
        return tuple(
            replace(
                call,
                number=moved(call.number),
                requested_by=moved(call.requested_by),
                answered_after=moved(call.answered_after),
            )
            for call in calls
        )

    def moved_step(step: ModelReply | CallStep) -> ModelReply | CallStep:
        if isinstance(step, CallStep):
            return CallStep(number=step.number + offset)
        return replace(step, number=step.number + offset, calls=tuple(each + offset for each in step.calls))

    return replace(
        turn,
        steps=tuple(map(moved_step, turn.steps)),
        tool_executions=moved_calls(turn.tool_executions),
        wrappers=moved_calls(turn.wrappers),
        abandoned=moved_calls(turn.abandoned),
        orphan_results=moved_calls(turn.orphan_results),
        not_run=moved_calls(turn.not_run),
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
