"""What an agent did, whatever format it was reported in."""

from typing import Literal

from tui_eval.model.record import Json, Record

ToolStatus = Literal["success", "error", "incomplete", "unknown"]
Ending = Literal["finished", "truncated", "aborted", "provider_error", "unfinished"]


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
    call_id: str
    name: str
    status: ToolStatus
    arguments: Json = None
    """An object, or the text as sent when that was not valid JSON."""
    result: Json = None
    """Parsed when it was JSON, else the text."""
    arguments_observed: bool = True
    result_observed: bool = True
    extra_results: tuple[Json, ...] = ()
    """Further results that arrived for this one call."""
    wrapper_id: str | None = None
    """The call id of the wrapper that this call was nested in."""


class Turn(Record, frozen=True, kw_only=True):
    user: str
    answer: str | None = None
    ending: Ending = "finished"
    error: str | None = None
    """What the runtime said when the turn did not finish."""
    tool_executions: tuple[ToolExecution, ...] = ()
    """The calls that count, in order."""
    wrappers: tuple[ToolExecution, ...] = ()
    """Calls whose nested calls count in their place."""
    abandoned: tuple[ToolExecution, ...] = ()
    """Calls that ran on a branch that was then left."""
    orphan_results: tuple[ToolExecution, ...] = ()
    """Results that answer no call."""
    calls_observed: bool = True
    """False when the format may hide calls, so that "none seen" proves nothing."""
    model_calls: int | None = None
    usage: Usage | None = None
    seconds: float | None = None

    @property
    def finished(self) -> bool:
        return self.ending in ("finished", "truncated")


class Confirmation(Record, frozen=True, kw_only=True, omit_defaults=False):
    """The action that a task has prepared for a person to approve."""

    tool: str | None = None
    risk: str | None = None
    role: str | None = None
    arguments: Json = None


class AuditEvent(Record, frozen=True, kw_only=True, omit_defaults=False):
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


def bare_name(tool: str) -> str:
    """A tool's name without its `mcp__server__` prefix."""
    return tool.split("__", 2)[-1] if tool.startswith("mcp__") else tool


def names_tool(expected: str, actual: str) -> bool:
    """Whether two names mean one tool. Two different server prefixes do not."""
    return expected == bare_name(actual) or actual in (expected, bare_name(expected))
