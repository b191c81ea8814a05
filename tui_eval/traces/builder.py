"""What every reader shares: splitting into turns, ordering steps, and pairing results with calls."""

from collections.abc import Iterable

from tui_eval.model.record import Json
from tui_eval.model.trace import Identity, ToolExecution, ToolStatus, Trace
from tui_eval.model.user_patterns import UserPattern
from tui_eval.model.values import json_or_text
from tui_eval.traces.content import content_value, tool_name
from tui_eval.traces.drafts import CallDraft, ReplyDraft, TurnDraft, text_or_none
from tui_eval.traces.framework_results import is_denial, receiving_agent
from tui_eval.traces.tool_failures import call_status


class TraceBuilder:
    """The builder of one trace. A reader tells it what happened, in order."""

    def __init__(self, error_pattern: UserPattern | None = None) -> None:
        self.turns: list[TurnDraft] = []
        self.contexts: list[Identity] = []
        self.conversation_id: str | None = None
        self.model: str | None = None
        self.tool_catalog_hash: str | None = None
        self._error_pattern = error_pattern
        self._by_id: dict[str, list[CallDraft]] = {}

    @property
    def turn(self) -> TurnDraft:
        """The current turn. A reply that leaves out the user's message starts one by itself."""
        if not self.turns:
            self.user("")
        return self.turns[-1]

    def user(self, text: str) -> None:
        self.turns.append(TurnDraft(text))

    def reply(self, agent: str | None = None) -> ReplyDraft:
        """Begin a model reply. The reader fills in what it said and cost."""
        reply = ReplyDraft(agent=agent or self.turn.agent)
        self.turn.steps.append(reply)
        return reply

    def call(
        self,
        call_id: Json,
        name: Json,
        arguments: Json,
        *,
        observed: bool = True,
        requested_by: ReplyDraft | None = None,
    ) -> CallDraft:
        turn = self.turn
        call = CallDraft(
            call_id=str(call_id or ""),
            name=tool_name(name),
            arguments=_parsed_arguments(arguments),
            arguments_observed=observed,
            requested_by=requested_by,
            agent=requested_by.agent if requested_by else turn.agent,
            asked_in=(len(self.turns), turn.model_calls),
        )
        turn.steps.append(call)
        self._by_id.setdefault(call.call_id, []).append(call)
        return call

    def result(
        self,
        call_id: Json,
        content: Json,
        failed: bool | None,
        *,
        name: str | None = None,
        observed: bool = True,
    ) -> CallDraft | None:
        """Give a result to the call that waits for it, and return that call.

        `failed` is None where the format has no error flag.
        """
        call_id = str(call_id or "")
        calls = self._by_id.get(call_id, [])
        if not call_id:  # Local models' chat formats have no ids, and go by name or by order.
            calls = [call for call in self.turn.calls if name in (None, call.name)]
        if waiting := self._waiting(calls):
            self.answer(waiting, content, failed, observed=observed)
            return waiting
        if calls and self._in_this_turn(calls[-1]):
            self.add_extra_result(calls[-1], content)
            return None
        result = content_value(content)
        status = self._status(content, result, failed, observed)
        self.turn.steps.append(
            CallDraft(call_id, tool_name(name or ""), status, result=result, role="orphan")
        )
        return None

    def answer(self, call: CallDraft, content: Json, failed: bool | None, *, observed: bool = True) -> None:
        """Give a result to a call that the reader has already paired it with."""
        turn = self.turn
        call.result = content_value(content)
        call.result_observed = observed
        call.status = (
            "denied" if is_denial(call.result) else self._status(content, call.result, failed, observed)
        )
        call.answered_after = turn.steps[-1] if turn.steps else call
        if agent := receiving_agent(call.name, call.arguments, call.result):
            call.handoff = True
            turn.agent = agent

    def add_extra_result(self, call: CallDraft, content: Json) -> None:
        """Keep a further result of a call. If the call had been denied, it has run after all."""
        if call.status == "denied":
            self.answer(call, content, None)
        else:
            call.extra_results += (content_value(content),)

    def await_results(self, waiting: Iterable[ToolExecution]) -> None:
        """Note calls that are not in this transcript. A result for one makes it a call of the result's turn."""
        for call in waiting:
            draft = CallDraft(
                call.call_id,
                call.name,
                "pending",
                arguments=call.arguments,
                arguments_observed=call.arguments_observed,
                agent=call.agent,
                asked_in=(-1, 0),
            )
            self._by_id.setdefault(call.call_id, []).append(draft)

    def resume(self, pending: CallDraft) -> CallDraft:
        """The call that takes the decision on a pending one. An earlier turn keeps the pause that ended it."""
        if self._in_this_turn(pending):
            pending.status = "incomplete"
            return pending
        call = self.call(
            pending.call_id, pending.name, pending.arguments, observed=pending.arguments_observed
        )
        call.agent = pending.agent
        return call

    def allow_for_lone_message(self, data: Json) -> None:
        """A model's last message shows nothing of the tools that ran before it."""
        if isinstance(data, dict) and data.get("role") == "assistant" and "messages" not in data:
            self.turn.calls_observed = bool(self.turn.calls)

    def build(self) -> Trace:
        for number, step in enumerate(step for turn in self.turns for step in turn.every_step()):
            step.number = number
        context = self.contexts[-1] if self.contexts else None
        return Trace(
            turns=tuple(turn.build() for turn in self.turns),
            caller_context=context,
            earlier_contexts=tuple(dict.fromkeys(each for each in self.contexts if each != context)),
            conversation_id=text_or_none(self.conversation_id),
            model=text_or_none(self.model),
            tool_catalog_hash=self.tool_catalog_hash,
        )

    def discard(self) -> None:
        """Call it last. Drafts refer to each other, and would hold their results until a collection."""
        for calls in self._by_id.values():
            for call in calls:
                call.answered_after = None

    def _waiting(self, calls: list[CallDraft]) -> CallDraft | None:
        """Real transcripts reuse ids, so an id alone does not identify a call."""
        if unanswered := [call for call in calls if call.status == "incomplete"]:
            # The calls of one reply are answered in their order.
            return next(call for call in unanswered if call.asked_in == unanswered[-1].asked_in)
        if calls and calls[-1].status == "pending":
            return self.resume(calls[-1])
        return None

    def _in_this_turn(self, call: CallDraft) -> bool:
        return call.asked_in[0] == len(self.turns)

    def _status(self, content: Json, result: Json, failed: bool | None, observed: bool) -> ToolStatus:
        return call_status(content, result, failed, self._error_pattern if observed else None)


def _parsed_arguments(arguments: Json) -> Json:
    """Text is kept as it was sent unless it holds a JSON object."""
    if not isinstance(arguments, str):
        return arguments
    parsed = json_or_text(arguments) if arguments.strip() else {}
    return parsed if isinstance(parsed, dict) else arguments
