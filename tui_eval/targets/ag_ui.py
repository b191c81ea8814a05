"""The AG-UI event stream: the `http` target with that protocol as its defaults."""

from collections.abc import Sequence
from typing import ClassVar

from tui_eval.model.record import Json
from tui_eval.model.trace import Turn
from tui_eval.targets.endpoint_options import EndpointOptions
from tui_eval.targets.http import connect

__all__ = ["Options", "connect"]

_KEYS = {"tool_calls": "toolCalls", "tool_call_id": "toolCallId"}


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

    def history(self, turns: Sequence[Turn], message: str, last_reply: Json) -> dict[str, Json]:
        names = super().history(turns, message, last_reply)
        names["transcript"] = [
            {
                "id": f"m{number}",
                **{_KEYS.get(key, key): value for key, value in each.items() if value is not None},
            }
            for number, each in enumerate(names["transcript"], 1)
        ]
        return names | {"state": (last_reply or {}).get("snapshot") or {}}
