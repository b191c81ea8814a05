"""A2A replies and stream events. The protocol shows what an agent said, and none of its tool calls."""

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.traces.a2a_task import AgentTask, opened, task_id
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import STOP_REASONS, listed, optional_text
from tui_eval.traces.usage import read_usage

_FAILURES = {
    "failed": "the task failed",
    "auth-required": "the task needs further credentials",
    "canceled": "the task was canceled",
}


def read(data: Json, builder: TraceBuilder) -> None:
    earlier = None
    for task in _tasks(listed(data, "events")):
        _tell(task.since(earlier), builder)
        earlier = task


def _tasks(replies: list[Json]) -> list[AgentTask]:
    """One for each time that a task stopped."""
    tasks: list[AgentTask] = []
    for reply in replies:
        if error := reply.get("error"):
            said = {"parts": [{"text": as_text(error)}]}
            tasks.append(AgentTask(status={"state": "failed", "message": said}))
            continue
        event = opened(reply)
        if not tasks or _begins_anew(event, tasks[-1]):
            tasks.append(AgentTask())
        tasks[-1].add(event)
    return tasks


def _begins_anew(event: Json, task: AgentTask) -> bool:
    if task.is_running:
        return task_id(event) not in (None, task.id)
    if task.id is None or task_id(event) != task.id:
        return True
    return task.state == "input-required" and event.get("status") != task.status


def _tell(task: AgentTask, builder: TraceBuilder) -> None:
    builder.conversation_id = task.context_id
    said: list[str] = []
    has_turn = False
    for message in task.history:
        if message.get("role") in ("user", "ROLE_USER"):
            if has_turn:
                _tell_texts(said, builder)
                builder.turn.end("finished", said[-1] if said else "")
            builder.user(_text(message.get("parts")))
            said = []
            has_turn = True
        elif message != task.status.get("message") and (text := _text(message.get("parts"))):
            said.append(text)
    if not has_turn:
        builder.user("")
    _tell_last_turn(task, said, builder)


def _tell_last_turn(task: AgentTask, said: list[str], builder: TraceBuilder) -> None:
    status_parts = (task.status.get("message") or {}).get("parts") or []
    status_text = _text(status_parts)
    delivered = "\n\n".join(filter(None, map(_text, task.artifacts.values())))
    if task.state == "input-required":
        answer = "\n\n".join(filter(None, (delivered, status_text)))
    else:
        answer = delivered or status_text
        if delivered and status_text not in ("", delivered):
            said = [*said, status_text]
    artifact_parts = [part for parts in task.artifacts.values() for part in parts]
    answer = answer or _data(artifact_parts) or _data(status_parts)
    if not answer and said:
        *said, answer = said
    _tell_texts([*said, answer], builder)
    read_usage(task.metadata, builder)
    _end(task, answer, status_text, builder)


def _end(task: AgentTask, answer: str, status_text: str, builder: TraceBuilder) -> None:
    turn = builder.turn
    if task.state in ("completed", "input-required"):
        reason = optional_text(task.metadata.get("finish_reason") or task.metadata.get("finishReason"))
        ending = STOP_REASONS.get(reason or "", "finished")
        turn.end(ending, answer, None if ending in ("finished", "truncated") else reason)
    elif task.state == "rejected":
        turn.end("provider_error", answer, "refusal")
    elif task.is_running:
        turn.end("unfinished", error=f"the task is still {task.state}")
    else:
        problem = _FAILURES.get(task.state, f"the task's state is {task.state}")
        error = f"{problem}: {status_text}" if status_text else problem
        turn.end("aborted" if task.state == "canceled" else "provider_error", error=error)


def _tell_texts(texts: list[str], builder: TraceBuilder) -> None:
    for text in filter(None, texts):
        builder.reply().texts.append(text)
    builder.turn.streamed = "\n\n".join(filter(None, texts)) or None
    builder.turn.calls_observed = False


def _text(parts: Json) -> str:
    """The parts of a streamed artifact are pieces of one text. ADK marks those that are its model's thinking."""
    spoken = (part for part in parts or () if not (part.get("metadata") or {}).get("adk_thought"))
    return "".join(part.get("text") or "" for part in spoken)


def _data(parts: list[Json]) -> str:
    return "\n\n".join(as_text(part["data"]) for part in parts if "data" in part)
