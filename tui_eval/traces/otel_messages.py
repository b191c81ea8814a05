"""The messages in a model's span, by each convention that instrumentations follow."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from tui_eval.model.record import Json
from tui_eval.model.values import json_or_text
from tui_eval.traces.content import optional_text, paragraphs, text_of
from tui_eval.traces.python_repr import parse_repr
from tui_eval.traces.responses import hosted_call

Direction = Literal["input", "output"]

_INDEXED_PREFIXES = {"input": "gen_ai.prompt", "output": "gen_ai.completion"}
_ADK_RETELLING = re.compile(
    r"For context:(?: below is a transcript of what another agent did|\s*\[\S+\] (?:said|thought|called tool|`))"
)
_CALLER_RUN_ITEMS = ("function_call", "custom_tool_call", "mcp_approval_request")


@dataclass(eq=False)
class Request:
    """A call as a model's message shows it."""

    id: Json
    name: str
    arguments: Json
    hosted: bool = False
    """Whether the provider ran it within the model call. Only such a request has the fields below."""
    result: Json = None
    failed: bool | None = None


@dataclass
class Message:
    """A message that a model was sent or gave."""

    role: str
    text: str | None = None
    calls: list[Request] = field(default_factory=list)
    results: dict[Json, Json] = field(default_factory=dict)
    finish: str | None = None
    thoughts: list[str] = field(default_factory=list)
    narration: list[str] = field(default_factory=list)
    """What was said before the provider ran a tool."""

    @property
    def question(self) -> str | None:
        """What the user asked in it. ADK retells what other agents did as messages from the user."""
        if self.role != "user" or self.results or _ADK_RETELLING.match(self.text or ""):
            return None
        return self.text

    def say(self, text: str) -> None:
        self.text = (self.text or "") + text

    def add_hosted(self, call: Request) -> None:
        self.calls.append(call)
        if self.text:
            self.narration.append(self.text)
            self.text = None

    def add_result(self, call_id: Json, result: Json) -> None:
        self.results[call_id] = result
        for call in self.calls:
            if call.id == call_id:
                call.hosted = True
                call.result = result


def read_messages(attributes: dict[str, Json], direction: Direction) -> list[Message]:
    """Empty where content capture was off."""
    if (given := attributes.get(f"gen_ai.{direction}.messages")) is not None:
        return [_genai_message(message) for message in json_or_text(given)]
    if direction == "output" and (message := _response_message(attributes.get("output.value"))):
        return [message]
    if flat := list(_unflatten(attributes, f"llm.{direction}_messages")):
        return list(map(_openinference_message, flat))
    indexed = map(_indexed_message, _unflatten(attributes, _INDEXED_PREFIXES[direction]))
    shown = [message for message in indexed if message.text is not None or message.calls or message.results]
    return shown or _adk_messages(attributes, direction)


def _genai_message(given: Json) -> Message:
    message = Message(given["role"], finish=given.get("finish_reason"))
    for part in given.get("parts", []):
        match part["type"]:
            case "text" if "content" in part:
                _add_text(message, part["content"])
            case "reasoning" | "thinking" if optional_text(part.get("content")):
                message.thoughts.append(part["content"])
            case "tool_call" if part.get("builtin"):
                message.add_hosted(Request(part.get("id"), part["name"], part.get("arguments"), hosted=True))
            case "tool_call":
                message.calls.append(Request(part.get("id"), part["name"], part.get("arguments")))
            case "server_tool_call":
                arguments = part.get("server_tool_call")
                message.add_hosted(Request(part.get("id"), part["name"], arguments, hosted=True))
            case "tool_call_response":
                message.add_result(part.get("id"), part.get("response", part.get("result")))
            case "server_tool_call_response":
                message.add_result(part.get("id"), part.get("server_tool_call_response"))
    return message


def _add_text(message: Message, text: str) -> None:
    """The OpenAI Agents instrumentation gives a message that has only calls as Python's repr of it."""
    if message.role == "assistant" and text.startswith("{'") and "'tool_calls': [" in text:
        with suppress(ValueError, LookupError, TypeError):
            message.calls += [
                Request(call["id"], call["function"]["name"], call["function"]["arguments"])
                for call in parse_repr(text)["tool_calls"]
            ]
            return
    message.say(text)


