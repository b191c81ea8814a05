"""A turn and its steps while they are being read, and how they become records."""

import math
from dataclasses import dataclass, field

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import (
    CallRole,
    CallStep,
    Ending,
    Gap,
    ModelReply,
    ToolExecution,
    ToolStatus,
    Turn,
    Usage,
)
from tui_eval.model.values import shown
from tui_eval.traces.content import TraceError


def text_or_none(value: Json) -> str | None:
    """A trace with another type in a text field could be stored, but not read again."""
    return None if value is None else as_text(value)


def _checked(usage: Usage) -> Usage:
    for amount in (usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.cost or 0):
        if isinstance(amount, bool) or not 0 <= amount < 10**12:
            raise TraceError(f"{shown(amount)} cannot be a token count or a cost")
    return usage


@dataclass(eq=False, slots=True)
class ReplyDraft:
    """A model reply that a reader is filling in."""

    texts: list[str] = field(default_factory=list)
    """All that it said, with the answer last if it gave one."""
    thoughts: list[str] = field(default_factory=list)
    usage: Usage | None = None
    agent: str | None = None
    start: float | None = None
    end: float | None = None
    number: int = 0

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, self.texts))

    def build(self, calls: tuple[int, ...] = (), answer: str = "") -> ModelReply:
        return ModelReply(
            number=self.number,
            narration=self.text.removesuffix(answer).strip() or None,
            thinking="\n\n".join(filter(None, self.thoughts)) or None,
            gave_answer=bool(answer),
            calls=calls,
            usage=_checked(self.usage) if self.usage else None,
            agent=self.agent,
            start=self.start,
            end=self.end,
        )


@dataclass(eq=False, slots=True)
class CallDraft:
    """A call that a reader is filling in. Its fields are those of `ToolExecution`."""

    call_id: str
    name: str
    status: ToolStatus = "incomplete"
    arguments: Json = None
    result: Json = None
    arguments_observed: bool = True
    result_observed: bool = True
    extra_results: tuple[Json, ...] = ()
    wrapper_id: str | None = None
    requested_by: ReplyDraft | None = None
    answered_after: "ReplyDraft | CallDraft | None" = None
    start: float | None = None
    end: float | None = None
    agent: str | None = None
    handoff: bool = False
    frontend: bool = False
    hides_calls: bool = False
    number: int = 0
    role: CallRole = "counted"
    nested: list["CallDraft"] = field(default_factory=list)
    asked_in: tuple[int, int] = (0, 0)
    """The turn, and the model call within it. Results are paired with calls by this."""

    @property
    def final_role(self) -> CallRole:
        if self.status in ("pending", "denied") and self.role != "orphan":
            return "not_run"
        if self.nested and self.role == "counted":
            return "wrapper"
        return self.role

    def build(self) -> ToolExecution:
        return ToolExecution(
            call_id=self.call_id,
            name=self.name,
            status=self.status,
            arguments=self.arguments,
            result=self.result,
            arguments_observed=self.arguments_observed,
            result_observed=self.result_observed,
            extra_results=self.extra_results,
            wrapper_id=self.wrapper_id,
            number=self.number,
            requested_by=self.requested_by.number if self.requested_by else None,
            answered_after=self.answered_after.number if self.answered_after else None,
            start=self.start,
            end=self.end,
            agent=self.agent,
            handoff=self.handoff,
            frontend=self.frontend,
            hides_calls=self.hides_calls,
        )


@dataclass(slots=True)
class TurnDraft:
    """A turn that a reader is filling in."""

    user: str
    answer: str | None = None
    ending: Ending = "unfinished"
    error: str | None = None
    streamed: str | None = None
    steps: list[ReplyDraft | CallDraft] = field(default_factory=list)
    gap: Gap | None = None
    calls_observed: bool = True
    model_calls: int = 0
    usage: Usage | None = None
    seconds: float | None = None
    agent: str | None = None
    """The agent that the turn was last handed to."""

    @property
    def calls(self) -> list[CallDraft]:
        """The calls that the model requested on this branch."""
        return [step for step in self.steps if isinstance(step, CallDraft) and step.role == "counted"]

    def end(self, ending: Ending, answer: str | None = None, error: str | None = None) -> None:
        self.ending = ending
        self.answer = answer
        self.error = error

    def spend(self, usage: Usage) -> None:
        _checked(usage)
        self.usage = self.usage + usage if self.usage else usage

    def every_step(self) -> list[ReplyDraft | CallDraft]:
        """The steps in order, with each nested call after its wrapper."""
        steps: list[ReplyDraft | CallDraft] = []
        for step in self.steps:
            steps.append(step)
            if isinstance(step, CallDraft):
                steps += step.nested
        return steps

    def build(self) -> Turn:
        """The steps must have been numbered first."""
        drafts = self.every_step()
        calls: dict[CallRole, list[ToolExecution]] = {}
        for draft in drafts:
            if isinstance(draft, CallDraft):
                calls.setdefault(draft.final_role, []).append(draft.build())
        if "not_run" in calls and self._only_waits_for_approval():
            self.end("finished", self.answer)
        return Turn(
            user=as_text(self.user),
            answer=text_or_none(self.answer),
            ending=self.ending,
            error=text_or_none(self.error),
            streamed=self.streamed,
            tool_executions=tuple(calls.get("counted", ())),
            wrappers=tuple(calls.get("wrapper", ())),
            abandoned=tuple(calls.get("abandoned", ())),
            orphan_results=tuple(calls.get("orphan", ())),
            not_run=tuple(calls.get("not_run", ())),
            steps=_steps(drafts, text_or_none(self.answer) or ""),
            gap=self.gap,
            calls_observed=self.calls_observed,
            model_calls=self.model_calls or None,
            usage=self.usage,
            seconds=self.seconds if math.isfinite(self.seconds or 0) else None,
        )

    def _only_waits_for_approval(self) -> bool:
        if self.ending != "unfinished" or self.gap:
            return False
        statuses = {call.status for call in self.calls}
        return "pending" in statuses and "incomplete" not in statuses


def _steps(drafts: list[ReplyDraft | CallDraft], answer: str) -> tuple[ModelReply | CallStep, ...]:
    requested: dict[ReplyDraft | None, list[int]] = {}
    answering = None
    for draft in drafts:
        if isinstance(draft, CallDraft):
            requested.setdefault(draft.requested_by, []).append(draft.number)
        elif answer and draft.text.endswith(answer):
            answering = draft
    steps: list[ModelReply | CallStep] = []
    for draft in drafts:
        if isinstance(draft, CallDraft):
            steps.append(CallStep(number=draft.number))
        else:
            steps.append(draft.build(tuple(requested.get(draft, ())), answer if draft is answering else ""))
    return tuple(steps)
