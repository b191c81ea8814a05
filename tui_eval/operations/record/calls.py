"""Which calls to expect in a turn: those that every try made."""

from collections.abc import Sequence

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import ToolExecution
from tui_eval.model.values import same_value
from tui_eval.operations.record.arguments import expected_arguments
from tui_eval.operations.record.tries import TurnTries
from tui_eval.operations.record.values import is_id, numbers_and_ids, values_from_results
from tui_eval.operations.record.yaml_text import OneLine

Calls = list[ToolExecution]


def expected_tools(tries: TurnTries, *, with_writes: bool = False) -> Json:
    """The value of `tools`, or None if the format hides calls or there was only a handoff.

    Further calls are allowed, because a few tries do not show every harmless one. A write is caught anyway.
    """
    if not all(turn.calls_observed for turn in tries.turns):
        return None
    made = [
        [
            call
            for call in turn.tool_executions
            if call.status != "error" and (with_writes or tries.may_be_expected(call))
        ]
        for turn in tries.turns
    ]
    if not any(made):
        return None if tries.undeclared_handoffs else []
    shared = _shared_calls(made)
    needed = [calls for index, calls in enumerate(shared) if _is_needed(calls, shared[:index], tries)]
    if not needed:
        return _alternatives(made, tries)
    listed = [_expected_call(calls, tries) for calls in needed]
    if len(needed) > 1 and _keep_their_order(needed, made):
        return {"mode": "subsequence", "calls": listed}
    return {"calls": listed}


def expected_once_approved(tries: TurnTries) -> Json:
    """The value of `tools` for a turn that approves the calls that every try paused before."""
    shared = _shared_calls([turn.pending for turn in tries.turns])
    return {"calls": [_expected_call(calls, tries) for calls in shared]}


def _shared_calls(made: Sequence[Calls]) -> list[Calls]:
    """Each call that every try made, as each try made it."""
    shortest = min(made, key=len)
    partners = [_partners(shortest, calls) for calls in made]
    return [
        [each[index] for each in partners]
        for index in range(len(shortest))
        if all(index in each for each in partners)
    ]


def _partners(wanted: Calls, offered: Calls) -> dict[int, ToolExecution]:
    """Pairs the calls of each tool, the most alike first. The keys are indexes of `wanted`."""
    pairs = sorted(
        (-_likeness(call, other), index, other_index)
        for index, call in enumerate(wanted)
        for other_index, other in enumerate(offered)
        if call.name == other.name
    )
    partners: dict[int, ToolExecution] = {}
    taken = set()
    for _, index, other_index in pairs:
        if index not in partners and other_index not in taken:
            partners[index] = offered[other_index]
            taken.add(other_index)
    return partners


def _likeness(call: ToolExecution, other: ToolExecution) -> int:
    theirs = _arguments(other)
    return sum(key in theirs and same_value(value, theirs[key]) for key, value in _arguments(call).items())


def _arguments(call: ToolExecution) -> dict[str, Json]:
    return call.arguments if isinstance(call.arguments, dict) else {}


def _is_needed(calls: Calls, before: Sequence[Calls], tries: TurnTries) -> bool:
    """A second call of a tool may be a whim, unless it is for something that was asked or answered."""
    call = calls[0]
    same_tool = [each[0] for each in before if each[0].name == call.name]
    if not same_tool or tries.is_unconfirmed_write(call):
        return True
    for key, value in _arguments(call).items():
        text = as_text(value)
        is_new = not any(same_value(value, _arguments(other).get(key)) for other in same_tool)
        if is_new and (is_id(text, key) or any(map(tries.user_said, [text, *numbers_and_ids(text)]))):
            return True
    answer = tries.turns[0].answer or ""
    known = {value.text for value in values_from_results(answer, same_tool)}
    return any(value.text not in known for value in values_from_results(answer, [call]))


def _keep_their_order(needed: Sequence[Calls], made: Sequence[Calls]) -> bool:
    for number, calls in enumerate(made):
        positions = {id(call): position for position, call in enumerate(calls)}
        order = [positions[id(each[number])] for each in needed]
        if order != sorted(order):
            return False
    return True


def _alternatives(made: Sequence[Calls], tries: TurnTries) -> Json:
    """For tries that have no call in common."""
    if all(made):
        paths = dict.fromkeys(tuple(dict.fromkeys(call.name for call in calls)) for calls in made)
        return {"any_of": [list(path) for path in paths]}
    tried = (each.call.name for turn in tries.turns for each in turn.every_call() if each.role == "not_run")
    called = (call.name for calls in made for call in calls)
    return {"allowed": list(dict.fromkeys([*called, *tried, *tries.undeclared_handoffs]))}


def _expected_call(calls: Calls, tries: TurnTries) -> Json:
    arguments = expected_arguments(calls, tries)
    return OneLine(name=calls[0].name, arguments=arguments) if arguments else calls[0].name
