"""A trace as the report gives it."""

from collections.abc import Iterator
from itertools import count

import msgspec

from tui_eval.model.trace import ModelReply, ToolExecution, Trace, Turn, TurnCall, Usage
from tui_eval.reports.model import (
    Caller,
    CallStepReport,
    ReplyStepReport,
    Tokens,
    ToolCall,
    TraceReport,
    TurnReport,
)


def tokens_report(usage: Usage | None) -> Tokens | None:
    return Tokens(**msgspec.structs.asdict(usage), total_tokens=usage.total_tokens) if usage else None


def trace_report(trace: Trace) -> TraceReport:
    context = trace.caller_context
    execution_indexes = count()
    return TraceReport(
        answer_text=trace.answer_text,
        caller_context=Caller(**msgspec.structs.asdict(context)) if context else None,
        tool_executions=[_call(call) for call in trace.tool_executions],
        turns=[_turn(turn, execution_indexes) for turn in trace.turns],
        usage=tokens_report(trace.usage),
        task=trace.task,
    )


def _call(call: ToolExecution) -> ToolCall:
    return ToolCall(
        call_id=call.call_id, name=call.name, arguments=call.arguments, result=call.result, status=call.status
    )


def _turn(turn: Turn, execution_indexes: Iterator[int]) -> TurnReport:
    return TurnReport(
        user=turn.user,
        said_by=turn.said_by,
        answer=turn.answer,
        ending=turn.ending,
        call_count=len(turn.tool_executions),
        complete=turn.complete,
        trace_id=turn.trace_id,
        steps=[
            _reply_step(step) if isinstance(step, ModelReply) else _call_step(step, execution_indexes)
            for step in turn.timeline()
        ],
    )


def _reply_step(reply: ModelReply) -> ReplyStepReport:
    return ReplyStepReport(
        number=reply.number,
        narration=reply.narration,
        thinking=reply.thinking,
        gave_answer=reply.gave_answer,
        requested_steps=list(reply.calls),
        usage=tokens_report(reply.usage),
        agent=reply.agent,
        start=reply.start,
        end=reply.end,
    )


def _call_step(step: TurnCall, execution_indexes: Iterator[int]) -> CallStepReport:
    call = step.call
    counted = step.role == "counted"
    return CallStepReport(
        number=call.number,
        name=call.name,
        status=call.status,
        role=step.role,
        handoff=call.handoff,
        requested_by_step=call.requested_by,
        answered_after_step=call.answered_after,
        agent=call.agent,
        start=call.start,
        end=call.end,
        tool_execution_index=next(execution_indexes) if counted else None,
        uncounted_call=None if counted else _call(call),
    )
