"""An app on the API server of Google's Agent Development Kit. Each case has a session."""

from pathlib import Path
from typing import ClassVar

from tui_eval.model.record import Json
from tui_eval.model.settings import Text
from tui_eval.model.trace import Turn
from tui_eval.redaction import Masker
from tui_eval.targets.base import CaseContext, Conversation, Decision, Target
from tui_eval.targets.endpoint_options import RequestTemplate
from tui_eval.targets.framework import FrameworkConversation, FrameworkOptions, not_paused
from tui_eval.targets.http import HttpTarget
from tui_eval.traces.adk import CONFIRMATION, NEEDS_CONFIRMATION, parts_of
from tui_eval.traces.content import listed

_RUN = {
    "appName": "${app}",
    "userId": "${user_id}",
    "sessionId": "${session}",
    "newMessage": {"role": "user", "parts": [{"text": "${message}"}]},
}


class Options(FrameworkOptions):
    """The settings of an `adk` target."""

    protocol: ClassVar = {"stream": {"until": None, "error": None}, "transcript": {"format": "adk"}}
    templates: ClassVar = FrameworkOptions.templates | {"app", "user_id"}
    template_names: ClassVar = FrameworkOptions.template_names | {"app", "user_id"}

    app: Text
    user_id: Text | None = None
    """Whose sessions they are. By default each case is a new user, because ADK keeps state for a user."""

    def constants(self) -> dict[str, Json]:
        return {"app": self.app, "user_id": self.user_id}

    def run_step(self, **replaced: Json) -> RequestTemplate:
        return self.step("/run_sse" if self.stream else "/run", _RUN | self.body | replaced, self.method)


class AdkTarget(HttpTarget):
    """An ADK API server."""

    def __init__(self, options: Options, root: Path, masker: Masker) -> None:
        super().__init__(options, root, masker)
        self.first_step = options.run_step()

    async def begin(self, case: CaseContext) -> Conversation:
        return AdkConversation(self, case)


class AdkConversation(FrameworkConversation):
    """One case's session."""

    format = "adk"
    _options: Options

    def __init__(self, target: HttpTarget, case: CaseContext) -> None:
        super().__init__(target, case)
        self._confirmation_ids: list[Json] = []
        if self._options.user_id is None:
            self._names["user_id"] = f"tui-eval-{case.idempotency_key[:32]}"

    async def _open(self) -> None:
        await self._create_session(self._options.step("/apps/${app}/users/${user_id}/sessions", {}), "id")

    def _decision_step(self, decision: Decision) -> RequestTemplate:
        if not self._confirmation_ids:
            raise not_paused()
        response = {"confirmed": decision.approved}
        self._names["confirmations"] = [
            {"functionResponse": {"id": each, "name": CONFIRMATION, "response": response}}
            for each in self._confirmation_ids
        ]
        return self._options.run_step(newMessage={"role": "user", "parts": "${confirmations}"})

    def _new_part(self, reply: Json) -> list[Json]:
        return listed(reply, "events")

    def _keep(self, new_part: list[Json], turn: Turn) -> None:
        events = [event for event in new_part if not event.get("partial")]
        calls = (call for event in events for call in parts_of(event, "functionCall"))
        self._confirmation_ids = [call.get("id") for call in calls if call["name"] == CONFIRMATION]
        results = (part for event in events for part in parts_of(event, "functionResponse"))
        self._asked_by_itself = {
            part.get("id") for part in results if part.get("response") != NEEDS_CONFIRMATION
        }


def connect(options: Options, root: Path, masker: Masker) -> Target:
    return AdkTarget(options, root, masker)
