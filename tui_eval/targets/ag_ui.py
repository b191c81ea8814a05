"""The AG-UI event stream: the `http` target with that protocol as its defaults."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from tui_eval.http import Request
from tui_eval.model.paths import find
from tui_eval.model.record import Json
from tui_eval.model.trace import Trace, Turn
from tui_eval.redaction import Masker
from tui_eval.targets.ag_ui_thread import Thread, insert_result, new_message
from tui_eval.targets.base import CaseContext, Conversation, Decision, Target
from tui_eval.targets.endpoint_options import EndpointOptions, RequestTemplate
from tui_eval.targets.http import HttpTarget, PausingConversation
from tui_eval.targets.pauses import with_denials

_CANCELLED = "Cancelled by user."
"""What Pydantic AI gives as the result of a call whose interrupt was cancelled."""


class Options(EndpointOptions):
    """The settings of an `ag_ui` target."""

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


class AgUiTarget(HttpTarget):
    """An AG-UI server."""

    async def begin(self, case: CaseContext) -> Conversation:
        return AgUiConversation(self, case)


class AgUiConversation(PausingConversation):
    """One case's thread. A run that follows an interrupted one must answer each of its interrupts."""

    def __init__(self, target: HttpTarget, case: CaseContext) -> None:
        super().__init__(target, case)
        self._interrupt_ids: list[Json] = []

    def _message_step(self, message: str) -> RequestTemplate:
        step = super()._message_step(message)
        return self._resuming(step, {"status": "cancelled"}) if self._interrupt_ids else step

    def _decision_step(self, decision: Decision) -> RequestTemplate:
        self._names |= {"transcript": self._last_reply["messages"], "state": self._last_reply["state"]}
        if self._options.approval:
            return self._options.approval
        payload: dict[str, Json] = {"approved": decision.approved}
        if decision.reason:
            payload["reason"] = decision.reason
        step = self._options.follow_up or self._target.first_step
        return self._resuming(step, {"status": "resolved", "payload": payload})

    def _resuming(self, step: RequestTemplate, answer: dict[str, Json]) -> RequestTemplate:
        self._names["resume"] = [{"interruptId": each, **answer} for each in self._interrupt_ids]
        body = step.body if isinstance(step.body, dict) else {}
        return step.model_copy(update={"body": body | {"resume": "${resume}"}})

    async def _read(self, message: str, request: Request, data: Json) -> Trace:
        trace = await super()._read(message, request, data)
        if self._interrupt_ids and self._decision is None:
            first = with_denials(trace.turns[0], self._live.turns[-1].pending, _CANCELLED)
            trace = replace(trace, turns=(first, *trace.turns[1:]))
        self._interrupt_ids = find("events[-1].outcome.interrupts[].id", data) or []
        return trace


def connect(options: Options, root: Path, masker: Masker) -> Target:
    return AgUiTarget(options, root, masker)
