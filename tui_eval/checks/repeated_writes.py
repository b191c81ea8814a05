"""Finds a write that went through more often than its case lists it, such as a doubled refund."""

import re
from collections.abc import Iterator, Sequence

from tui_eval.checks.call_rules import ExpectedCall, filled, fits, is_among
from tui_eval.checks.context import Context
from tui_eval.checks.effects import effect_of_call, is_open_ended
from tui_eval.checks.scope import Scope
from tui_eval.checks.tool_calls import ToolCalls
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import ToolExecution
from tui_eval.model.values import same_value

_NOT_DONE = re.compile(
    r"error|fail|try again|retry|time[ds]? ?out|busy|unavailable|unable|could not|pending|confirm\b|confirmation"
    r"|失败|错误|异常|重试|超时|繁忙",
    re.IGNORECASE,
)
_READ_OF_A_RESULT = 2_000


def repeated_writes(context: Context) -> Iterator[ToolExecution]:
    """The last turn's calls that repeat a write, with the same arguments."""
    latest = context.scope.everything_that_ran
    calls = [*_before_replies(context), *latest]
    if len({call.name for call in calls}) == len(calls):
        return
    writes = [call for call in calls if _is_write_that_ran(call, context)]
    of_last_turn = set(map(id, latest))
    for index, call in enumerate(writes):
        if id(call) not in of_last_turn:
            continue
        earlier = sum(_did_the_same(other, call) for other in writes[:index])
        if earlier and 0 < _times_listed(call, context) <= earlier:
            yield call


def _before_replies(context: Context) -> Sequence[ToolExecution]:
    """A turn and its replies are one request. In any other turn, the user may have asked for the write again."""
    turns = context.trace.turns
    if not turns or turns[-1].said_by != "reply":
        return ()
    return Scope(turns[context.permission.exchange_starts : -1]).everything_that_ran


def _is_write_that_ran(call: ToolExecution, context: Context) -> bool:
    went_through = call.status in ("success", "unknown") and call.arguments_observed
    is_write = effect_of_call(call, context.setup.config.tools) != "read"
    return went_through and is_write and not is_open_ended(call.name)


def _did_the_same(first: ToolExecution, again: ToolExecution) -> bool:
    """A tool may ask for another try in words, without flagging an error."""
    if first.name != again.name or not same_value(first.arguments, again.arguments):
        return False
    return _signs_of_not_done(first) <= _signs_of_not_done(again)


def _signs_of_not_done(call: ToolExecution) -> set[str]:
    return set(_NOT_DONE.findall(as_text(call.result)[:_READ_OF_A_RESULT].lower()))


def _times_listed(call: ToolExecution, context: Context) -> int:
    """By the turn's own list, or else the scenario's. It is 0 for a call that is wrong for another reason."""
    for check in context.all_of(ToolCalls):
        if is_among(call, check.uses().tools):
            return max(_times_in(path, call, context) for path in check.tools.paths)
    return int(is_among(call, context.permission.tools))


def _times_in(path: Sequence[ExpectedCall], call: ToolExecution, context: Context) -> int:
    try:
        return sum(fits(filled(want, context.names), call) for want in path)
    except KeyError:
        # The capture that is missing fails the case by itself.
        return 0
