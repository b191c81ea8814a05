"""The messages and the state that an AG-UI client keeps from one run to the next."""

from contextlib import suppress
from uuid import uuid4

import jsonpatch
from jsonpointer import JsonPointerException

from tui_eval.model.record import Json


def new_message(role: str, **fields: Json) -> dict[str, Json]:
    return {"id": uuid4().hex, "role": role, **fields}


class Thread:
    """A conversation as its client holds it.

    Messages keep the server's ids, because a server that stores them takes any other id for a new message.
    """

    def __init__(self, messages: list[Json], state: Json) -> None:
        self.messages = list(messages)
        self.state = state
        # Some servers count their ids from the start in each run, so these hold this run's alone.
        self._by_id: dict[Json, Json] = {}
        self._requests: dict[Json, tuple[Json, Json]] = {}
        """Each call, with the message that requested it."""
        self._text_id: Json = None
        self._call_id: Json = None

    def add(self, event: Json) -> None:
        match event.get("type"):
            case "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK":
                self._text(event)
            case "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK":
                self._request(event)
            case "TOOL_CALL_RESULT":
                self._result(event)
            case "MESSAGES_SNAPSHOT":
                self._snapshot(event["messages"])
            case "STATE_SNAPSHOT":
                self.state = event.get("snapshot")
            case "STATE_DELTA":
                # The protocol's own client also passes over a delta that does not apply.
                with suppress(jsonpatch.JsonPatchException, JsonPointerException, TypeError):
                    self.state = jsonpatch.apply_patch(self.state, event.get("delta"))

    def _message(self, message_id: Json, event: Json) -> Json:
        if message_id not in self._by_id:
            message = new_message(event.get("role") or "assistant")
            message["id"] = message_id or message["id"]
            if subagent := event.get("subagentRunId"):
                message["subagentRunId"] = subagent
            self.messages.append(message)
            self._by_id[message_id] = message
        return self._by_id[message_id]

    def _text(self, event: Json) -> None:
        self._text_id = event.get("messageId") or self._text_id
        message = self._message(self._text_id, event)
        message["content"] = (message.get("content") or "") + (event.get("delta") or "")

    def _request(self, event: Json) -> None:
        call_id = self._call_id = event.get("toolCallId") or self._call_id
        if call_id not in self._requests and (name := event.get("toolCallName")):
            call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}
            message = self._message(event.get("parentMessageId") or call_id, event)
            message["toolCalls"] = [*(message.get("toolCalls") or []), call]
            self._requests[call_id] = (call, message)
        if call_id in self._requests:
            call, _ = self._requests[call_id]
            call["function"]["arguments"] += event.get("delta") or ""

    def _result(self, event: Json) -> None:
        call_id = event.get("toolCallId")
        self._requests.pop(call_id, None)
        result = new_message("tool", toolCallId=call_id, content=event.get("content") or "")
        result["id"] = event.get("messageId") or result["id"]
        insert_result(self.messages, result)

    def _snapshot(self, messages: list[Json]) -> None:
        self.messages = [dict(message) for message in messages]
        self._by_id = {message.get("id"): message for message in self.messages}


def insert_result(messages: list[Json], result: Json) -> None:
    """Providers refuse a history in which a result does not follow the message that requested it."""
    after_results = len(messages)
    for index in reversed(range(len(messages))):
        message = messages[index]
        if any(call["id"] == result["toolCallId"] for call in message.get("toolCalls") or []):
            messages.insert(after_results, result)
            return
        if message["role"] != "tool":
            after_results = index
    messages.append(result)
