"""AG-UI events. Each run is a turn."""

from dataclasses import dataclass, field

from tui_eval.model.record import Json
from tui_eval.traces.builder import TraceBuilder, listed, text_of


@dataclass
class _Call:
    id: str
    name: str
    arguments: list[str] = field(default_factory=list)
    results: list[Json] = field(default_factory=list)
    error: str | None = None


class _Run:
    """Arguments and text arrive in pieces, so a run is gathered before it is told to the builder."""

    def __init__(self, user: str = "") -> None:
        self.user = user
        self.calls: list[_Call] = []
        self.strays: list[Json] = []
        self.texts: dict[Json, list[str]] = {}
        self._roles: dict[Json, str] = {}
        self._message: Json = None

    def _call(self, call_id: Json) -> _Call | None:
        return next((call for call in reversed(self.calls) if call_id in (None, call.id)), None)

    def add(self, event: Json) -> None:
        kind = event["type"]
        call = self._call(event.get("toolCallId"))
        if kind == "TOOL_CALL_START" or (kind == "TOOL_CALL_CHUNK" and (call is None or call.results)):
            self.calls.append(call := _Call(event["toolCallId"], event["toolCallName"]))
            # What was said before a call is narration.
            self.texts.clear()
        if kind in ("TOOL_CALL_ARGS", "TOOL_CALL_CHUNK") and call:
            call.arguments.append(event.get("delta") or "")
        elif kind == "TOOL_CALL_RESULT":
            # Calls that share an id are answered in their order.
            call = next(
                (each for each in self.calls if call and each.id == call.id and not each.results), call
            )
            (call.results if call else self.strays).append(event.get("content") if call else event)
        elif kind.startswith("TEXT_MESSAGE_"):
            self._message = event.get("messageId") or self._message
            role = self._roles.setdefault(self._message, event.get("role") or "assistant")
            if event.get("delta") and role == "assistant":
                self.texts.setdefault(self._message, []).append(event["delta"])
        elif kind == "MESSAGES_SNAPSHOT":
            self._snapshot(event["messages"])

    def _snapshot(self, messages: list[Json]) -> None:
        """It may be the only place where a call, its result or its error shows."""
        asked = max(
            (index for index, message in enumerate(messages) if message["role"] == "user"), default=-1
        )
        if asked >= 0:
            self.user = self.user or text_of(messages[asked].get("content"))
        said = ""
        streamed_calls = len(self.calls)
        for message in messages[asked + 1 :]:
            for each in message.get("toolCalls") or []:
                if not self._call(each["id"]):
                    self.calls.append(
                        _Call(each["id"], each["function"]["name"], [each["function"]["arguments"]])
                    )
            if message["role"] == "tool" and (call := self._call(message["toolCallId"])):
                call.results = call.results or [message.get("content")]
                call.error = message.get("error")
            elif message["role"] == "assistant":
                said = "" if message.get("toolCalls") else text_of(message.get("content"))
                self._message = message.get("id")
        # Some servers keep a run's calls and its answer in one message, and then the streamed text stands.
        if said or len(self.calls) > streamed_calls:
            self.texts = {self._message: [said]} if said else {}

    def close(self, last: Json, builder: TraceBuilder) -> None:
        builder.user(self.user)
        for call in self.calls:
            builder.call(call.id, call.name, "".join(call.arguments))
            for result in call.results:
                builder.result(call.id, result or call.error, True if call.error else None)
        for stray in self.strays:
            builder.result(stray.get("toolCallId"), stray.get("content"), None)
        outcome = last.get("outcome") or "success"
        outcome = outcome["type"] if isinstance(outcome, dict) else outcome
        if last.get("type") == "RUN_ERROR":
            builder.turn.end("provider_error", error=str(last.get("message")))
        elif last.get("type") != "RUN_FINISHED":
            builder.turn.end("unfinished", error="the events end without RUN_FINISHED")
        elif outcome != "success":
            builder.turn.end(
                "aborted" if outcome == "cancelled" else "unfinished", error=f"its outcome is {outcome}"
            )
        else:
            builder.turn.end("finished", "".join(next(reversed(self.texts.values()), [])))


def read(data: Json, builder: TraceBuilder) -> None:
    run: _Run | None = None
    for event in listed(data, "events"):
        if event["type"] == "RUN_STARTED":
            if run:
                run.close({}, builder)
            asked = [
                each for each in (event.get("input") or {}).get("messages", []) if each["role"] == "user"
            ]
            run = _Run(text_of(asked[-1].get("content")) if asked else "")
            builder.conversation_id = event.get("threadId")
        elif event["type"] in ("RUN_FINISHED", "RUN_ERROR"):
            (run or _Run()).close(event, builder)
            run = None
        elif run or not builder.turns:
            run = run or _Run()
            run.add(event)
    if run:
        run.close({}, builder)
