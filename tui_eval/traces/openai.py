"""OpenAI chat messages."""

from tui_eval.model.record import Json
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import (
    STOP_REASONS,
    listed,
    optional_text,
    paragraphs,
    refuse_other_formats,
    role_of,
    stated_reason,
    text_of,
)
from tui_eval.traces.drafts import ReplyDraft
from tui_eval.traces.usage import read_usage

_THINKING_KEYS = ("reasoning_content", "reasoning", "thinking")


def read(data: Json, builder: TraceBuilder) -> None:
    if isinstance(data, dict) and "choices" in data:
        choice = data["choices"][0]
        reply = _assistant({**choice["message"], "finish_reason": choice.get("finish_reason")}, builder)
        # A completion is the last message alone: whatever tools the server ran are not in it.
        builder.turn.calls_observed = False
        read_usage(data, builder, reply)
        return
    for message in listed(data, "messages"):
        match role_of(message, "tool", "function"):
            case "user":
                builder.user(text_of(message.get("content")))
            case "assistant":
                _assistant(message, builder)
            case "tool" | "function":
                name = message.get("name") or message.get("tool_name")
                builder.result(message.get("tool_call_id"), message.get("content"), None, name=name)
    builder.allow_for_lone_message(data)
    read_usage(data, builder)


def _assistant(message: Json, builder: TraceBuilder) -> ReplyDraft:
    reply = builder.reply(optional_text(message.get("name")))
    calls = message.get("tool_calls") or []
    if legacy := message.get("function_call"):
        calls = [*calls, {"id": legacy["name"], "function": legacy}]
    for call in calls:
        asked = call.get("function") or call["custom"]
        arguments = asked.get("arguments", asked.get("input", ""))
        builder.call(call.get("id"), asked["name"], arguments, requested_by=reply)
    refuse_other_formats(message, "openai")
    refusal = optional_text(message.get("refusal")) or "".join(paragraphs(message.get("content"), "refusal"))
    text = text_of(message.get("content")) or refusal
    reply.texts.append(text)
    # A server may give the same thinking under more than one key.
    reply.thoughts += [message[key] for key in _THINKING_KEYS if optional_text(message.get(key))][:1]
    reason = "refusal" if refusal else stated_reason(message)
    ending = STOP_REASONS.get(reason or "", "unfinished" if calls else "finished")
    builder.turn.end(ending, None if calls else text, reason if ending == "provider_error" else None)
    builder.turn.model_calls += 1
    return reply
