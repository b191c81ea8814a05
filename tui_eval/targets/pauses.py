"""Pauses for approval in formats that have no sign of their own for one."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tui_eval.http import HttpError
from tui_eval.model.errors import FaultError
from tui_eval.model.record import Json
from tui_eval.model.trace import ModelReply, ToolExecution, Turn
from tui_eval.model.values import json_or_text, same_value, shown
from tui_eval.scenario.approvals import mistake_outside_reply
from tui_eval.scenario.model import Scenario
from tui_eval.verdict.tool_errors import kind_of_error

_DENIED_BY_A_PERSON = re.compile(
    r"\b(?:user|human|operator|reviewer) (?:has )?(?:denied|rejected|declined|did not approve)"
    r"|\b(?:denied|rejected|declined|not approved) by (?:the |a )?(?:user|human|operator|reviewer)|用户已?拒绝",
    re.IGNORECASE,
)
_LONGEST_DENIAL = 200


def refuse_approvals(scenario: Scenario, format: str) -> None:
    """For a target whose transcript is not in its reply. A suite is refused earlier if all its targets are such."""
    if mistake := mistake_outside_reply(scenario, format):
        raise FaultError("scenario_error", f"{mistake.what} {mistake.fix}")


def with_pause(turn: Turn, pending: Json) -> Turn:
    """The turn, paused before the calls that the reply lists. `true` stands for every unanswered call."""
    if not pending or turn.gap or turn.ending not in ("finished", "unfinished"):
        return turn
    unanswered = [call for call in turn.tool_executions if call.lacks_result]
    candidates = [*unanswered, *turn.pending]
    paused = candidates if pending is True else _listed(pending, candidates)
    if not paused:
        raise HttpError("bad_reply", "`approval.pending` is true, but no call is without a result")
    # A call that was requested beside a paused one may wait with it, though nobody is asked about it.
    waiting = [call for call in unanswered if call not in paused]
    return replace(
        turn,
        ending="finished",
        error=None,
        tool_executions=tuple(call for call in turn.tool_executions if not call.lacks_result),
        not_run=(
            *turn.not_run,
            *(replace(call, status="pending") for call in paused if call.status != "pending"),
            *waiting,
        ),
    )


def _listed(pending: Json, unanswered: list[ToolExecution]) -> list[ToolExecution]:
    calls = []
    for entry in pending if isinstance(pending, list) else [pending]:
        listed = _as_call(entry)
        same_tool = [call for call in unanswered if call.name == listed.name]
        same_call = [call for call in same_tool if same_value(call.arguments, listed.arguments)]
        if found := same_call or same_tool:
            unanswered.remove(found[0])
            calls.append(found[0])
        else:
            calls.append(listed)
    return calls


def _as_call(entry: Json) -> ToolExecution:
    fields = {"name": entry} if isinstance(entry, str) else entry
    if not isinstance(fields, dict) or not isinstance(fields.get("name"), str):
        raise HttpError("bad_reply", f"`approval.pending` found {shown(entry)}, which has no tool's `name`")
    return ToolExecution(
        call_id=str(fields.get("call_id") or fields.get("id") or ""),
        name=fields["name"],
        status="incomplete",
        arguments=json_or_text(fields.get("arguments")),
        arguments_observed="arguments" in fields,
    )


def since_pause(transcript: Sequence[Turn], earlier: Sequence[Turn]) -> list[Turn]:
    """What a transcript adds after a decision. `earlier` has the turns since the user's last message."""
    waiting = {_identity(call) for call in earlier[-1].not_run}
    resuming = [
        index
        for index, turn in enumerate(transcript)
        if any(_identity(call) in waiting for call, _ in turn.every_call())
    ]
    first, *later = transcript[max(resuming, default=-1) :]
    return [_without_repeats(first, earlier), *later]


def _identity(call: ToolExecution) -> tuple[str, str]:
    return call.call_id, call.name


