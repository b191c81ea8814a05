"""Holds a conversation with the agent several times, and drafts its scenario."""

import dataclasses
import secrets
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field

from msgspec.structs import replace

from tui_eval.checks.effects import has_write_call
from tui_eval.engine.attempt import idempotency_key
from tui_eval.engine.services import Dependencies, Services
from tui_eval.model.errors import FaultError, UsageError
from tui_eval.model.fields import FieldClasses
from tui_eval.model.substitution import literal
from tui_eval.model.trace import Trace
from tui_eval.operations.record.draft import Draft, NotRecordableError, draft, flaw_in
from tui_eval.operations.record.tries import Surroundings
from tui_eval.operations.record.yaml_text import OneLine
from tui_eval.scenario.model import Scenario
from tui_eval.suite.workspace import Workspace
from tui_eval.targets.base import CaseContext, Target
from tui_eval.targets.parameters import TargetParameters
from tui_eval.traces.answers import settled
from tui_eval.traces.result_shapes import with_results_read


@dataclass(frozen=True)
class Refusal:
    """A conversation that gave no scenario."""

    number: int
    """Its place among those that were asked for, from 1."""
    reason: str


@dataclass
class _Tries:
    """What came of holding one conversation several times."""

    traces: list[Trace] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


async def record(
    workspace: Workspace, conversations: Sequence[Sequence[str]], times: int, target_name: str | None = None
) -> AsyncIterator[Draft | Refusal]:
    """Each conversation is the user's messages. They are held one at a time, because any of them may write."""
    name = conversation_target(workspace, target_name)
    needs = Dependencies(kinds={"conversation"})
    async with aclosing(Services(workspace, {"conversation": name}, needs)) as services:
        for number, messages in enumerate(conversations, 1):
            try:
                yield await _record_one(services, messages, times)
            except (NotRecordableError, FaultError) as error:
                masker = workspace.masker.learning(workspace.sensitive_keys, str(error))
                yield Refusal(number, masker.message(str(error)))


def conversation_target(workspace: Workspace, name: str | None, parameters: Collection[str] = ()) -> str:
    """The named target, or the first that converses. It may use only these `parameters`."""
    able = [each for each in workspace.config.targets if workspace.target_kind(each) == "conversation"]
    if not able:
        raise UsageError("No target can be asked a question.", "Add your agent under `targets`.")
    name = name or able[0]
    if name not in able:
        raise UsageError(
            f"{name} is not a target that can be asked a question.", f"Choose {', '.join(able)}."
        )
    if needed := TargetParameters.used_in(workspace.config.targets[name]).names.difference(parameters):
        what = f"The target {name} uses ${{params.{min(needed)}}}, which only a scenario can give."
        raise UsageError(what, "Add a target for one role, and name it with --target.")
    return name


async def _record_one(services: Services, messages: Sequence[str], times: int) -> Draft:
    workspace = services.workspace
    target = services.targets["conversation"]
    assert isinstance(target, Target)
    config, _ = await services.config_for("conversation")
    around = Surroundings(
        config.for_target(target.options.type), workspace.masker, target.options.sandbox, workspace.today()
    )
    tries = await _try_repeatedly(target, messages, times, around)
    masker = workspace.masker.learning(workspace.sensitive_keys, [tries.traces, tries.faults])
    faults = list(dict.fromkeys(map(masker.message, tries.faults)))
    if not tries.traces:
        raise NotRecordableError(faults[0])
    made = _draft_with_reply(tries.traces, around)
    count = len(tries.traces)
    made.notes.append(
        f"Recorded from {count} {'try' if count == 1 else 'tries'}. Check that the agent was right."
    )
    made.warnings += (f"A try was left out: {fault}" for fault in faults)
    if len(made.turns) < len(messages):
        made.warnings.append("The messages after the pause were not sent. Add them after a decision.")
    return made


def _draft_with_reply(traces: Sequence[Trace], around: Surroundings) -> Draft:
    """If only some tries asked something back, the others say what to expect, and a reply is offered."""
    answered = [trace for trace in traces if not _only_asks_back(trace)]
    if len(answered) in (0, len(traces)) or not all(_can_be_asked_again(each, around) for each in answered):
        return draft(traces, around)
    made = draft(answered, around)
    move = made.turns[0].move
    # Saying the same again consents to nothing, as "Yes" might.
    move["replies"] = [OneLine(when="?", say=move["user"])]
    made.warnings.append(
        "Some tries asked something back, so `replies` repeats the question. Put a better reply there."
    )
    return made


def _only_asks_back(trace: Trace) -> bool:
    if len(trace.turns) != 1:
        return False
    (turn,) = trace.turns
    return turn.calls_observed and not any(turn.every_call()) and "?" in (turn.answer or "")


def _can_be_asked_again(trace: Trace, around: Surroundings) -> bool:
    """Whether it answered one question from reads alone, in words that would not set off the reply."""
    if len(trace.turns) != 1 or flaw_in(trace) or _may_have_written(trace, around):
        return False
    (turn,) = trace.turns
    return bool(turn.tool_executions) and not turn.paused and "?" not in (turn.answer or "")


async def _try_repeatedly(
    target: Target, messages: Sequence[str], times: int, around: Surroundings
) -> _Tries:
    tries = _Tries()
    for _ in range(times):
        try:
            tries.traces.append(await _hold(target, messages, around))
            may_have_written = _may_have_written(tries.traces[-1], around)
        except FaultError as fault:
            tries.faults.append(fault.detail)
            may_have_written = True
        if may_have_written and not around.sandbox:
            break
    return tries


def _may_have_written(trace: Trace, around: Surroundings) -> bool:
    """A turn that broke off may have done more than its trace shows."""
    if not all(turn.finished and turn.complete for turn in trace.turns):
        return True
    return any(has_write_call(turn, around.config.tools) for turn in trace.turns)


async def _hold(target: Target, messages: Sequence[str], around: Surroundings) -> Trace:
    turns = [{"user": literal(message)} for message in messages]
    scenario = Scenario.model_validate({"id": "record", "input": {"turns": turns}})
    key = idempotency_key(secrets.token_hex(8), scenario.id, None, 1)
    case = CaseContext(scenario, {"today": around.today}, target.options.timeout, key)
    if not around.sandbox:
        # Nobody knows yet which message writes, so none is sent twice.
        case = dataclasses.replace(case, write_turns=range(len(messages)))
    in_role = target.for_case(case)
    await in_role.login()
    conversation = await in_role.begin(case)
    for message in messages:
        trace = await conversation.advance(message)
        last = settled(trace.turns[-1], target.options.answer_tools)
        if last.paused or not last.finished:
            break
    classes = FieldClasses(around.config, around.config.leakage_policies)
    read = (with_results_read(settled(turn, target.options.answer_tools), classes) for turn in trace.turns)
    return replace(trace, turns=tuple(read))
