"""An A2A task as its replies and stream events leave it, in version 1.0 or 0.3 of the protocol."""

from dataclasses import dataclass, field, replace

from tui_eval.model.record import Json
from tui_eval.traces.content import TraceError

_WRAPPERS = ("task", "statusUpdate", "artifactUpdate", "message")
_KINDS = ("task", "status-update", "artifact-update", "message")


@dataclass
class AgentTask:
    """A task. A reply that is a bare message is taken as a task that the message completed."""

    id: Json = None
    context_id: Json = None
    status: dict[str, Json] = field(default_factory=dict)
    history: list[Json] = field(default_factory=list)
    artifacts: dict[Json, list[Json]] = field(default_factory=dict)
    """The parts of each artifact, by its id."""
    metadata: dict[str, Json] = field(default_factory=dict)

    @property
    def state(self) -> str:
        """In the spelling of 0.3, such as `input-required`."""
        state = str(self.status.get("state", "submitted"))
        return state.removeprefix("TASK_STATE_").lower().replace("_", "-")

    @property
    def is_running(self) -> bool:
        return self.state in ("submitted", "working")

    def add(self, event: Json) -> None:
        """Take in a task, a message or an update, as `opened` gives it."""
        self.id = task_id(event) or self.id
        self.context_id = event.get("contextId") or self.context_id
        self.metadata |= event.get("metadata") or {}
        if "artifact" in event:
            self._add_artifact(event["artifact"], append=bool(event.get("append")))
        elif "status" in event:
            self._set_status(event["status"])
            self.history = list(event.get("history") or self.history)
            for artifact in event.get("artifacts") or ():
                self._add_artifact(artifact, append=False)
        elif self.status:
            self.history.append(event)
        else:
            self.status = {"state": "completed", "message": event}

    def since(self, earlier: "AgentTask | None") -> "AgentTask":
        """Without what the task already had, so that an earlier turn's answer cannot pass for this one's."""
        if earlier is None or earlier.id != self.id:
            return self
        seen = [*earlier.history, earlier.status.get("message")]
        seen_ids = {message.get("messageId") for message in seen if message}
        return replace(
            self,
            history=[message for message in self.history if message.get("messageId") not in seen_ids],
            artifacts={
                key: parts for key, parts in self.artifacts.items() if parts != earlier.artifacts.get(key)
            },
        )

    def as_event(self) -> Json:
        return {
            "id": self.id,
            "contextId": self.context_id,
            "status": self.status,
            "history": self.history,
            "artifacts": [{"artifactId": key, "parts": parts} for key, parts in self.artifacts.items()],
            "metadata": self.metadata,
        }

    def _set_status(self, status: Json) -> None:
        if (said := self.status.get("message")) and said != status.get("message"):
            self.history.append(said)
        self.status = dict(status)

    def _add_artifact(self, artifact: Json, *, append: bool) -> None:
        key = artifact.get("artifactId") or f"#{len(self.artifacts)}"
        if not append or key not in self.artifacts:
            self.artifacts[key] = []
        self.artifacts[key] += artifact.get("parts") or []


def opened(reply: Json) -> Json:
    """The task, message or update in a reply, without JSON-RPC's wrapping or that of version 1.0."""
    event = reply.get("result", reply)
    if event.get("kind") not in _KINDS:
        event = next((event[key] for key in _WRAPPERS if isinstance(event.get(key), dict)), event)
    if not (
        isinstance(event.get("status"), dict) or "artifact" in event or {"role", "parts"} <= event.keys()
    ):
        raise TraceError("not an A2A reply: it has no task and no message")
    return event


def task_id(event: Json) -> Json:
    return event.get("taskId") or event.get("id")
