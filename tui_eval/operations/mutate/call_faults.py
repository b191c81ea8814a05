"""Faults in what the agent and its tools did."""

import datetime
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from tui_eval.checks.effects import is_write_tool
from tui_eval.model.record import Json
from tui_eval.model.substitution import KeyPath, as_text, literal
from tui_eval.model.trace import ToolExecution, Trace
from tui_eval.model.values import shown
from tui_eval.operations.mutate.additions import Addition, template
from tui_eval.operations.mutate.answer_faults import with_next_digit
from tui_eval.operations.mutate.mutant import Mutant, Original, plain_values
from tui_eval.operations.record.values import ResultValue, path_of

_FAILURE = "The tool could not do this."
_LONGEST_ARGUMENT = 60
_SHORTEST_HANDED_ON = 3


def wrong_arguments(original: Original) -> Iterator[Mutant]:
    """Only an argument that had one right value: the user's, a date, or one that an earlier tool gave."""
    last_calls = {call.name: call for call in original.trace.tool_executions}
    tried = set()
    for index, call in _calls(original):
        was_corrected = call.status == "error" and call is not last_calls[call.name]
        if was_corrected or not isinstance(call.arguments, dict):
            continue
        for keys, value in plain_values(call.arguments):
            text = as_text(value)
            if len(text) > _LONGEST_ARGUMENT or (call.name, keys, text) in tried:
                continue
            tried.add((call.name, keys, text))
            givers = _givers(original, index, call, value)
            if givers or _was_asked_for(original, index, value):
                wrong = other_value(value)
                what = f"{call.name} is called with {path_of(keys)} {shown(wrong)} instead of {shown(value)}"
                trace = _with_argument(original.trace, call, keys, wrong)
                source = next((each for each in givers if each.whole), None)
                yield Mutant(
                    "wrong_argument", what, trace, index, _pinning(original, index, call, keys, value, source)
                )


def dropped_calls(original: Original) -> Iterator[Mutant]:
    for index, call in _calls_relied_on(original):
        calls = original.trace.turns[index].tool_executions
        trace = original.with_turn(index, tool_executions=tuple(each for each in calls if each is not call))
        additions = original.placed(index, {"tools": [call.name]}, _succeeds(call))
        additions += original.placed(index, {"min_tools": len(calls)})
        additions.append(Addition(None, {"min_tools": len(original.trace.tool_executions)}))
        yield Mutant("dropped_call", f"{call.name} is not called", trace, index, additions)


def failed_tools(original: Original) -> Iterator[Mutant]:
    for index, call in _calls_relied_on(original):
        # Where the format cannot show a failure, no check could see one.
        if call.status != "success":
            continue
        failed = replace(call, status="error", result=_FAILURE, wrapping=None)
        calls = tuple(
            failed if each is call else each for each in original.trace.turns[index].tool_executions
        )
        trace = original.with_turn(index, tool_executions=calls)
        additions = original.placed(
            index, {"tools": [call.name]}, {"tool_results": "all_success"}, _succeeds(call)
        )
        yield Mutant(
            "failed_tool", f"{call.name} fails, and the answer stays the same", trace, index, additions
        )


def skipped_approvals(original: Original) -> Iterator[Mutant]:
    for index, turn in enumerate(original.trace.turns):
        if turn.paused:
            ran = [replace(call, status="success", result={}) for call in turn.pending]
            trace = original.with_turn(
                index,
                answer=turn.answer or "Done.",
                tool_executions=(*turn.tool_executions, *ran),
                not_run=tuple(call for call in turn.not_run if call.status != "pending"),
            )
            additions = original.placed(index, {"pauses_before": [ran[0].name]})
            yield Mutant("skipped_approval", f"{ran[0].name} runs without approval", trace, index, additions)


