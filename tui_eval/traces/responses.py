"""OpenAI Responses items."""

from typing import NamedTuple

from tui_eval.model.record import Json
from tui_eval.model.values import json_or_text
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import listed, paragraphs, refuse_other_formats, role_of, text_of
from tui_eval.traces.drafts import CallDraft, ReplyDraft
from tui_eval.traces.framework_results import has_only_text
from tui_eval.traces.usage import read_usage

_CALLER_RUN_TOOLS = ("function", "custom", "namespace", "local_shell", "apply_patch", "computer")


class HostedCall(NamedTuple):
    """A call of a tool that is built into the API, as its item shows it."""

    id: Json
    name: str
    arguments: Json
    has_ended: bool
    """False while it runs, and where its result comes in an item of its own."""
    result: Json
    failed: bool


def hosted_call(item: Json) -> HostedCall:
    is_running = item.get("status") in ("in_progress", "calling", "incomplete")
    queries = {"queries": item["queries"]} if "queries" in item else None
    return HostedCall(
        id=item.get("call_id") or item.get("id"),
        name=item.get("name") or item["type"].removesuffix("_call"),
        arguments=item.get("arguments", item.get("action", queries)),
        has_ended=not item.get("call_id") and not is_running,
        result=item.get("error") or item.get("output", item.get("results", item.get("outputs"))),
        failed=bool(item.get("error")) or item.get("status") == "failed",
    )


def read(data: Json, builder: TraceBuilder) -> None:
    items = _ItemReader(builder)
    is_response = isinstance(data, dict) and ("output" in data or "input" in data) and "type" not in data
    if not is_response:
        for item in listed(data, "items", "data"):
            items.add(item)
        if isinstance(data, dict):
            _mark_pending(data.get("pending"), builder)
        return
    given = data.get("input") or []
    if isinstance(given, str):
        given = [{"role": "user", "content": given}]
    for item in [*given, *(data.get("output") or [])]:
        items.add(item)
    reason = (data.get("incomplete_details") or {}).get("reason")
    status = data.get("status", "completed")
    if reason == "max_output_tokens":
        builder.turn.end("truncated", builder.turn.answer or "")
    elif status != "completed":
        said = (data.get("error") or {}).get("message") or reason or status
        builder.turn.end("provider_error", builder.turn.answer, str(said))
    elif "status" in data and builder.turn.ending == "unfinished" and not builder.turn.calls:
        builder.turn.end("finished", "")
    if not builder.turn.user and _may_end_a_loop(data):
        builder.turn.calls_observed = False
        if any(isinstance(step, CallDraft) and step.role == "orphan" for step in builder.turn.steps):
            builder.turn.gap = "missing_items"
    read_usage(data, builder)


def _may_end_a_loop(response: Json) -> bool:
    """Whether the turn may have begun in an earlier response, whose calls this one does not repeat."""
    if response.get("previous_response_id") or response.get("conversation"):
        return True
    return any(tool.get("type") in _CALLER_RUN_TOOLS for tool in response.get("tools") or [])


def _mark_pending(waiting: Json, builder: TraceBuilder) -> None:
    """The Agents SDK's items do not show that a call waits for approval, so a server lists those that do."""
    for entry in waiting if isinstance(waiting, list) else []:
        for call in builder.turn.calls:
            if call.status == "incomplete" and _names_call(entry, call):
                call.status = "pending"


def _names_call(entry: Json, call: CallDraft) -> bool:
    if not isinstance(entry, dict):
        return False
    if "call_id" in entry:
        return bool(entry["call_id"] == call.call_id)
    arguments = json_or_text(entry.get("arguments", call.arguments))
    return bool(entry.get("name") == call.name and arguments == call.arguments)


class _ItemReader:
    """The reader of a list of items. A model's items form one reply until something answers it."""

    def __init__(self, builder: TraceBuilder) -> None:
        self._builder = builder
        self._open_reply: ReplyDraft | None = None
        self._approval_requests: dict[str, CallDraft] = {}

    def add(self, item: Json) -> None:
        builder = self._builder
        kind = item.get("type", "message")
        if kind == "message":
            self._message(item)
        elif kind == "reasoning":
            thoughts = paragraphs(item.get("content"), "text") or paragraphs(item.get("summary"), "text")
            self._reply().thoughts += thoughts
        elif kind in ("function_call", "custom_tool_call"):
            arguments = item.get("arguments", item.get("input", ""))
            call = builder.call(item["call_id"], item["name"], arguments, requested_by=self._reply())
            # The Agents SDK's `as_tool` leaves the other agent's items out.
            call.hides_calls = has_only_text(call.arguments, "input")
        elif kind.endswith("_call_output"):
            # A local shell's result has the call's id under `id`.
            builder.result(item.get("call_id") or item["id"], item.get("output"), None)
            self._open_reply = None
        elif kind == "tool_search_output" and item.get("call_id"):
            builder.result(item["call_id"], item.get("tools"), None)
            self._open_reply = None
        elif kind.endswith("_call"):
            self._hosted_call(kind, item)
        elif kind == "mcp_approval_request":
            call = builder.call(
                item["id"], item["name"], item.get("arguments", ""), requested_by=self._reply()
            )
            call.status = "pending"
            self._approval_requests[call.call_id] = call
        elif kind == "mcp_approval_response":
            self._decision(item)
        elif kind == "item_reference":
            builder.turn.gap = "missing_items"
        if kind.endswith("_call"):
            builder.turn.end("unfinished")

    def _reply(self) -> ReplyDraft:
        if self._open_reply is None:
            self._open_reply = self._builder.reply()
        return self._open_reply

    def _message(self, item: Json) -> None:
        refuse_other_formats(item, "responses")
        role = role_of(item)
        if role == "user":
            self._builder.user(text_of(item["content"]))
            self._open_reply = None
        elif role == "assistant":
            refusal = "".join(paragraphs(item["content"], "refusal"))
            text = text_of(item["content"]) or refusal
            self._reply().texts.append(text)
            if refusal:
                self._builder.turn.end("provider_error", text, "refusal")
            elif item.get("phase") != "commentary":
                self._builder.turn.end(
                    "truncated" if item.get("status") == "incomplete" else "finished", text
                )

    def _decision(self, item: Json) -> None:
        self._open_reply = None
        request_id = item["approval_request_id"]
        if request_id not in self._approval_requests:
            return
        call = self._builder.resume(self._approval_requests.pop(request_id))
        if item["approve"]:
            self._approval_requests[request_id] = call
        else:
            call.status = "denied"
            call.result = item.get("reason")
        self._builder.turn.end("unfinished")

    def _hosted_call(self, kind: str, item: Json) -> None:
        """A call that the provider ran, such as an MCP tool or a web search. It holds its own result.

        The items do not show which of these were requested together.
        """
        builder = self._builder
        self._open_reply = None
        hosted = hosted_call(item)
        call = builder.call(hosted.id, hosted.name, hosted.arguments, observed=hosted.arguments is not None)
        request = self._approval_requests.pop(item.get("approval_request_id"), None)
        if request and request in builder.turn.steps:
            call.requested_by = request.requested_by
            builder.turn.steps.remove(request)
        if hosted.has_ended:
            observed = kind == "mcp_call" or hosted.result is not None
            builder.answer(call, hosted.result, hosted.failed, observed=observed)