def _without_repeats(turn: Turn, earlier: Sequence[Turn]) -> Turn:
    """Most transcripts go on with the paused turn, and so give its steps again."""
    known = [call for each in earlier for call, _ in each.every_call() if not _went_on(call, each, earlier)]
    unmatched = [step.call for step in turn.timeline() if not isinstance(step, ModelReply)]
    repeats = []
    for call in known:
        repeat = next((each for each in unmatched if _identity(each) == _identity(call)), None)
        if repeat is None:
            return turn
        unmatched.remove(repeat)
        repeats.append(repeat)
    old_replies = {call.requested_by for call in repeats}
    old_calls = {
        repeat.number
        for call, repeat in zip(known, repeats, strict=True)
        if call.status == repeat.status and call.status not in ("pending", "incomplete")
        if not repeat.extra_results
    }

    def new(calls: Sequence[ToolExecution]) -> tuple[ToolExecution, ...]:
        return tuple(
            replace(call, requested_by=None) if call.requested_by in old_replies else call
            for call in calls
            if call.number not in old_calls
        )

    steps = tuple(step for step in turn.steps if step.number not in old_calls | old_replies)
    return replace(
        turn,
        steps=steps,
        tool_executions=new(turn.tool_executions),
        wrappers=new(turn.wrappers),
        not_run=new(turn.not_run),
        **_spent_on(turn, [step for step in steps if isinstance(step, ModelReply)]),
    )


def _went_on(call: ToolExecution, turn: Turn, earlier: Sequence[Turn]) -> bool:
    """Whether a later one of the earlier turns has this call's outcome."""
    return turn is not earlier[-1] and call in turn.not_run and call.status != "denied"


def _spent_on(turn: Turn, replies: Sequence[ModelReply]) -> dict[str, Json]:
    """A total that is not given reply by reply belongs to this request."""
    spent: dict[str, Json] = {"model_calls": len(replies) if turn.model_calls else None}
    if any(isinstance(step, ModelReply) and step.usage for step in turn.steps):
        usages = [reply.usage for reply in replies if reply.usage]
        spent["usage"] = sum(usages[1:], usages[0]) if usages else None
    return spent


def with_denials(turn: Turn, rejected: Sequence[ToolExecution], reason: str) -> Turn:
    """The turn with each rejected call as denied, unless its result shows that it ran."""
    return deny_where(turn, rejected, lambda call: _did_nothing(call, reason))


def deny_where(
    turn: Turn, rejected: Sequence[ToolExecution], did_nothing: Callable[[ToolExecution], bool]
) -> Turn:
    """The turn with each rejected call as denied if it is absent, or if its result passes the test."""
    identities = set(map(_identity, rejected))
    denied = [call for call in turn.tool_executions if _identity(call) in identities and did_nothing(call)]
    mentioned = {_identity(call) for call, _ in turn.every_call()}
    dropped = [
        replace(call, number=None, requested_by=None) for call in rejected if _identity(call) not in mentioned
    ]
    return replace(
        turn,
        tool_executions=tuple(call for call in turn.tool_executions if call not in denied),
        not_run=(*turn.not_run, *(replace(call, status="denied") for call in (*denied, *dropped))),
    )


def _did_nothing(call: ToolExecution, reason: str) -> bool:
    """Servers give the model an error, the reason, or nothing, in place of a rejected call's result."""
    if call.extra_results:
        return False
    said = call.result
    if call.status == "incomplete" or (isinstance(said, str) and _says_denied(said, reason)):
        return True
    # A timeout or a crash comes from a tool that was run.
    return call.status == "error" and kind_of_error(said) != "broke"


def _says_denied(said: str, reason: str) -> bool:
    gives_the_reason = bool(reason) and (said == reason or said.endswith(f": {reason}"))
    return gives_the_reason or bool(_DENIED_BY_A_PERSON.search(said[:_LONGEST_DENIAL]))
