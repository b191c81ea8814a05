"""The AG-UI event stream: the `http` target with that protocol as its defaults."""

from collections.abc import Sequence
from typing import ClassVar

from tui_eval.model.record import Json
from tui_eval.model.trace import Turn
from tui_eval.targets.ag_ui_thread import Thread, insert_result, new_message
from tui_eval.targets.endpoint_options import EndpointOptions
from tui_eval.targets.http import connect

__all__ = ["Options", "connect"]


class Options(EndpointOptions):
    protocol: ClassVar = {
        "body": {
            "threadId": "${session}",
            "runId": "${idempotency_key}",
            "messages": "${transcript}",
            "state": "${state}",
            "tools": [],
            "context": [],
            "forwardedProps": {},
        },
        "stream": {"until": "type == 'RUN_FINISHED' || type == 'RUN_ERROR'", "error": None},
        "transcript": {"format": "ag_ui", "path": "events"},
    }
    template_names: ClassVar = EndpointOptions.template_names | {"state"}

    def remember(self, names: dict[str, Json], reply: Json) -> Json:
        thread = Thread(names["transcript"], names["state"])
        for event in reply.get("events", []):
            thread.add(event)
        return {"messages": thread.messages, "state": thread.state}

    def history(self, turns: Sequence[Turn], message: str, last_reply: Json) -> dict[str, Json]:
        kept = last_reply or {"messages": [], "state": {}}
        messages = list(kept["messages"])
        # We run no frontend tool, but a model cannot go on from a call that has no result.
        for call in turns[-1].tool_executions if turns else ():
            if call.status == "incomplete":
                insert_result(messages, new_message("tool", toolCallId=call.call_id, content="null"))
        messages.append(new_message("user", content=message))
        return super().history(turns, message, last_reply) | {"transcript": messages, "state": kept["state"]}
