"""Pi session entries."""

from dataclasses import replace
from datetime import datetime

from tui_eval.model.record import Json, fingerprint
from tui_eval.model.trace import Ending, Identity, ToolStatus, Usage
from tui_eval.model.values import id_text, json_or_text
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import listed, paragraphs, seconds_from, text_of, tool_name
from tui_eval.traces.drafts import CallDraft, ReplyDraft

_ENDINGS: dict[str, Ending] = {
    "stop": "finished",
    "length": "truncated",
    "error": "provider_error",
    "aborted": "aborted",
}
_NESTED_STATUS: dict[str, ToolStatus] = {"ok": "success", "error": "error"}


def read(data: Json, builder: TraceBuilder) -> None:
    everything = listed(data, "entries")
    entries = [entry for entry in everything if entry["type"] != "session"]
    builder.conversation_id = next((id_text(e.get("id")) for e in everything if e["type"] == "session"), None)
    active = _active_branch(entries)
    branch = _Branch(builder)
    left = _Branch(TraceBuilder())
    for index, entry in enumerate(entries):
        if index not in active:
            left.add(entry)
            continue
        branch.add(entry)
        if entry["type"] == "message" and builder.turns and left.builder.turns:
            left = branch.absorb(left)
    branch.close_turn()
    if left.builder.turns:
        branch.absorb(left)
    if branch.tools:
        builder.tool_catalog_hash = fingerprint(branch.tools)


def _active_branch(entries: list[Json]) -> set[int]:
    """The last entry and its ancestors. A mirror may omit a parent; the entry before stands in."""
    position: dict[str, int] = {}
    parents = []
    for index, entry in enumerate(entries):
        is_root = "parentId" in entry and entry["parentId"] is None
        parents.append(-1 if is_root else position.get(entry.get("parentId"), index - 1))
        if "id" in entry:
            position[entry["id"]] = index
    active = set()
    index = len(entries) - 1
    while index >= 0:
        active.add(index)
        index = parents[index]
    return active


