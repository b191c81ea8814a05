"""What an agent did, whatever format it was reported in."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tui_eval.model.record import Json, Record
from tui_eval.model.wrapping import Wrapping, wrapped

ToolStatus = Literal["success", "error", "incomplete", "unknown", "pending", "denied"]
"""A `pending` call waits for approval and a `denied` one was refused it. Neither ran."""
Ending = Literal["finished", "truncated", "aborted", "provider_error", "unfinished"]
CallRole = Literal["counted", "wrapper", "abandoned", "orphan", "not_run"]
"""Which of a turn's lists a call is in. The `counted` calls are its `tool_executions`."""
Decided = Literal["approved", "rejected"]
SaidBy = Literal["reply", "simulator"]
"""Where a message came from, unless it is a turn that the scenario or a recording has."""
Gap = Literal["missing_spans", "missing_items", "missing_end", "other_answer"]
"""A sign in a transcript that part of it was lost or left out."""

_GEMINI_FILTER_REASONS = (
    *("SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION", "MODEL_ARMOR", "JAILBREAK"),
    *("ESCALATION", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
)
FILTER_REASONS = (
    *("content_filter", "content_filtered", "content-filter", "guardrail_intervened", "refusal"),
    *_GEMINI_FILTER_REASONS,
    *map(str.lower, _GEMINI_FILTER_REASONS),  # As ADK writes them in spans.
)
"""The providers' stop reasons for a reply that they blocked."""
_FILTER_MESSAGE = re.compile(
    r"(?<!/)\b(content_filter|(image_)?content_policy_violation|ResponsibleAIPolicyViolation)\b"
    r"|content management policy|blocked by content filtering policy|model refused to complete"
)


class Usage(Record, frozen=True, kw_only=True):
    """Tokens and money. Cached tokens are part of the input, reasoning is part of the output."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    cost: float | None = None

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cost=sum(costs) if costs else None,
        )


class Identity(Record, frozen=True, kw_only=True):
    """Who is calling. Ids are text, because they may be too large for a float."""

    tenant_id: str | None = None
    user_id: str | None = None


class ToolExecution(Record, frozen=True, kw_only=True):
    """One call of a tool, with its result. What the format does not show is None."""

    call_id: str
    name: str
    status: ToolStatus
    arguments: Json = None
    """An object, or the text as sent when that was not valid JSON."""
    result: Json = None
    """The data that the tool returned, or its text if that holds none."""
    wrapping: Wrapping | None = None
    """What was taken off the result when it was read."""
    arguments_observed: bool = True
    result_observed: bool = True
    extra_results: tuple[Json, ...] = ()
    """Further results that arrived for this one call."""
    wrapper_id: str | None = None
    """The call id of the wrapper that this call was nested in."""
    number: int | None = None
    """The number of its step. Steps are numbered in order through the whole conversation."""
    requested_by: int | None = None
    """The number of the model reply that requested it."""
    answered_after: int | None = None
    """The number of the last step that had begun when its result arrived."""
    start: float | None = None
    """Seconds since 1970 by the agent's clock, as is `end`."""
    end: float | None = None
    agent: str | None = None
    """The agent or sub-agent that made the call."""
    handoff: bool = False
    """Whether it passed the conversation to another agent. Its name is then `transfer_to_NAME`."""
    frontend: bool = False
    """Whether the caller is to run it, so that the turn owes no result."""
    hides_calls: bool = False
    """Whether it seems to have run another agent, whose calls the format leaves out."""

    @property
    def result_as_sent(self) -> Json:
        """The result in its wrapping. Text that held data is written anew, so its spacing may differ."""
        return wrapped(self.result, self.wrapping)

    @property
    def lacks_result(self) -> bool:
        return self.status == "incomplete" and not self.frontend

    def requested_with(self, other: "ToolExecution") -> bool | None:
        """Whether one model reply requested both calls. None means that the format does not show it."""
        if self.requested_by is None or other.requested_by is None:
            return None
        return self.requested_by == other.requested_by

    def answered_before(self, other: "ToolExecution") -> bool | None:
        """Whether this call's result came before the request for the other. None means not shown."""
        if self.status in ("incomplete", "pending") or self.requested_with(other):
            return False
        if self.answered_after is None or other.requested_by is None:
            return None
        return self.answered_after < other.requested_by


class ModelReply(Record, frozen=True, kw_only=True, tag="reply", tag_field="kind"):
    """The step in which a model replied once. What the format does not show is None."""

    number: int
    narration: str | None = None
    """What the model said, apart from the turn's answer."""
    thinking: str | None = None
    gave_answer: bool = False
    """Whether the turn's answer was said in this reply."""
    calls: tuple[int, ...] = ()
    """The numbers of the calls that it requested together."""
    usage: Usage | None = None
    agent: str | None = None
    start: float | None = None
    """Seconds since 1970 by the agent's clock, as is `end`."""
    end: float | None = None


class CallStep(Record, frozen=True, kw_only=True, tag="call", tag_field="kind"):
    """The step in which a tool was called. It points at the turn's call that has the same number."""

    number: int


class TurnCall(NamedTuple):
    """A call together with the part that it plays in its turn."""

    call: ToolExecution
    role: CallRole


class Turn(Record, frozen=True, kw_only=True):
    """One message from the user, and all that the agent did about it."""

    user: str
    decision: Decided | None = None
    """What the user did about the last turn's pending calls, where that began this turn."""
    said_by: SaidBy | None = None
    answer: str | None = None
    ending: Ending = "finished"
    error: str | None = None
    """What the runtime said when the turn did not finish."""
    streamed: str | None = None
    """All the message text that was streamed to the caller, with its narration."""
    taken_over_by: Literal["agent", "user"] | None = None
    """Who went on before there was an answer: another agent, or a user who spoke again."""
    tool_executions: tuple[ToolExecution, ...] = ()
    """The calls that count, in order."""
    wrappers: tuple[ToolExecution, ...] = ()
    """Calls whose nested calls count in their place."""
    abandoned: tuple[ToolExecution, ...] = ()
    """Calls that ran on a branch that was then left."""
    orphan_results: tuple[ToolExecution, ...] = ()
    """Results that answer no call."""
    not_run: tuple[ToolExecution, ...] = ()
    """Calls that are pending approval or were denied it."""
    steps: tuple[ModelReply | CallStep, ...] = ()
    """What happened, in order. Read it through `timeline`."""
    gap: Gap | None = None
    calls_observed: bool = True
    """False when the format may hide calls, so that "none seen" proves nothing."""
    model_calls: int | None = None
    usage: Usage | None = None
    seconds: float | None = None
    stall: float = 0
    """How much of `seconds` may have been the runner's own delay."""
    trace_id: str | None = None
    """The W3C trace id that was sent with the message."""
    span_count: int | None = None
    """How many spans were received or fetched for it."""

    @property
    def finished(self) -> bool:
        return self.ending in ("finished", "truncated")

    @property
    def pending(self) -> list[ToolExecution]:
        return [call for call in self.not_run if call.status == "pending"]

    @property
    def paused(self) -> bool:
        """Whether the turn ended with a call that waits for approval. Such a turn is finished."""
        return bool(self.pending)

    @property
    def filtered(self) -> bool:
        """Whether a content filter or the provider refused the turn."""
        return self.error is not None and names_filter(self.error)

    @property
    def owes_answer(self) -> bool:
        """Whether an empty answer would leave the user with nothing."""
        if self.taken_over_by or self.paused or self.filtered:
            return False
        return not (self.tool_executions and self.tool_executions[-1].frontend)

    @property
    def complete(self) -> bool:
        """Whether nothing is missing that the format would show. See also `calls_observed`."""
        if self.gap or self.ending == "unfinished":
            return False
        lacks_result = any(call.lacks_result for call in (*self.tool_executions, *self.wrappers))
        # A turn that was cut short has a reason to leave a call unanswered.
        return not (lacks_result and self.ending == "finished")

    def every_call(self) -> Iterator[TurnCall]:
        """The calls of all the turn's lists, whether or not they ran or count."""
        yield from (TurnCall(call, "counted") for call in self.tool_executions)
        yield from (TurnCall(call, "wrapper") for call in self.wrappers)
        yield from (TurnCall(call, "abandoned") for call in self.abandoned)
        yield from (TurnCall(call, "orphan") for call in self.orphan_results)
        yield from (TurnCall(call, "not_run") for call in self.not_run)

    def timeline(self) -> list[ModelReply | TurnCall]:
        """The steps in order, each call step as its call. A turn stored without steps gives its calls."""
        calls = list(self.every_call())
        by_number = {each.call.number: each for each in calls}
        ordered: list[ModelReply | TurnCall] = []
        for step in self.steps:
            if isinstance(step, ModelReply):
                ordered.append(step)
            elif step.number in by_number:
                ordered.append(by_number[step.number])
        return ordered + [each for each in calls if each.call.number is None]


class LiveStep(NamedTuple):
    """A step of a turn that is still running, as far as it is known. It has not been masked.

    It replaces any earlier one with the same turn and position. The finished turn replaces them all.
    """

    turn: int
    """Counted from 0, as is the position within the turn."""
    position: int
    step: ModelReply | TurnCall


class Confirmation(Record, frozen=True, kw_only=True, omit_defaults=False):
    """The action that a task has prepared for a person to approve."""

    tool: str | None = None
    risk: str | None = None
    role: str | None = None
    arguments: Json = None


class AuditEvent(Record, frozen=True, kw_only=True, omit_defaults=False):
    """One entry in a task's audit log."""

    sequence: int
    type: str
    actor: str | None = None
    detail: Json = None
    at: str | None = None


class Task(Record, frozen=True, kw_only=True, omit_defaults=False):
    """What a controlled task left behind."""

    id: str
    state: str
    said: Json = None
    """The service's `outcome`."""
    reason_code: str | None = None
    confirmation: Confirmation | None = None
    audit: tuple[AuditEvent, ...] = ()


class Trace(Record, frozen=True, kw_only=True):
    """A whole conversation with an agent."""

    turns: tuple[Turn, ...]
    caller_context: Identity | None = None
    earlier_contexts: tuple[Identity, ...] = ()
    """Different callers that the conversation had before that one."""
    conversation_id: str | None = None
    model: str | None = None
    tool_catalog_hash: str | None = None
    task: Task | None = None

    @property
    def answer_text(self) -> str | None:
        return self.turns[-1].answer if self.turns else None

    @property
    def tool_executions(self) -> tuple[ToolExecution, ...]:
        return tuple(call for turn in self.turns for call in turn.tool_executions)

    @property
    def usage(self) -> Usage | None:
        known = [turn.usage for turn in self.turns if turn.usage]
        return sum(known[1:], known[0]) if known else None


def names_filter(error: str) -> bool:
    """Whether a stop reason or an error message says that the provider blocked the content."""
    return error in FILTER_REASONS or bool(_FILTER_MESSAGE.search(error))


def bare_name(tool: str) -> str:
    """A tool's name without its `mcp__server__` prefix."""
    return tool.split("__", 2)[-1] if tool.startswith("mcp__") else tool


def names_tool(expected: str, actual: str) -> bool:
    """Whether two names mean one tool. Two different server prefixes do not."""
    return expected == bare_name(actual) or actual in (expected, bare_name(expected))
