"""OpenAI Responses items."""

from tui_eval.model.record import Json
from tui_eval.traces.builder import TraceBuilder, listed, refuse_other_formats, role_of, text_of
from tui_eval.traces.usage import read_usage


def read(data: Json, builder: TraceBuilder) -> None:
    if not (isinstance(data, dict) and ("output" in data or "input" in data) and "type" not in data):
        for item in listed(data, "items", "data"):
            _item(item, builder)
        return
    given = data.get("input") or []
    if isinstance(given, str):
        given = [{"role": "user", "content": given}]
    for item in [*given, *(data.get("output") or [])]:
        _item(item, builder)
    reason = (data.get("incomplete_details") or {}).get("reason")
    if reason == "max_output_tokens":
        builder.turn.end("truncated", builder.turn.answer or "")
    elif (status := data.get("status", "completed")) != "completed":
        builder.turn.end(
            "provider_error", error=str((data.get("error") or {}).get("message") or reason or status)
        )
    read_usage(data, builder)


def _item(item: Json, builder: TraceBuilder) -> None:
    kind = item.get("type", "message")
    if kind == "message":
        _message(item, builder)
    elif kind in ("function_call", "custom_tool_call"):
        builder.call(item["call_id"], item["name"], item.get("arguments", item.get("input", "")))
    elif kind.endswith("_call_output"):
        builder.result(item["call_id"], item.get("output"), None)
    elif kind.endswith("_call"):
        _hosted_call(kind, item, builder)
    if kind.endswith("_call"):
        builder.turn.end("unfinished")


def _message(item: Json, builder: TraceBuilder) -> None:
    refuse_other_formats(item, "responses")
    if (role := role_of(item)) == "user":
        builder.user(text_of(item["content"]))
    elif role == "assistant" and item.get("phase") != "commentary":
        refusals = (part.get("refusal", "") for part in item["content"] if isinstance(part, dict))
        answer = text_of(item["content"]) or "".join(refusals)
        builder.turn.end("truncated" if item.get("status") == "incomplete" else "finished", answer)


def _hosted_call(kind: str, item: Json, builder: TraceBuilder) -> None:
    """One that the provider ran, such as an MCP tool or a web search. Its result is in the same item."""
    call_id = item.get("call_id") or item.get("id")
    arguments = item.get("arguments", item.get("action"))
    builder.call(
        call_id, item.get("name") or kind.removesuffix("_call"), arguments, observed=arguments is not None
    )
    if not item.get("call_id") and item.get("status") not in ("in_progress", "calling", "incomplete"):
        failed = bool(item.get("error")) or item.get("status") == "failed"
        result = item.get("error") or item.get("output")
        builder.result(call_id, result, failed, observed=kind == "mcp_call" or result is not None)
