"""Gathers the events of one AG-UI run into steps, because arguments and text arrive in pieces."""

from dataclasses import dataclass, field

from tui_eval.model.record import Json
from tui_eval.traces.content import optional_text, seconds_from, text_of

_THINKING_EVENTS = ("REASONING_MESSAGE_CONTENT", "REASONING_MESSAGE_CHUNK", "THINKING_TEXT_MESSAGE_CONTENT")


@dataclass(eq=False)
class StreamedReply:
    """A model reply, as far as it has arrived."""

    position: int
    message_id: Json = None
    agent: str | None = None
    text: list[str] = field(default_factory=list)
    thinking: list[str] = field(default_factory=list)
    start: float | None = None
    end: float | None = None


@dataclass(eq=False)
class StreamedCall:
    """A call, as far as it has arrived."""

    position: int
    id: str
    name: str
    agent: str | None = None
    requested_by: StreamedReply | None = None
    arguments: list[str] = field(default_factory=list)
    results: list[Json] = field(default_factory=list)
    error: str | None = None
    answered_after: int | None = None
    """The position of the last step that had begun when its result arrived."""
    start: float | None = None
    end: float | None = None


class AgentRun:
    """The steps of one run, as far as they have arrived."""

    def __init__(self, user: str = "") -> None:
        self.user = user
        self.frontend_tools: list[str] = []
        self.steps: list[StreamedReply | StreamedCall] = []
        self.changed: set[int] = set()
        """The positions of the steps that events have touched. Whoever shows the run clears it."""
        self.strays: list[Json] = []
        """Results that answer no call of this run."""
        self._calls_by_id: dict[Json, list[StreamedCall]] = {}
        self._last_call: StreamedCall | None = None
        self._open_reply: StreamedReply | None = None
        self._replies_by_id: dict[Json, StreamedReply] = {}
        self._texts_since_call: dict[Json, list[str]] = {}
        self._subagent_texts: dict[Json, list[str]] = {}
        self._roles: dict[Json, str] = {}
        self._subagents: dict[Json, str | None] = {}
        self._message_id: Json = None

    @property
    def answer(self) -> str:
        """The last message since the last call. A sub-agent's counts only if the main agent said nothing."""
        texts = self._texts_since_call or self._subagent_texts
        return "".join(next(reversed(texts.values()), []))

    def add(self, event: Json) -> None:
        kind = event["type"]
        if kind.startswith("TEXT_MESSAGE_"):
            self._text(event)
        elif kind in _THINKING_EVENTS:
            self._thought(event)
        elif kind == "TOOL_CALL_RESULT":
            self._result(event)
        elif kind.startswith("TOOL_CALL_"):
            self._request(event)
        elif kind == "SUBAGENT_STARTED":
            self._subagents[event.get("subagentRunId")] = optional_text(event.get("name"))
        elif kind == "MESSAGES_SNAPSHOT":
            self._snapshot(event["messages"])

    def _agent(self, event: Json) -> str | None:
        run_id = optional_text(event.get("subagentRunId"))
        return self._subagents.get(run_id) or run_id

    def _call(self, call_id: Json) -> StreamedCall | None:
        """The latest call with this id. An event without an id continues the latest call of all."""
        if call_id is None:
            return self._last_call
        calls = self._calls_by_id.get(call_id)
        return calls[-1] if calls else None

    def _begin_call(self, call_id: Json, name: str, event: Json) -> StreamedCall:
        call = StreamedCall(len(self.steps), call_id, name, self._agent(event))
        self.steps.append(call)
        self._calls_by_id.setdefault(call_id, []).append(call)
        self._last_call = call
        return call

    def _reply(self, message_id: Json, event: Json) -> StreamedReply:
        """The reply that an event belongs to. A result or another message ends the one before."""
        reply = self._open_reply
        agent = self._agent(event)
        if reply is None or reply.agent != agent or reply.message_id not in (None, message_id):
            reply = StreamedReply(len(self.steps), agent=agent, start=_time(event))
            self.steps.append(reply)
            self._open_reply = reply
        reply.message_id = message_id
        self._replies_by_id[message_id] = reply
        self._touch(reply, event)
        return reply

    def _touch(self, reply: StreamedReply, event: Json) -> None:
        reply.end = _time(event) or reply.end
        self.changed.add(reply.position)

    def _text(self, event: Json) -> None:
        message_id = event.get("messageId") or self._message_id
        self._message_id = message_id
        if self._roles.setdefault(message_id, event.get("role") or "assistant") != "assistant":
            return
        delta = event.get("delta")
        reply = self._replies_by_id.get(message_id)
        # Messages may overlap. But text after a result is a new reply, even in a message that goes on.
        if reply and (self._open_reply or not delta):
            self._touch(reply, event)
        else:
            reply = self._reply(message_id, event)
        if delta:
            reply.text.append(delta)
            texts = self._subagent_texts if reply.agent else self._texts_since_call
            texts.setdefault(message_id, []).append(delta)

    def _thought(self, event: Json) -> None:
        if delta := optional_text(event.get("delta")):
            self._reply(None, event).thinking.append(delta)

    def _request(self, event: Json) -> None:
        kind = event["type"]
        call = self._call(event.get("toolCallId"))
        if kind == "TOOL_CALL_START" or (kind == "TOOL_CALL_CHUNK" and (call is None or call.results)):
            reply = self._requesting_reply(event)
            call = self._begin_call(event["toolCallId"], event["toolCallName"], event)
            call.requested_by = reply
            self._subagent_texts.clear()
            if not call.agent:
                self._texts_since_call.clear()
        if call is None:
            return
        if kind in ("TOOL_CALL_ARGS", "TOOL_CALL_CHUNK"):
            call.arguments.append(event.get("delta") or "")
        if not call.results:
            # A tool cannot start before the last piece of its request.
            call.start = _time(event) or call.start
        self.changed.add(call.position)

    def _requesting_reply(self, event: Json) -> StreamedReply | None:
        parent = event.get("parentMessageId")
        if not parent:
            return None
        known = self._replies_by_id.get(parent)
        # Some servers keep a whole run in one message, so a parent that has had a result shows nothing.
        if known and known is not self._open_reply:
            return None
        return self._reply(parent, event)

    def _result(self, event: Json) -> None:
        self._open_reply = None
        latest = self._call(event.get("toolCallId"))
        if latest is None:
            self.strays.append(event)
            return
        # Calls that share an id are answered in their order.
        call = next((each for each in self._calls_by_id[latest.id] if not each.results), latest)
        if not call.results:
            call.answered_after = len(self.steps) - 1
            call.end = _time(event)
        call.results.append(event.get("content"))
        self.changed.add(call.position)

    def _snapshot(self, messages: list[Json]) -> None:
        """A snapshot may be the only place where a call, its result or its error shows."""
        own = (each for each in enumerate(messages) if not self._agent(each[1]))
        questions = (index for index, message in own if message["role"] == "user")
        asked = max(questions, default=-1)
        if asked >= 0:
            self.user = self.user or text_of(messages[asked].get("content"))
        said = ""
        latest_streamed = self._last_call
        for message in messages[asked + 1 :]:
            if message["role"] == "tool":
                self._snapshot_result(message)
            elif message["role"] == "assistant":
                self._snapshot_calls(message)
                if self._agent(message):
                    continue
                said = "" if message.get("toolCalls") else text_of(message.get("content"))
                self._message_id = message.get("id")
        # Some servers keep a run's calls and its answer in one message, and then the streamed text stands.
        if said:
            if said != self.answer:
                self._open_reply = None
                self._reply(self._message_id, {}).text.append(said)
            self._texts_since_call = {self._message_id: [said]}
        elif self._last_call is not latest_streamed:
            self._texts_since_call = {}
            self._subagent_texts = {}

    def _snapshot_calls(self, message: Json) -> None:
        reply = self._replies_by_id.get(message.get("id"))
        for given in message.get("toolCalls") or []:
            if self._call(given["id"]):
                continue
            if reply is None:
                self._open_reply = None
                reply = self._reply(message.get("id"), message)
                reply.text.append(text_of(message.get("content")))
            call = self._begin_call(given["id"], given["function"]["name"], message)
            call.requested_by = reply
            call.arguments.append(given["function"]["arguments"])
            # A resumed run streams the result of a call that only its snapshot requests.
            call.results = [each.get("content") for each in self.strays if each.get("toolCallId") == call.id]
            self.strays = [each for each in self.strays if each.get("toolCallId") != call.id]
            self.changed.add(call.position)

    def _snapshot_result(self, message: Json) -> None:
        call = self._call(message["toolCallId"])
        if call is None:
            return
        if not call.results:
            call.results.append(message.get("content"))
            # Once later steps have been streamed, the snapshot does not show where among them this came.
            if call is self.steps[-1]:
                call.answered_after = call.position
        call.error = message.get("error")
        self.changed.add(call.position)


def _time(event: Json) -> float | None:
    return seconds_from(event.get("timestamp"))
