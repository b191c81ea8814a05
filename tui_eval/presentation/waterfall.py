"""Where an agent's time and tokens went: each turn's model and tool steps, placed on the turn's clock."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from tui_eval.model.text import one_line
from tui_eval.model.trace import ModelReply, Turn, TurnCall, Usage
from tui_eval.presentation.numbers import took


class TimedStep(NamedTuple):
    """A model reply or a tool call. What the target did not report is None."""

    turn: int
    """From 1."""
    kind: Literal["model", "tool"]
    name: str
    offset: float | None
    """Seconds from the first time that its turn shows."""
    seconds: float | None
    agent: str | None = None
    usage: Usage | None = None
    failed: bool = False
    nested: bool = False
    """Whether it ran inside a wrapper."""
    wraps: bool = False
    """Whether its time includes that of timed calls nested in it."""


class TimedTurn(NamedTuple):
    """A turn's steps, in order."""

    number: int
    seconds: float | None
    """As the target timed it, or else from its first step to its last."""
    usage: Usage | None
    steps: tuple[TimedStep, ...]
    scale: float
    """The seconds that a bar of full width stands for."""

    def bar(self, step: TimedStep) -> tuple[float, float] | None:
        """The step's left edge and its width, as shares of the full width."""
        if step.offset is None or step.seconds is None or not self.scale:
            return None
        return step.offset / self.scale, step.seconds / self.scale


def waterfall(turns: Sequence[Turn]) -> list[TimedTurn]:
    return [_timed_turn(number, turn) for number, turn in enumerate(turns, 1)]


def agent_time(turns: Sequence[TimedTurn]) -> float | None:
    """None unless every turn has a time."""
    known = [turn.seconds for turn in turns if turn.seconds is not None]
    return sum(known) if known and len(known) == len(turns) else None


def slowest_step(turns: Sequence[TimedTurn]) -> TimedStep | None:
    timed = [step for turn in turns for step in turn.steps if step.seconds and not step.wraps]
    return max(timed, key=lambda step: step.seconds or 0, default=None)


def slowest_in_words(turns: Sequence[TimedTurn]) -> str | None:
    """Such as "run_sql, 17s of 21s in turn 4"."""
    step = slowest_step(turns)
    if step is None:
        return None
    whole = turns[step.turn - 1].scale
    return f"{one_line(step.name, 60)}, {took(step.seconds or 0)} of {took(whole)} in turn {step.turn}"


def seconds_by_step(turns: Sequence[TimedTurn]) -> dict[tuple[str, str], float]:
    """The total for the model and for each tool, by kind and name."""
    totals: dict[tuple[str, str], float] = {}
    for turn in turns:
        for step in turn.steps:
            if step.seconds is not None and not step.wraps:
                totals[step.kind, step.name] = totals.get((step.kind, step.name), 0) + step.seconds
    return totals


def seconds_between(start: float | None, end: float | None) -> float | None:
    """An end before its start comes from two clocks that disagree, and says nothing."""
    if start is None or end is None or end < start:
        return None
    return end - start


def _timed_turn(number: int, turn: Turn) -> TimedTurn:
    timeline = turn.timeline()
    timed = [each if isinstance(each, ModelReply) else each.call for each in timeline]
    moments = [moment for each in timed for moment in (each.start, each.end) if moment is not None]
    first = min(moments, default=0)
    calls = [each.call for each in timeline if isinstance(each, TurnCall)]
    wrappers = {call.wrapper_id for call in calls if seconds_between(call.start, call.end) is not None}
    steps = tuple(_timed_step(number, each, first, wrappers) for each in timeline)
    span = max(moments, default=0) - first
    seconds = turn.seconds
    # Unless the last step shows its end, the span would leave that step out.
    if seconds is None and span and timed[-1].end is not None:
        seconds = span
    return TimedTurn(number, seconds, turn.usage, steps, max(span, seconds or 0))


def _timed_step(turn: int, step: ModelReply | TurnCall, first: float, wrappers: set[str | None]) -> TimedStep:
    """`wrappers` are the ids of the calls that have a timed call nested in them."""
    timed = step if isinstance(step, ModelReply) else step.call
    offset = seconds_between(first, timed.start)
    seconds = seconds_between(timed.start, timed.end)
    if isinstance(step, ModelReply):
        return TimedStep(turn, "model", "model", offset, seconds, step.agent, step.usage)
    call = step.call
    return TimedStep(
        turn,
        "tool",
        call.name,
        offset,
        seconds,
        call.agent,
        failed=call.status == "error",
        nested=call.wrapper_id is not None,
        wraps=step.role == "wrapper" and call.call_id in wrappers,
    )
