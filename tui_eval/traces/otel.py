"""OpenTelemetry exports. Content is opt-in there, so what was not captured is marked as such."""

import re
from bisect import bisect_left
from collections import ChainMap, deque
from collections.abc import Mapping
from typing import NamedTuple

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.values import json_or_text
from tui_eval.traces.adk import TRANSFER, note_confirmation
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.completeness import broken_traces, traces_without_local_root
from tui_eval.traces.content import STOP_REASONS, content_value, optional_text
from tui_eval.traces.drafts import CallDraft, ReplyDraft
from tui_eval.traces.framework_results import handoff_name
from tui_eval.traces.otel_messages import Request
from tui_eval.traces.otel_spans import Span, read_spans
from tui_eval.traces.otel_turns import split_into_turns

_ANSWER_TOOL = re.compile(r"final_answer|final_result(_\w+)?")
"""The tools through which smolagents and Pydantic AI give their answers."""
_ADK_CALL_ID = "adk-"
"""ADK gives a call such an id after the model's span has ended, so that span has another or none."""
_ASKS_FOR_TOOL = frozenset({"tool_call", "tool_calls", "tool_use"})


def read(data: Json, builder: TraceBuilder) -> None:
    spans = read_spans(data)
    broken = broken_traces(spans)
    rootless = traces_without_local_root(spans)
    for turn in split_into_turns(spans):
        if turn[0].kind:
            _TurnReader(turn, builder).read()
        else:
            _read_lone_agent(turn[0], builder)
        if any(span.trace in broken for span in turn):
            builder.turn.gap = "missing_spans"
        # Such a turn may seem to end on a handoff only because the rest had not been exported yet.
        if builder.turn.ending == "unfinished" and turn[-1].trace in rootless:
            builder.turn.gap = "missing_spans"


def _read_lone_agent(span: Span, builder: TraceBuilder) -> None:
    builder.user(span.agent_question or "")
    builder.turn.calls_observed = False
    builder.turn.seconds = (span.end - span.start) / 1e9
    builder.turn.end("provider_error" if span.error else "finished", span.agent_answer, span.error)


class _Asked(NamedTuple):
    """A request, with the reply that made it."""

    request: Request
    reply: ReplyDraft


