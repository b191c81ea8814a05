"""OpenAI chat messages."""

from tui_eval.model.record import Json
from tui_eval.traces.builder import (
    STOP_REASONS,
    TraceBuilder,
    allow_for_lone_message,
    listed,
    refuse_other_formats,
    role_of,
    text_of,
)
from tui_eval.traces.usage import read_usage


def read(data: Json, builder: TraceBuilder) -> None:
    if isinstance(data, dict) and "choices" in data:
        choice = data["choices"][0]
        _assistant({**choice["message"], "finish_reason": choice.get("finish_reason")}, builder)
        # A completion is the last message alone: whatever tools the server ran are not in it.
        builder.turn.calls_observed = False
    else:
        for message in listed(data, "messages"):
            match role_of(message, "tool", "function"):
                case "user":
                    builder.user(text_of(message.get("content")))
                case "assistant":
                    _assistant(message, builder)
                case "tool" | "function":
                    name = message.get("name") or message.get("tool_name")
                    builder.result(message.get("tool_call_id"), message.get("content"), None, name=name)
        allow_for_lone_message(data, builder)
    read_usage(data, builder)


def _assistant(message: Json, builder: TraceBuilder) -> None:
    calls = message.get("tool_calls") or []
    if legacy := message.get("function_call"):
        calls = [*calls, {"id": legacy["name"], "function": legacy}]
    for call in calls:
        asked = call.get("function") or call["custom"]
        builder.call(call.get("id"), asked["name"], asked.get("arguments", asked.get("input", "")))
    refuse_other_formats(message, "openai")
    reason = message.get("finish_reason")
    ending = STOP_REASONS.get(reason, "unfinished" if calls else "finished")
    answer = text_of(message.get("content")) or message.get("refusal") or ""
    builder.turn.end(ending, None if calls else answer, reason if ending == "provider_error" else None)
    builder.turn.model_calls += 1