def _response_message(output_value: Json) -> Message | None:
    """OpenInference keeps a Responses reply whole. Only there does it show which calls the provider ran."""
    response = json_or_text(output_value)
    if not isinstance(response, dict) or response.get("object") != "response":
        return None
    message = Message("assistant", finish=(response.get("incomplete_details") or {}).get("reason"))
    for item in response.get("output") or []:
        kind = item["type"]
        if kind == "message":
            message.narration += filter(None, [message.text])
            refusal = "".join(paragraphs(item["content"], "refusal"))
            message.text = text_of(item["content"]) or refusal
            message.finish = "refusal" if refusal else message.finish
        elif kind == "reasoning":
            message.thoughts += paragraphs(item.get("summary"), "text")
        elif kind in _CALLER_RUN_ITEMS:
            arguments = item.get("arguments", item.get("input"))
            message.calls.append(Request(item.get("call_id"), item["name"], arguments))
        elif kind.endswith("_call"):
            call = hosted_call(item)
            request = Request(call.id, call.name, call.arguments, call.has_ended, call.result, call.failed)
            message.add_hosted(request)
    return message


def _openinference_message(flat: dict[str, Json]) -> Message:
    pieces = paragraphs(list(_unflatten(flat, "message.contents")), "message_content.text")
    text = flat.get("message.content", "".join(pieces) or None)
    if "message.tool_call_id" in flat:
        return Message("tool", results={flat["message.tool_call_id"]: text})
    calls = [
        Request(
            call.get("tool_call.id"),
            call["tool_call.function.name"],
            call.get("tool_call.function.arguments"),
        )
        for call in _unflatten(flat, "message.tool_calls")
    ]
    return Message(flat.get("message.role", ""), text, calls)


def _indexed_message(flat: dict[str, Json]) -> Message:
    """OpenLLMetry's `gen_ai.prompt.N` and `gen_ai.completion.N`."""
    content = flat.get("content")
    if "tool_call_id" in flat:
        return Message("tool", results={flat["tool_call_id"]: content})
    message = Message(flat.get("role", "assistant"), content, finish=flat.get("finish_reason"))
    blocks = json_or_text(content)
    if isinstance(blocks, list) and blocks and all(_is_block(block) for block in blocks):
        message.text = text_of(blocks)
        message.results = {
            each["tool_use_id"]: each.get("content") for each in blocks if "tool_use_id" in each
        }
    for call in _unflatten(flat, "tool_calls"):
        message.calls.append(Request(call.get("id"), call["name"], call.get("arguments")))
    return message


def _is_block(value: Json) -> bool:
    return isinstance(value, dict) and value.get("type") in ("text", "image_url", "tool_use", "tool_result")


def _adk_messages(attributes: dict[str, Json], direction: Direction) -> list[Message]:
    name = "llm_request" if direction == "input" else "llm_response"
    given = json_or_text(attributes.get(f"gcp.vertex.agent.{name}"))
    if not isinstance(given, dict) or not given:
        return []
    if direction == "input":
        return list(map(_adk_message, given.get("contents") or []))
    message = _adk_message(given.get("content") or {})
    message.finish = given.get("finish_reason") or given.get("error_code")
    return [message]


def _adk_message(content: Json) -> Message:
    message = Message("user" if content.get("role") == "user" else "assistant")
    for part in content.get("parts") or []:
        if call := part.get("function_call"):
            message.calls.append(Request(call.get("id"), call["name"], call.get("args") or {}))
        elif result := part.get("function_response"):
            message.results[result.get("id") or result.get("name")] = result.get("response")
        elif part.get("thought"):
            message.thoughts += paragraphs([part], "text")
        elif part.get("text"):
            message.say(part["text"])
    return message


def _unflatten(attributes: dict[str, Json], prefix: str) -> Iterator[dict[str, Json]]:
    """`prefix.0.a`, `prefix.1.a` and so on, as one mapping for each index."""
    items: dict[int, dict[str, Json]] = {}
    for name, value in attributes.items():
        if name.startswith(prefix) and (match := re.fullmatch(r"\.(\d+)\.(.+)", name[len(prefix) :])):
            items.setdefault(int(match[1]), {})[match[2]] = value
    return (items[index] for index in sorted(items))
