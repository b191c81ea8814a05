"""Anthropic Messages blocks."""

from tui_eval.model.record import Json
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import (
    STOP_REASONS,
    listed,
    paragraphs,
    refuse_other_formats,
    role_of,
    text_of,
)
from tui_eval.traces.usage import read_usage


def read(data: Json, builder: TraceBuilder) -> None:
    for message in listed(data, "messages"):
        refuse_other_formats(message, "anthropic")
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if (role := role_of(message)) == "assistant":
            _assistant(message, blocks, builder)
        elif role == "user":
            # Results travel in a user message, which does not start a turn.
            if results := [block for block in blocks if block["type"] == "tool_result"]:
                for block in results:
                    _result(block, builder)
            else:
                builder.user(text_of(blocks))
    builder.allow_for_lone_message(data)
    # Where the messages have their own usage, that around them is their sum.
    if isinstance(data, dict) and "messages" in data and not any(turn.usage for turn in builder.turns):
        read_usage(data, builder)


def _assistant(message: Json, blocks: list[Json], builder: TraceBuilder) -> None:
    reply = builder.reply()
    said: list[Json] = []
    has_had_result = False
    for block in blocks:
        if block["type"].endswith("tool_result"):
            _result(block, builder)
            has_had_result = True
            continue
        if has_had_result:
            # The provider ran a tool and asked the model again, all within this message.
            reply = builder.reply()
            has_had_result = False
        reply.thoughts += paragraphs([block], "thinking")
        if block["type"].endswith("tool_use"):
            builder.call(block["id"], block["name"], block.get("input", {}), requested_by=reply)
            said = []
        elif text := text_of([block]):
            # Citations split one text into several blocks.
            if said and reply.texts:
                reply.texts[-1] += text
            else:
                reply.texts.append(text)
            said.append(block)
    waiting = any(block["type"] == "tool_use" for block in blocks)
    reason = message.get("stop_reason")
    ending = STOP_REASONS.get(reason, "unfinished" if waiting else "finished")
    answer = None if ending == "unfinished" else text_of(said)
    builder.turn.end(ending, answer, reason if ending == "provider_error" else None)
    builder.turn.model_calls += 1
    read_usage(message, builder, reply)


def _result(block: Json, builder: TraceBuilder) -> None:
    if block.get("status") == "running":
        return
    content = block.get("content")
    hosted_error = isinstance(content, dict) and str(content.get("type")).endswith("_error")
    failed = bool(block.get("is_error")) or block.get("status") == "failed" or hosted_error
    builder.result(block["tool_use_id"], content, failed)
