"""Tries everything that a workspace connects to, and says what each answered."""

import json
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from dataclasses import dataclass

from msgspec.structs import replace

from tui_eval import targets
from tui_eval.engine.attempt import idempotency_key
from tui_eval.engine.dialogue import fault_of
from tui_eval.engine.services import open_database, open_simulator
from tui_eval.model.errors import FaultError, UsageError
from tui_eval.model.record import Json
from tui_eval.model.substitution import literal, substitute
from tui_eval.model.text import counted, duration
from tui_eval.model.trace import Trace
from tui_eval.model.values import shown
from tui_eval.operations.probe_judges import try_judges
from tui_eval.operations.recognition import GREETING, recognise
from tui_eval.operations.reply_formats import transcript_in
from tui_eval.scenario.model import Scenario
from tui_eval.suite.scenarios import LoadedCase
from tui_eval.suite.workspace import Workspace
from tui_eval.targets.base import CaseContext, Connection, Conversation, Target, TaskTarget
from tui_eval.targets.http import HttpConversation, HttpTarget
from tui_eval.targets.parameters import TargetParameters
from tui_eval.traces.answers import settled

_SIGNS_OF_ANOTHER_PROTOCOL = ("http_error", "bad_reply")
_BRIEF = {"goal": "Find out when the shop opens."}


@dataclass(frozen=True)
class Probe:
    """The result of trying one target, database or judge."""

    subject: str
    ok: bool
    lines: list[str]


async def probe(workspace: Workspace, cases: list[LoadedCase]) -> AsyncIterator[Probe]:
    probes = [(f"target {name}", _probe_target(workspace, name, cases)) for name in workspace.config.targets]
    probes += [(f"database {name}", _probe_database(workspace, name)) for name in workspace.config.databases]
    if workspace.config.simulator is not None:
        probes.append(("simulator", _probe_simulator(workspace)))
    for subject, lines in probes:
        found: list[str] = []
        try:
            async for line in lines:
                found.append(workspace.masker.message(line))
            yield Probe(subject, True, found)
        except (FaultError, UsageError) as error:
            yield Probe(subject, False, [*found, workspace.masker.message(str(error), 1000)])
    if workspace.config.judges:
        async for each in _probe_judges(workspace):
            yield each


async def _probe_target(workspace: Workspace, name: str, cases: list[LoadedCase]) -> AsyncIterator[str]:
    """Sends a greeting of its own, never a scenario's text, which might write."""
    async with aclosing(targets.connect(workspace.target(name), workspace.root, workspace.masker)) as target:
        if target.options.version:
            yield f"version: {await target.version()}"
        # A target that serves several roles is tried in that of the first case that gives one.
        parameters = _parameters_for(workspace, name, cases)
        greeting = {"id": "check", "target_parameters": parameters}
        conversation = Scenario.model_validate(greeting | {"input": {"turns": [{"user": GREETING}]}})
        in_role = target.for_case(CaseContext(conversation, {}, target.options.timeout, ""))
        if login := await in_role.login():
            yield f"logged in: tenant {login.tenant_id}, user {login.user_id}"
        if catalog := await target.catalog():
            for tool, entry in catalog.tools.items():
                yield f"tool: {tool} ({entry.effect or 'no hint, so a direct call counts as a write'})"
            yield f"catalog: {counted(len(catalog.tools), 'tool')}, hash {catalog.hash}"
            return
        if target.options.runs == "conversation":
            scenario = conversation
        elif target.options.runs == "task":
            scenario = Scenario.model_validate({"id": "check", "input": {"task": {"objective": GREETING}}})
        elif sample := next((case for case in cases if case.scenario.kind == target.options.runs), None):
            scenario = sample.scenario
        else:
            yield "no case uses it"
            return
        try:
            async for line in _probe_turn(workspace, in_role, scenario):
                yield line
        except FaultError as fault:
            if isinstance(in_role, HttpTarget) and fault.cause in _SIGNS_OF_ANOTHER_PROTOCOL:
                for line in await _fitting_settings(in_role):
                    yield line
            raise


async def _fitting_settings(target: HttpTarget) -> list[str]:
    """The settings that its address calls for, if the target has others."""
    options = target.options
    recognised = await recognise(target, own_body_first=options.type == "http")
    if recognised is None:
        return []
    fitting = recognised.settings
    has_same_type = fitting["type"] == options.type
    if has_same_type and options.type != "http":
        return []
    present = options.model_dump(include={"body": True, "transcript": {"format", "path"}})
    if has_same_type and all(fitting[key] == value for key, value in present.items()):
        return []
    advice = "use these keys in place of its own type, url, body, answer, stream and transcript"
    return [f"recognised: {recognised.protocol}; {advice}:", *recognised.lines()]


