"""What a LangGraph run reported, gathered from its final state or from its stream."""

from dataclasses import dataclass

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.traces.content import TraceError, listed

_KINDS = {"user": "human", "assistant": "ai", "developer": "system", "function": "tool"}


@dataclass
class GraphMessage:
    """One LangChain message of a run."""

    fields: dict[str, Json]
    inner: bool
    """Whether only a subgraph had it. Then it is neither the user's message nor the answer."""

    @property
    def kind(self) -> str:
        """LangChain's short name for its type, such as `human`, `ai` or `tool`."""
        named = self.fields.get("role") or self.fields["type"]
        kind = named.removesuffix("Chunk").removesuffix("Message").lower()
        return str(_KINDS.get(kind, kind))

    def identity(self, key: Json) -> Json:
        """What tells it from the messages of other runs. A place alone does not, if the list was replaced."""
        return self.fields.get("id") or (key, as_text(self.fields))


class GraphRun:
    """The messages, interrupts and error of a run.

    A message is kept from when it is first seen, so that a graph which trims its history hides no call.
    """

    def __init__(self, data: Json) -> None:
        self.messages: dict[Json, GraphMessage] = {}
        """By id, or by place where a message has none."""
        self.interrupts: list[Json] | None = None
        """None if the run did not pause. A breakpoint pauses with an empty list."""
        self.error: Json = None
        self._has_states = False
        if isinstance(data, dict) and _is_stream(data.get("events")):
            data = data["events"]
        if _is_stream(data):
            for event in data:
                self._add_event(event)
        else:
            self._add_result(data)

    def _add_result(self, data: Json) -> None:
        if isinstance(data, dict) and isinstance(data.get("values"), dict):  # A thread's stored state.
            self._add_interrupts(data.get("interrupts") or None)
            data = data["values"]
        if isinstance(data, dict) and data.keys() & {"messages", "__error__", "__interrupt__"}:
            self.error = data.get("__error__")
            self._add_state(data, "")
        else:
            self._add_state({"messages": listed(data)}, "")

    def _add_event(self, event: dict[str, Json]) -> None:
        mode, _, subgraph = event["event"].partition("|")
        payload = event["data"] if event.keys() == {"event", "data"} else event
        if mode == "error":
            self.error = payload
        elif mode == "values" and isinstance(payload, dict):
            self._has_states = True
            self._add_state(payload, subgraph)
        elif mode == "updates" and isinstance(payload, dict):
            self._add_interrupts(payload.get("__interrupt__"))
            for written in payload.values():
                for update in _as_list(written):
                    if isinstance(update, dict):
                        self._add_update(update, subgraph)

    def _add_state(self, state: dict[str, Json], subgraph: str) -> None:
        self._add_interrupts(state.get("__interrupt__"))
        for position, message in enumerate(_as_list(state.get("messages"))):
            fields = _fields(message)
            self._keep(fields.get("id") or (subgraph, position), fields, subgraph)

    def _add_update(self, update: dict[str, Json], subgraph: str) -> None:
        for message in _as_list(update.get("messages")):
            if isinstance(message, dict) and (fields := _fields(message)).get("id"):
                self._keep(fields["id"], fields, subgraph)
            elif not self._has_states:  # Otherwise the next state has it, with an id.
                self._keep(len(self.messages), _fields(message), subgraph)

    def _keep(self, key: Json, fields: dict[str, Json], subgraph: str) -> None:
        known = self.messages.get(key)
        message = GraphMessage(fields, inner=bool(subgraph) and (known is None or known.inner))
        if message.kind != "remove":
            self.messages[key] = message

    def _add_interrupts(self, interrupts: Json) -> None:
        """Each graph that an interrupt passes through reports it again."""
        if interrupts is not None:
            known = self.interrupts or []
            self.interrupts = known + [each for each in interrupts if each not in known]


def _is_stream(data: Json) -> bool:
    return isinstance(data, list) and bool(data) and isinstance(data[0], dict) and "event" in data[0]


def _as_list(value: Json) -> list[Json]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _fields(message: Json) -> dict[str, Json]:
    """A message's fields, in whichever of LangChain's forms it was written."""
    match message:
        case {"lc": _, "id": [*_, class_name], "kwargs": dict(fields)}:
            return {**fields, "type": class_name}
        case {"type": kind, "data": dict(fields)}:
            return {**fields, "type": kind}
        case dict():
            return message
        case [str(role), content]:
            return {"role": role, "content": content}
        case str():
            return {"role": "user", "content": message}
    raise TraceError("a message is not in the langchain format; check `format`")
