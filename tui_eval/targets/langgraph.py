"""A graph on a LangGraph server. Each case has a thread, and each turn is a run."""

from pathlib import Path
from typing import ClassVar

from tui_eval.model.errors import FaultError
from tui_eval.model.record import Json
from tui_eval.model.settings import Settings, Text
from tui_eval.model.trace import Turn
from tui_eval.redaction import Masker
from tui_eval.targets.base import CaseContext, Conversation, Decision, Target
from tui_eval.targets.endpoint_options import RequestTemplate
from tui_eval.targets.framework import FrameworkConversation, FrameworkOptions, not_paused
from tui_eval.targets.http import HttpTarget
from tui_eval.traces.langchain import requested_actions
from tui_eval.traces.langgraph_run import GraphRun

_INPUT = {"messages": [{"role": "user", "content": "${message}"}]}
# States hold whole messages. Updates add what a step wrote before another one paused it.
_STREAMING = {"stream_mode": ["values", "updates"], "stream_subgraphs": True}


class Resume(Settings):
    """The values that a graph's own `interrupt` is to return."""

    approve: Json
    reject: Json


class Options(FrameworkOptions):
    """The settings of a `langgraph` target."""

    protocol: ClassVar = {"stream": {"until": None, "error": None}, "transcript": {"format": "langchain"}}
    templates: ClassVar = FrameworkOptions.templates | {"assistant"}
    template_names: ClassVar = FrameworkOptions.template_names | {"assistant"}

    assistant: Text
    """The name of a graph, or the id of an assistant."""
    resume: Resume | None = None

    def constants(self) -> dict[str, Json]:
        return {"assistant": self.assistant}

    def run_step(self, **replaced: Json) -> RequestTemplate:
        body = {"assistant_id": "${assistant}", "input": _INPUT} | self.body | replaced
        if self.stream is None:
            return self.step("/threads/${session}/runs/wait", body, self.method)
        return self.step("/threads/${session}/runs/stream", _STREAMING | body, self.method)


class LangGraphTarget(HttpTarget):
    """A LangGraph server."""

    def __init__(self, options: Options, root: Path, masker: Masker) -> None:
        super().__init__(options, root, masker)
        self.first_step = options.run_step()

    async def begin(self, case: CaseContext) -> Conversation:
        return LangGraphConversation(self, case)


class LangGraphConversation(FrameworkConversation):
    """One case's thread."""

    format = "langchain"
    _options: Options

    def __init__(self, target: HttpTarget, case: CaseContext) -> None:
        super().__init__(target, case)
        self._seen: set[Json] = set()
        """The messages of earlier turns, which every state repeats."""
        self._interrupts: list[Json] | None = None

    async def _open(self) -> None:
        await self._create_session(self._options.step("/threads", {}), "thread_id")

    def _message_step(self, message: str) -> RequestTemplate:
        if self._has_own_interrupt:  # The graph has asked a question, and this is the answer.
            return self._resuming([message for _ in self._interrupts or ()])
        return super()._message_step(message)

    def _decision_step(self, decision: Decision) -> RequestTemplate:
        if self._interrupts is None:
            raise not_paused()
        if self._interrupts:
            return self._resuming([self._answer(each, decision) for each in self._interrupts])
        if not decision.approved:
            raise FaultError(
                "scenario_error",
                "the graph paused at a breakpoint, which can only be continued; "
                "to test `reject`, pause with HumanInTheLoopMiddleware or `interrupt`",
            )
        return self._options.run_step(input=None)

    @property
    def _has_own_interrupt(self) -> bool:
        return bool(self._interrupts) and not any(map(requested_actions, self._interrupts or ()))

    def _answer(self, interrupt: Json, decision: Decision) -> Json:
        if actions := requested_actions(interrupt):
            answer = {"type": "approve" if decision.approved else "reject"}
            if decision.reason and not decision.approved:
                answer["message"] = decision.reason
            is_batch = "action_requests" in interrupt["value"]
            return {"decisions": [answer for _ in actions]} if is_batch else answer
        resume = self._options.resume
        if resume is None:
            raise FaultError(
                "scenario_error",
                "the graph paused with an `interrupt` of its own, so only you know how it is answered; "
                "give the target `resume: {approve: VALUE, reject: VALUE}`",
            )
        return resume.approve if decision.approved else resume.reject

    def _resuming(self, answers: list[Json]) -> RequestTemplate:
        ids = [each.get("id") for each in self._interrupts or ()]
        # Older servers give an interrupt no id, and take one answer.
        self._names["resume"] = dict(zip(ids, answers, strict=True)) if all(ids) else answers[0]
        return self._options.run_step(input=None, command={"resume": "${resume}"})

    def _new_part(self, reply: Json) -> GraphRun:
        run = GraphRun(reply)
        run.messages = {
            key: message for key, message in run.messages.items() if message.identity(key) not in self._seen
        }
        return run

    def _keep(self, new_part: GraphRun, turn: Turn) -> None:
        self._seen.update(message.identity(key) for key, message in new_part.messages.items())
        self._interrupts = new_part.interrupts
        self._asked_by_itself = [call.call_id for call in turn.not_run] if self._has_own_interrupt else ()


def connect(options: Options, root: Path, masker: Masker) -> Target:
    return LangGraphTarget(options, root, masker)
