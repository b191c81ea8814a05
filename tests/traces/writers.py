"""One conversation, written in each format."""

import json
from dataclasses import dataclass
from itertools import count


@dataclass
class Call:
    id: str
    name: str
    arguments: dict
    result: dict | list | str


@dataclass
class Exchange:
    user: str
    replies: list[list[Call]]
    """The calls of each model reply before the answer."""
    answer: str


def result_text(call):
    return call.result if isinstance(call.result, str) else json.dumps(call.result)


def openai(exchanges):
    for each in exchanges:
        yield {"role": "user", "content": each.user}
        for calls in each.replies:
            asked = [
                {"id": c.id, "function": {"name": c.name, "arguments": json.dumps(c.arguments)}}
                for c in calls
            ]
            yield {"role": "assistant", "content": "Wait.", "tool_calls": asked}
            yield from ({"role": "tool", "tool_call_id": c.id, "content": result_text(c)} for c in calls)
        yield {"role": "assistant", "content": each.answer}


def responses(exchanges):
    for each in exchanges:
        yield {"role": "user", "content": each.user}
        for calls in each.replies:
            for c in calls:
                yield {
                    "type": "function_call",
                    "call_id": c.id,
                    "name": c.name,
                    "arguments": json.dumps(c.arguments),
                }
            for c in calls:
                yield {"type": "function_call_output", "call_id": c.id, "output": result_text(c)}
        yield {"role": "assistant", "content": [{"type": "output_text", "text": each.answer}]}


def anthropic(exchanges):
    for each in exchanges:
        yield {"role": "user", "content": each.user}
        for calls in each.replies:
            asked = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in calls]
            told = [{"type": "tool_result", "tool_use_id": c.id, "content": result_text(c)} for c in calls]
            yield {"role": "assistant", "content": asked}
            yield {"role": "user", "content": told}
        usage = {"input_tokens": 5, "output_tokens": 2}
        yield {
            "role": "assistant",
            "content": [{"type": "text", "text": each.answer}],
            "model": "m",
            "usage": usage,
        }


def pi(exchanges):
    def entry(role, content, **more):
        return {"type": "message", "message": {"role": role, "content": content, **more}}

    yield {"type": "session", "id": "s"}
    for each in exchanges:
        yield entry("user", each.user, timestamp=1)
        for calls in each.replies:
            asked = [
                {"type": "toolCall", "id": c.id, "name": c.name, "arguments": c.arguments} for c in calls
            ]
            yield entry("assistant", asked, stopReason="toolUse", errorMessage=None)
            yield from (entry("toolResult", result_text(c), toolCallId=c.id, toolName=c.name) for c in calls)
        usage = {"input": 5, "output": 2, "cost": {"total": 0.1}}
        yield entry(
            "assistant", each.answer, stopReason="stop", model="m", usage=usage, timestamp=2, durationMs=1
        )


