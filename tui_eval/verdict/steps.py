"""The step of a trace that a check's result is about."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tui_eval.model.exchanges import exchanges
from tui_eval.model.placement import Step
from tui_eval.model.result import CheckResult
from tui_eval.model.trace import CallRole, ModelReply, ToolExecution, Trace, bare_name, names_tool

_NO_OTHER_CALLS = ("tools.exact", "tools.set", "tools.none")
_WRONG_FROM_FIRST_CALL = ("forbidden_tool", "unexpected_write", "possible_write", "tool_sequence")


class Located(NamedTuple):
    """A call with its place in the trace."""

    call: ToolExecution
    role: CallRole
    step: Step
    exchange_end: int
    """The last turn of its exchange."""

    def is_covered_by(self, check: CheckResult) -> bool:
        return check.turn is None or self.step.turn <= check.turn <= self.exchange_end


def located_calls(trace: Trace) -> Iterator[Located]:
    for exchange in exchanges(trace.turns):
        for position in exchange:
            for index, (call, role) in enumerate(trace.turns[position].every_call()):
                step = Step(turn=position + 1, call=index, number=call.number)
                yield Located(call, role, step, exchange.stop)


def answer_step(trace: Trace, turn: int | None) -> Step | None:
    """The answer of a turn, or else of the last one."""
    if not trace.turns:
        return None
    turn = min(turn or len(trace.turns), len(trace.turns))
    replies = [step for step in trace.turns[turn - 1].steps if isinstance(step, ModelReply)]
    return Step(turn=turn, number=next((reply.number for reply in replies if reply.gave_answer), None))


def comes_before(one: Step, other: Step) -> bool:
    if one.turn != other.turn:
        return one.turn < other.turn
    if one.call is None or other.call is None:
        return one.call is not None
    if one.number is not None and other.number is not None:
        return one.number < other.number
    return one.call < other.call


def call_of(check: CheckResult, calls: Sequence[Located]) -> Located | None:
    """The call that a check objects to. There is none if it is about an answer, or about a call not made."""
    if check.step is not None:
        return next((each for each in calls if each.call.number == check.step), None)
    calls = [each for each in calls if each.is_covered_by(check)]
    if check.tool is None:
        return _first_needless(check, [each for each in calls if each.role == "counted"])
    named = [each for each in calls if names_tool(check.tool, each.call.name)]
    if check.cause == "tool_error":
        named = [each for each in named if each.call.status == "error"]
    if quoted := [each for each in named if each.call.arguments == check.actual]:
        return quoted[0]
    if not named:
        return None
    return named[0] if check.cause in _WRONG_FROM_FIRST_CALL else named[-1]


def step_of(check: CheckResult, calls: Sequence[Located], trace: Trace) -> Step | None:
    if objected := call_of(check, calls):
        return objected.step
    for number, turn in enumerate(trace.turns, 1):
        if check.turn is None and any(excerpt in (turn.answer or "") for excerpt in check.excerpts):
            return answer_step(trace, number)
    return answer_step(trace, check.turn)


def _first_needless(check: CheckResult, calls: Sequence[Located]) -> Located | None:
    """The first call that a list of all the legal calls has no room for."""
    if check.name not in _NO_OTHER_CALLS or not isinstance(check.expected, list):
        return None
    room: Counter[str] = Counter()
    for path in check.expected:
        if isinstance(path, list):
            room |= Counter(map(bare_name, path))
        elif isinstance(path, str):
            room[bare_name(path)] += 1
    for each in calls:
        name = bare_name(each.call.name)
        if each.call.name not in check.actual or each.call.status == "error":
            continue
        if not room[name]:
            return each
        if check.name == "tools.exact":
            room[name] -= 1
    return None