def _parameters_for(workspace: Workspace, target: str, cases: list[LoadedCase]) -> Json:
    needed = TargetParameters.used_in(workspace.config.targets[target]).names
    if not needed:
        return {}
    given = next((case for case in cases if needed <= case.scenario.target_parameters.keys()), None)
    if given is None:
        raise UsageError(
            f"No case gives {', '.join(sorted(needed))}.", "Add one, with these under parameters."
        )
    names = {f"env.{name}": workspace.variable(name) or "" for name in given.variables}
    return literal(substitute(given.scenario.target_parameters, {**names, "today": workspace.today()}))


async def _probe_turn(workspace: Workspace, target: Connection, scenario: Scenario) -> AsyncIterator[str]:
    key = idempotency_key(secrets.token_hex(8), scenario.id, None, 1)
    case = CaseContext(scenario, {}, target.options.timeout, key)
    conversation = None
    if isinstance(target, TaskTarget):
        trace = await target.submit(case)
    else:
        assert isinstance(target, Target)
        conversation = await target.begin(case)
        trace = await conversation.advance(GREETING)
        trace = replace(
            trace, turns=tuple(settled(turn, target.options.answer_tools) for turn in trace.turns)
        )
    trace = workspace.masker.learning(workspace.sensitive_keys, trace).mask(trace)
    recording = scenario.input.recording
    yield f"read: {recording}" if recording else f"sent: {GREETING}"
    for line in _describe(trace, _how_to_see_calls(target, conversation)):
        yield line


def _how_to_see_calls(target: Connection, conversation: Conversation | None) -> str:
    if target.options.type == "a2a":
        return "A2A has no calls, so add a `transcript` of the agent's spans"
    if isinstance(conversation, HttpConversation) and (found := transcript_in(conversation.last_reply)):
        return f"add `transcript: {json.dumps(found)}`"
    return "add `transcript`"


def _describe(trace: Trace, how_to_see_calls: str) -> Iterator[str]:
    turn = trace.turns[-1]
    if trace.task:
        yield f"task {trace.task.id}: {trace.task.state}, {counted(len(trace.task.audit), 'audit event')}"
        return
    if turn.span_count:
        yield f"trace {turn.trace_id}: {counted(turn.span_count, 'span')} arrived"
    if turn.gap:
        raise fault_of(turn, len(trace.turns))
    if not turn.finished:
        raise FaultError("turn_unfinished", f"the turn did not finish ({turn.error or turn.ending})")
    yield f"answer: {shown(turn.answer, 200)}" + (f" in {duration(turn.seconds)}" if turn.seconds else "")
    for call in trace.tool_executions:
        status = f" ({call.status})" if call.status in ("error", "incomplete") else ""
        yield f"call: {call.name} {shown(call.arguments)} -> {shown(call.result)}{status}"
    if not trace.tool_executions:
        unseen = f"calls: not shown, so tool checks will be ERROR; {how_to_see_calls}"
        yield "calls: none" if turn.calls_observed else unseen
    if context := trace.caller_context:
        yield f"caller: tenant {context.tenant_id}, user {context.user_id}"
    if usage := trace.usage:
        yield f"usage: {counted(usage.total_tokens, 'token')}"


async def _probe_database(workspace: Workspace, name: str) -> AsyncIterator[str]:
    database = open_database(workspace, name)
    try:
        with database.session(None, tenant_free=True) as db:
            db.rows("SELECT 1")
    except Exception as error:  # Each driver has errors of its own.
        raise FaultError("golden_failed", str(getattr(error, "orig", None) or error)) from None
    finally:
        database.close()
    yield "connected, read-only"


async def _probe_simulator(workspace: Workspace) -> AsyncIterator[str]:
    async with aclosing(open_simulator(workspace)) as simulator:
        message = await simulator.next_message(_BRIEF, [], lambda usage: None)
        yield f"{simulator.title} opened a sample conversation with {shown(workspace.masker.mask(message), 200)}"


async def _probe_judges(workspace: Workspace) -> AsyncIterator[Probe]:
    try:
        async for title, ok, lines in try_judges(workspace):
            yield Probe(f"judge {title}", ok, lines)
    except UsageError as error:
        yield Probe("judges", False, str(error).splitlines())