class _TurnReader:
    """The reader of one turn's spans."""

    def __init__(self, spans: list[Span], builder: TraceBuilder) -> None:
        self._spans = spans
        self._builder = builder
        self._own_spans = [span for span in spans if span.kind == "tool" or not span.enclosing_tool]
        self._chats = [span for span in self._own_spans if span.kind == "chat"]
        self._last = next((span for span in reversed(spans) if not span.enclosing_tool), spans[-1])
        # Ids are reused, so a result is looked for first in what the model was sent next.
        self._sent_next = deque(chat.results_sent for chat in self._chats)
        self._sent_anywhere = {key: value for each in self._sent_next for key, value in each.items()}
        self._unmatched: dict[Span | None, list[_Asked]] = {}
        """The requests that no span has matched yet, by the tool whose sub-agent made them."""

    def read(self) -> None:
        builder = self._builder
        builder.user(self._question())
        steps: list[ReplyDraft | CallDraft] = []
        for span in self._spans:
            steps.append(self._tool(span) if span.kind == "tool" else self._chat(span))
        for tool in [maker for maker in self._unmatched if maker]:
            self._add_sub_agent_calls(tool, {})
        final_answer = self._take_final_answer()
        self._add_calls_without_spans()
        # A slow call may still be running when later steps begin.
        starts = [span.start for span in self._spans]
        for position, (span, step) in enumerate(zip(self._spans, steps, strict=True)):
            if isinstance(step, CallDraft):
                step.answered_after = steps[max(position, bisect_left(starts, span.end) - 1)]
        own = self._own_spans
        builder.turn.seconds = (max(span.end for span in own) - own[0].start) / 1e9
        # With neither tool spans nor content, nothing shows whether tools were used.
        has_tool_spans = len(self._chats) < len(own)
        builder.turn.calls_observed = has_tool_spans or all(
            chat.outputs or chat.error for chat in self._chats
        )
        self._end(final_answer)

    def _question(self) -> str:
        if self._chats and self._chats[0].questions:
            return self._chats[0].questions[-1]
        asked = (agent.agent_question for agent in reversed(self._spans[0].enclosing_agents))
        return next(filter(None, asked), "")

    def _results(self) -> ChainMap[Json, Json]:
        return ChainMap(self._sent_next[0] if self._sent_next else {}, self._sent_anywhere)

    def _chat(self, span: Span) -> ReplyDraft:
        builder = self._builder
        outer = span.enclosing_tool
        if outer:
            self._add_sub_agent_calls(outer, span.results_sent)
        else:
            self._add_calls_without_spans()
            self._sent_next.popleft()
            builder.model = span.first("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
            builder.conversation_id = span.first("gen_ai.conversation.id", "session.id")
        builder.turn.model_calls += 1
        reply = builder.reply(span.agent)
        reply.usage = span.usage
        if reply.usage:
            builder.turn.spend(reply.usage)
        reply.texts += [text for message in span.outputs[:1] for text in message.narration]
        reply.texts.append(_said(span) or "")
        reply.thoughts += [thought for message in span.outputs for thought in message.thoughts]
        reply.start = span.start / 1e9
        reply.end = span.end / 1e9
        self._unmatched[outer] = [_Asked(request, reply) for request in span.requests]
        return reply

    def _add_calls_without_spans(self) -> None:
        """These are known only from the messages."""
        for asked in self._unmatched.pop(None, []):
            self._add_call(asked, self._results())

    def _add_sub_agent_calls(self, tool: Span, results: dict[Json, Json]) -> None:
        """A tool may have its model request a call only to get structured data, so a call needs a result."""
        for asked in self._unmatched.pop(tool, []):
            if asked.request.hosted or asked.request.id in results:
                self._add_call(asked, results)

    def _add_call(self, asked: _Asked, results: Mapping[Json, Json]) -> None:
        request = asked.request
        call = self._builder.call(
            request.id,
            request.name,
            request.arguments,
            observed=request.arguments is not None,
            requested_by=asked.reply,
        )
        if request.hosted:
            self._builder.answer(call, request.result, request.failed, observed=request.result is not None)
        elif request.id in results:
            result = results[request.id]
            self._builder.answer(call, result, None, observed=result is not None)

    def _take_request(self, span: Span, call_id: Json) -> _Asked | None:
        for maker in (span.enclosing_tool, None):
            unmatched = self._unmatched.get(maker, [])
            for asked in unmatched:
                request = asked.request
                same_id = (
                    not call_id or request.id in (None, call_id) or str(call_id).startswith(_ADK_CALL_ID)
                )
                is_alone = len(unmatched) == 1
                if same_id and (request.name == span.tool_name or self._hands_off(request, span, is_alone)):
                    unmatched.remove(asked)
                    return asked
        return None

    def _hands_off(self, request: Request, span: Span, is_alone: bool) -> bool:
        """A handoff's tool may have a name of its own. Its result then ties it to the span, if it is shown."""
        if not span.handoff_to:
            return False
        result = self._results().get(request.id)
        return is_alone if result is None else bool(content_value(result) == {"assistant": span.handoff_to})

    def _tool(self, span: Span) -> CallDraft:
        call_id = span.first("gen_ai.tool.call.id", "tool.id")
        # The input and output of a handoff's span are the two agents' names.
        arguments = None if span.handoff_to else span.tool_arguments
        result = None if span.handoff_to else span.tool_result
        asked = self._take_request(span, call_id)
        if asked:
            call_id = call_id or asked.request.id
            # LangChain records a lone argument without its name.
            if asked.request.arguments is not None and not isinstance(json_or_text(arguments), dict):
                arguments = asked.request.arguments
        if result is None:
            result = self._results().get(call_id)
        call = self._builder.call(
            call_id or span.id,
            span.tool_name,
            arguments,
            observed=arguments is not None,
            requested_by=asked.reply if asked else None,
        )
        call.agent = span.agent or call.agent
        call.start = span.start / 1e9
        call.end = span.end / 1e9
        call.handoff = bool(span.handoff_to)
        # A handoff returns no data, so nothing is hidden when it has no result.
        observed = result is not None or call.handoff
        self._builder.answer(
            call, span.error if result is None else result, bool(span.error), observed=observed
        )
        note_confirmation(call)
        if call.name == TRANSFER and not span.error and (agent := self._agent_after(span, call)):
            call.name = handoff_name(agent)
            call.handoff = True
            call.result_observed = True
        return call

    def _agent_after(self, span: Span, transfer: CallDraft) -> str | None:
        """Who took over after ADK's transfer. Without content, only the next model span shows that."""
        following = next((chat.agent for chat in self._chats if chat.start >= span.end), None)
        if following and following != span.agent:
            return following
        is_adk_s_own = span.first("gen_ai.tool.type") == "TransferToAgentTool"
        if is_adk_s_own and isinstance(transfer.arguments, dict):
            return optional_text(transfer.arguments.get("agent_name"))
        return None

    def _agent_answer(self) -> str | None:
        """The answer in the span of the outermost agent that has one."""
        agents = reversed(self._last.enclosing_agents)
        return next(filter(None, (agent.agent_answer for agent in agents if not agent.error)), None)

    def _take_final_answer(self) -> str | None:
        """The answer of a turn that ends on a final-answer tool. Without a span, that tool is no call."""
        last = self._last
        if last.kind == "tool" and _ANSWER_TOOL.fullmatch(str(last.tool_name)) and not last.error:
            result = last.tool_result
            return self._agent_answer() or (None if result is None else as_text(result))
        unmatched = self._unmatched.get(None, [])
        final = next((asked for asked in unmatched if _ANSWER_TOOL.fullmatch(asked.request.name)), None)
        # The agent's span shows that the framework accepted what the model gave.
        if final and (answer := self._agent_answer()):
            unmatched.remove(final)
            return answer
        return None

    def _end(self, final_answer: str | None) -> None:
        turn = self._builder.turn
        last = self._last
        if last.kind == "chat" and last.error:
            turn.end("provider_error", error=last.error)
        elif final_answer is not None:
            turn.end("finished", final_answer)
        elif not self._chats:
            failure = next((agent.error for agent in last.enclosing_agents[-1:]), None)
            turn.end("provider_error" if failure else "finished", self._agent_answer(), failure)
        elif last.kind == "tool" or _waits_for_tool(last):
            turn.end("unfinished", error="the spans end before the model answered")
        else:
            reason = next((reason for reason in last.finish_reasons if reason in STOP_REASONS), "")
            ending = STOP_REASONS.get(reason, "finished")
            answer = _said(last) if last.outputs else self._agent_answer()
            turn.end(ending, answer, reason if ending == "provider_error" else None)


def _said(chat: Span) -> str | None:
    return next((message.text for message in chat.outputs if message.text is not None), None)


def _waits_for_tool(chat: Span) -> bool:
    if not chat.outputs:
        return not _ASKS_FOR_TOOL.isdisjoint(chat.finish_reasons)
    return any(not request.hosted for request in chat.requests)
