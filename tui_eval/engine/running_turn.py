"""The turn that the agent is still working on."""

from msgspec.structs import replace

from tui_eval.model.trace import CallRole, CallStep, LiveStep, ModelReply, ToolExecution, Turn, TurnCall
from tui_eval.redaction import Masker


class RunningTurn:
    """A message that has been sent, and the steps that have come of it so far, unmasked."""

    def __init__(self, index: int, sent: Turn) -> None:
        self.index = index
        self._sent = sent
        self._steps: dict[int, ModelReply | TurnCall] = {}
        self.changes = 0

    def take(self, live: LiveStep) -> None:
        if live.turn == self.index:
            self._steps[live.position] = live.step
            self.changes += 1

    def so_far(self, first_number: int) -> Turn:
        """Its steps are numbered anew, since each was built without knowing of the others."""
        steps: list[ModelReply | CallStep] = []
        calls: dict[CallRole, tuple[ToolExecution, ...]] = {}
        for number, position in enumerate(sorted(self._steps), first_number):
            step = self._steps[position]
            if isinstance(step, ModelReply):
                steps.append(replace(step, number=number, calls=(), gave_answer=False))
            else:
                steps.append(CallStep(number=number))
                calls[step.role] = (*calls.get(step.role, ()), _as_shown(step.call, number))
        return replace(
            self._sent,
            ending="unfinished",
            steps=tuple(steps),
            tool_executions=calls.get("counted", ()),
            wrappers=calls.get("wrapper", ()),
            abandoned=calls.get("abandoned", ()),
            orphan_results=calls.get("orphan", ()),
            not_run=calls.get("not_run", ()),
        )


def _as_shown(call: ToolExecution, number: int) -> ToolExecution:
    """Arguments that are half written have no fields yet, so what is SENSITIVE in them cannot be told."""
    arguments = None if isinstance(call.arguments, str) else call.arguments
    return replace(call, number=number, arguments=arguments, requested_by=None, answered_after=None)


def with_ends_held_back(turn: Turn, masker: Masker) -> Turn:
    """Any reply of a running turn may stop in the middle of a secret."""

    def held_back(text: str | None) -> str | None:
        return masker.unfinished(text) if text else text

    steps = tuple(
        replace(step, narration=held_back(step.narration), thinking=held_back(step.thinking))
        if isinstance(step, ModelReply)
        else step
        for step in turn.steps
    )
    return replace(turn, steps=steps)