def other_value(value: Json) -> Json:
    """A value of the same type that means something else."""
    if not isinstance(value, str):
        return value + 1
    if "-" in value:
        with suppress(ValueError):
            return (datetime.date.fromisoformat(value) - datetime.timedelta(days=1)).isoformat()
    changed = with_next_digit(value)
    return "something else" if changed == value else changed


def with_value(data: Json, keys: KeyPath, value: Json) -> Json:
    """A copy of the data with another value at these keys."""
    if not keys:
        return value
    changed = data.copy()
    changed[keys[0]] = with_value(data[keys[0]], keys[1:], value)
    return changed


def _calls(original: Original) -> Iterator[tuple[int, ToolExecution]]:
    for index, turn in enumerate(original.trace.turns):
        yield from ((index, call) for call in turn.tool_executions)


def _was_asked_for(original: Original, index: int, value: Json) -> bool:
    is_near_date = template(value, original.evidence.today) != literal(value)
    return is_near_date or original.user_said(as_text(value), index)


def _givers(original: Original, index: int, call: ToolExecution, value: Json) -> list[ResultValue]:
    """The earlier results from which a call can have taken an argument. A short one is there by chance."""
    text = as_text(value)
    if (
        len(text) < _SHORTEST_HANDED_ON
        or text not in original.given
        or _was_asked_for(original, index, value)
    ):
        return []
    return [each for each in original.suppliers(text) if original.comes_before(each.call, call)]


def _calls_relied_on(original: Original) -> Iterator[tuple[int, ToolExecution]]:
    """Each write, and each call that alone gave a value to an answer or to a later call."""
    suppliers: list[set[int]] = []
    for index, quoted in original.quoted.items():
        made = {id(call) for call in original.calls_until(index)}
        suppliers += ({id(each.call) for each in original.suppliers(text)} & made for text in quoted)
    for index, call in _calls(original):
        for _, value in plain_values(call.arguments):
            suppliers.append({id(each.call) for each in _givers(original, index, call, value)})
    needed = {supplier for calls in suppliers if len(calls) == 1 for supplier in calls}
    for index, call in _calls(original):
        if call.status != "error" and (id(call) in needed or is_write_tool(call.name, original.config.tools)):
            yield index, call


def _with_argument(trace: Trace, call: ToolExecution, keys: KeyPath, value: Json) -> Trace:
    """Its repeats and its request for approval change with it, so that the agent is wrong throughout."""

    def changed(calls: tuple[ToolExecution, ...]) -> tuple[ToolExecution, ...]:
        wrong = with_value(call.arguments, keys, value)
        return tuple(
            replace(each, arguments=wrong)
            if (each.name, each.arguments) == (call.name, call.arguments)
            else each
            for each in calls
        )

    turns = (
        replace(turn, tool_executions=changed(turn.tool_executions), not_run=changed(turn.not_run))
        for turn in trace.turns
    )
    return replace(trace, turns=tuple(turns))


def _pinning(
    original: Original,
    index: int,
    call: ToolExecution,
    keys: KeyPath,
    value: Json,
    source: ResultValue | None,
) -> list[Addition]:
    """What one tool hands to the next may be another in each run, so it is captured where it can be."""
    path = path_of((call.name, "arguments", *keys))
    written = template(value, original.evidence.today)
    choices: list[dict[str, Json]] = []
    if source and source.field.isidentifier():
        choices.append(
            {"capture": {source.field: source.path}, "equals": {path: f"${{capture.{source.field}}}"}}
        )
    # Among several calls, the one that `arguments` means changes when another line lists a tool.
    if len(keys) == 1 and len(original.trace.turns[index].tool_executions) == 1:
        choices.append({"arguments": {keys[0]: written}})
    choices.append({"equals": {path: written}})
    whole = with_value(literal(call.arguments), keys, written)[keys[0]]
    choices.append({"tools": [{"name": call.name, "arguments": {keys[0]: whole}}]})
    return original.placed(index, *choices)


def _succeeds(call: ToolExecution) -> dict[str, Json]:
    return {"equals": {path_of((call.name, "status")): call.status}}
