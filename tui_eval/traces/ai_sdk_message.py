"""The assistant's message that an AI SDK chat client builds from a UI message stream."""

from tui_eval.model.record import Json

RESULT_STATES = ("output-available", "output-error", "output-denied")
_KEPT_AS_SENT = ("source-url", "source-document", "file")
_APPROVAL_KEYS = {
    "approvalId": "id",
    "approvalDescriptor": "descriptor",
    "inputSchemaInput": "inputSchemaInput",
    "signature": "signature",
}


def is_call(part: Json) -> bool:
    return bool(part["type"] == "dynamic-tool" or part["type"].startswith("tool-"))


def has_result(part: Json) -> bool:
    return part.get("state") in RESULT_STATES and not part.get("preliminary")


class StreamedMessage:
    """One assistant message. After an approval, a stream continues the `earlier` one."""

    def __init__(self, earlier: Json = None) -> None:
        earlier = earlier or {}
        self.id: Json = earlier.get("id")
        self.metadata: dict[str, Json] = dict(earlier.get("metadata", {}))
        self.finish_reason: Json = None
        self.error: str | None = None
        self.aborted = False
        self.finished = False
        self.in_step = False
        self._parts: list[Json] = [dict(part) for part in earlier.get("parts", [])]
        self._calls = {part["toolCallId"]: part for part in self._parts if is_call(part)}
        self._open: dict[tuple[str, Json], tuple[Json, list[str]]] = {}
        """Each text or reasoning part that is still arriving, with its pieces."""

    @property
    def parts(self) -> list[Json]:
        for part, pieces in self._open.values():
            part["text"] = "".join(pieces)
        return self._parts

    def add(self, chunk: Json) -> None:
        kind = chunk["type"]
        if isinstance(metadata := chunk.get("messageMetadata"), dict):
            self.metadata |= metadata
        if kind.startswith(("text-", "reasoning-")):
            self._add_text(chunk)
        elif kind.startswith("tool-"):
            self._add_to_call(chunk)
        elif kind in _KEPT_AS_SENT or (kind.startswith("data-") and not chunk.get("transient")):
            self._add_as_sent(chunk)
        else:
            self._mark(chunk)

    def _mark(self, chunk: Json) -> None:
        match chunk["type"]:
            case "start":
                self.id = chunk.get("messageId") or self.id
            case "start-step":
                self._parts.append({"type": "step-start"})
                self.in_step = True
                self.finished = False
            case "finish-step":
                self._close_texts()
                self.in_step = False
            case "finish":
                self._close_texts()
                self.finished = True
                self.finish_reason = chunk.get("finishReason")
            case "error":
                self.error = self.error or str(chunk.get("errorText") or "the stream reported an error")
            case "abort":
                self.aborted = True

    def _add_text(self, chunk: Json) -> None:
        kind, _, phase = chunk["type"].partition("-")
        key = (kind, chunk.get("id"))
        if phase == "start" and key in self._open:
            self._close_text(key)
        if key not in self._open:
            self._parts.append({"type": kind, "text": "", "state": "streaming"})
            self._open[key] = (self._parts[-1], [])
        part, pieces = self._open[key]
        _copy(chunk, part, {"providerMetadata": "providerMetadata"})
        if phase == "delta":
            pieces.append(chunk["delta"])
        elif phase == "end":
            self._close_text(key)

    def _close_text(self, key: tuple[str, Json]) -> None:
        part, pieces = self._open.pop(key)
        part.update(text="".join(pieces), state="done")

    def _close_texts(self) -> None:
        for key in list(self._open):
            self._close_text(key)

    def _add_as_sent(self, chunk: Json) -> None:
        """A data part replaces an earlier one that has its type and id."""
        part = {key: value for key, value in chunk.items() if key != "event"}
        if "id" in part:
            for earlier in self._parts:
                if earlier["type"] == part["type"] and earlier.get("id") == part["id"]:
                    earlier.update(part)
                    return
        self._parts.append(part)

    def _add_to_call(self, chunk: Json) -> None:
        if chunk["type"] == "tool-input-delta":
            return
        part = self._call_of(chunk)
        _copy(chunk, part, {key: key for key in ("input", "errorText", "providerExecuted", "toolMetadata")})
        is_output = chunk["type"].startswith("tool-output-")
        metadata_key = "resultProviderMetadata" if is_output else "callProviderMetadata"
        _copy(chunk, part, {"providerMetadata": metadata_key})
        match chunk["type"]:
            case "tool-input-available":
                part["state"] = "input-available"
            case "tool-approval-request":
                part.update(state="approval-requested", approval={})
                _copy(chunk, part["approval"], _APPROVAL_KEYS)
            case "tool-output-available":
                part.update(state="output-available", output=chunk.get("output"))
                part["preliminary"] = bool(chunk.get("preliminary"))
            case "tool-input-error" | "tool-output-error":
                part["state"] = "output-error"
                part.pop("output", None)
                part.pop("preliminary", None)
            case "tool-output-denied":
                part["state"] = "output-denied"

    def _call_of(self, chunk: Json) -> Json:
        """A call that another stream began has no name here. An id may be used again after its result."""
        call_id = chunk["toolCallId"]
        name = chunk.get("toolName", "")
        part = self._calls.get(call_id)
        if part is None or (name and has_result(part)):
            part = {"type": f"tool-{name}", "toolCallId": call_id, "state": "input-streaming"}
            if chunk.get("dynamic"):
                part.update(type="dynamic-tool", toolName=name)
            self._calls[call_id] = part
            self._parts.append(part)
        return part


def _copy(chunk: Json, part: Json, keys: dict[str, str]) -> None:
    part.update({keys[key]: chunk[key] for key in keys if key in chunk})