def ag_ui(exchanges):
    def halves(kind, text, **more):
        return [
            {"type": kind, "delta": piece, **more}
            for piece in (text[: len(text) // 2], text[len(text) // 2 :])
        ]

    for each in exchanges:
        yield {
            "type": "RUN_STARTED",
            "threadId": "t",
            "input": {"messages": [{"role": "user", "content": each.user}]},
        }
        for calls in each.replies:
            for c in calls:
                yield {"type": "TOOL_CALL_START", "toolCallId": c.id, "toolCallName": c.name}
                yield from halves("TOOL_CALL_ARGS", json.dumps(c.arguments), toolCallId=c.id)
            for c in calls:
                yield {"type": "TOOL_CALL_RESULT", "toolCallId": c.id, "content": result_text(c)}
        yield from halves("TEXT_MESSAGE_CONTENT", each.answer, messageId="m")
        yield {"type": "RUN_FINISHED"}


def otel(exchanges, tool_spans=True):
    clock, spans, history = count(), [], []

    def span(trace, values):
        attributes = [
            {
                "key": f"gen_ai.{key}",
                "value": {"stringValue": value if isinstance(value, str) else json.dumps(value)},
            }
            for key, value in values.items()
        ]
        now = str(next(clock))
        spans.append(
            {"traceId": str(trace), "spanId": now, "startTimeUnixNano": now, "attributes": attributes}
        )

    def chat(trace, parts):
        said = {"role": "assistant", "parts": parts}
        span(
            trace,
            {
                "operation.name": "chat",
                "input.messages": history,
                "output.messages": [said],
                "usage.input_tokens": "5",
                "request.model": "m",
            },
        )
        history.append(said)

    for trace, each in enumerate(exchanges):
        history.append({"role": "user", "parts": [{"type": "text", "content": each.user}]})
        for calls in each.replies:
            chat(
                trace,
                [{"type": "tool_call", "id": c.id, "name": c.name, "arguments": c.arguments} for c in calls],
            )
            for c in calls:
                if tool_spans:
                    span(
                        trace,
                        {
                            "operation.name": "execute_tool",
                            "tool.name": c.name,
                            "tool.call.id": c.id,
                            "tool.call.result": c.result,
                        },
                    )
                history.append(
                    {
                        "role": "tool",
                        "parts": [{"type": "tool_call_response", "id": c.id, "response": c.result}],
                    }
                )
        chat(trace, [{"type": "text", "content": each.answer}])
    yield {"resourceSpans": [{"scopeSpans": [{"spans": spans[::-1]}]}]}


def langchain(exchanges):
    for each in exchanges:
        yield {"type": "human", "content": each.user}
        for calls in each.replies:
            asked = [{"id": c.id, "name": c.name, "args": c.arguments} for c in calls]
            yield {"type": "ai", "content": "Wait.", "tool_calls": asked}
            for c in calls:
                yield {"type": "tool", "tool_call_id": c.id, "content": result_text(c), "status": "success"}
        yield {
            "type": "ai",
            "content": each.answer,
            "usage_metadata": {"input_tokens": 5, "output_tokens": 2},
            "response_metadata": {"model_name": "m", "finish_reason": "stop"},
        }


def adk(exchanges):
    def event(author, parts, **more):
        return {"author": author, "content": {"parts": parts}, **more}

    for each in exchanges:
        yield event("user", [{"text": each.user}])
        for calls in each.replies:
            asked = [{"functionCall": {"id": c.id, "name": c.name, "args": c.arguments}} for c in calls]
            told = [{"functionResponse": {"id": c.id, "name": c.name, "response": c.result}} for c in calls]
            yield event("agent", [{"text": "Wait."}, *asked])
            yield event("agent", told)
        usage = {"promptTokenCount": 5, "candidatesTokenCount": 2}
        yield event(
            "agent", [{"text": each.answer}], usageMetadata=usage, modelVersion="m", finishReason="STOP"
        )


def ai_sdk(exchanges):
    def text(said):
        return [{"type": "step-start"}, {"type": "text", "text": said}]

    for each in exchanges:
        yield {"role": "user", "parts": [{"type": "text", "text": each.user}]}
        parts = []
        for calls in each.replies:
            parts += text("Wait.")
            for c in calls:
                outcome = {"state": "output-available", "input": c.arguments, "output": c.result}
                parts.append({"type": f"tool-{c.name}", "toolCallId": c.id, **outcome})
        metadata = {"model": "m", "totalUsage": {"inputTokens": 5, "outputTokens": 2}}
        yield {"role": "assistant", "parts": [*parts, *text(each.answer)], "metadata": metadata}


def a2a(exchanges):
    """The protocol has no calls."""
    for number, each in enumerate(exchanges):
        task = {
            "id": f"t{number}",
            "contextId": "c",
            "status": {"state": "TASK_STATE_COMPLETED"},
            "history": [{"messageId": f"m{number}", "role": "ROLE_USER", "parts": [{"text": each.user}]}],
            "artifacts": [{"artifactId": "a", "parts": [{"text": each.answer}]}],
            "metadata": {"usage": {"input_tokens": 5, "output_tokens": 2}},
        }
        yield {"result": {"task": task}}