class _Branch:
    """The reader of the entries on one branch of a session."""

    def __init__(self, builder: TraceBuilder) -> None:
        self.builder = builder
        self.tools: dict[str, Json] = {}
        self._asked_at: Json = None
        # The calls of a failed message never ran. They are dropped if the runtime tries again.
        self._failed_calls: list[Json] = []
        self._reply: ReplyDraft | None = None

    def add(self, entry: Json) -> None:
        message = entry["message"] if entry["type"] == "message" else {}
        match message.get("role"):
            case "user":
                self.close_turn()
                self.builder.user(text_of(message.get("content")))
                self._asked_at = message.get("timestamp")
            case "assistant":
                self._assistant(message, entry.get("timestamp"))
            case "toolResult":
                self._result(message)
            case "system":
                for removed in message.get("toolsRemoved") or []:
                    self.tools.pop(removed["name"] if isinstance(removed, dict) else removed, None)
                self.tools |= {tool["name"]: tool for tool in message.get("toolsAdded") or []}
        if entry.get("customType") == "java_gateway_context" and isinstance(data := entry.get("data"), dict):
            context = Identity(tenant_id=id_text(data.get("tenantId")), user_id=id_text(data.get("userId")))
            self.builder.contexts.append(context)
        # Pi writes zeros when the provider reported nothing, and that is not a measurement.
        usage = _usage(message.get("usage") or entry.get("usage") or {})
        if usage.total_tokens and self.builder.turns:
            self.builder.turn.spend(usage)
            if self._reply and message.get("role") == "assistant":
                self._reply.usage = usage

    def close_turn(self) -> None:
        calls = self._failed_calls
        self._failed_calls = []
        self._call(calls)

    def absorb(self, left: "_Branch") -> "_Branch":
        """Take what ran on an abandoned branch into the current turn; returns an empty branch."""
        current = self.builder.turn
        for turn in left.builder.turns:
            for step in turn.every_step():
                if isinstance(step, CallDraft):
                    # The branch's replies are left behind, so nothing may point at them.
                    current.steps.append(
                        replace(step, role="abandoned", nested=[], requested_by=None, answered_after=None)
                    )
            current.calls_observed &= turn.calls_observed
            current.gap = current.gap or turn.gap
            if turn.usage:
                current.spend(turn.usage)
        return _Branch(TraceBuilder())

    def _call(self, blocks: list[Json]) -> None:
        for block in blocks:
            self.builder.call(
                block.get("id"), block["name"], block.get("arguments", {}), requested_by=self._reply
            )

    def _assistant(self, message: Json, saved_at: Json) -> None:
        turn = self.builder.turn
        content = message.get("content") or []
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        calls = [block for block in blocks if block.get("type") == "toolCall"]
        stop = message.get("stopReason")
        # Some providers say `stop` beside a call, and Pi runs it and goes on.
        ending = "unfinished" if calls and stop == "stop" else _ENDINGS.get(stop, "unfinished")
        failed = stop in ("error", "aborted")
        commentary = [block for block in blocks if _is_commentary(block)]
        spoken = text_of([block for block in blocks if block not in commentary])
        self._reply = self.builder.reply()
        self._reply.texts += [text_of(commentary), spoken]
        self._reply.thoughts += paragraphs(blocks, "thinking")
        self._reply.start = seconds_from(message.get("timestamp"))
        self._reply.end = _reply_end(message, saved_at)
        self._failed_calls = calls if failed else []
        self._call([] if failed else calls)
        has_answer = ending in ("finished", "truncated")
        turn.end(ending, spoken if has_answer else None, message.get("errorMessage"))
        turn.model_calls += 1
        if self._asked_at and message.get("timestamp") and "durationMs" in message:
            turn.seconds = (message["timestamp"] + message["durationMs"] - self._asked_at) / 1000
        self.builder.model = message.get("responseModel") or message.get("model") or self.builder.model

    def _result(self, message: Json) -> None:
        call_id = message.get("toolCallId")
        if any(block.get("id") == call_id for block in self._failed_calls):
            self.close_turn()
        inner = message.get("nestedCalls") or {}
        failed = bool(message.get("isError"))
        call = self.builder.result(call_id, message.get("content"), failed, name=message.get("toolName"))
        if call:
            call.nested = [_nested_call(given, call) for given in inner.get("calls", [])]
            call.end = seconds_from(message.get("timestamp"))
            duration = seconds_from(message.get("durationMs"))
            if call.end is not None and duration is not None:
                call.start = round(call.end - duration, 6)
        if inner.get("complete") is False:
            self.builder.turn.calls_observed = False
            self.builder.turn.gap = "missing_items"


def _nested_call(given: Json, wrapper: CallDraft) -> CallDraft:
    return CallDraft(
        call_id=str(given.get("id", "")),
        name=tool_name(given["name"]),
        status=_NESTED_STATUS.get(given.get("status"), "incomplete"),
        arguments=given.get("arguments"),
        arguments_observed="arguments" in given,
        result=given.get("error"),
        result_observed=False,
        wrapper_id=wrapper.call_id,
        agent=wrapper.agent,
    )


def _reply_end(message: Json, saved_at: Json) -> float | None:
    """Older releases give no duration, but an entry is saved when its reply ends."""
    start = seconds_from(message.get("timestamp"))
    duration = seconds_from(message.get("durationMs"))
    if start is not None and duration is not None:
        return round(start + duration, 6)
    try:
        saved = datetime.fromisoformat(saved_at)
    except (TypeError, ValueError):
        return None
    return saved.timestamp() if saved.tzinfo else None


def _is_commentary(block: Json) -> bool:
    signature = json_or_text(block.get("textSignature"))
    return isinstance(signature, dict) and signature.get("phase") == "commentary"


def _usage(usage: Json) -> Usage:
    cached = usage.get("cacheRead") or 0
    return Usage(
        input_tokens=int((usage.get("input") or 0) + cached + (usage.get("cacheWrite") or 0)),
        output_tokens=int(usage.get("output") or 0),
        cached_tokens=int(cached),
        # Pi writes a cost of zero when it has no prices.
        cost=(usage.get("cost") or {}).get("total") or None,
    )
