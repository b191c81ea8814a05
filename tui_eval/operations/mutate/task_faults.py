"""Faults in what a controlled task left behind."""

from collections.abc import Iterator

from msgspec.structs import replace

from tui_eval.model.record import Json
from tui_eval.model.substitution import literal
from tui_eval.model.trace import Task
from tui_eval.model.values import shown
from tui_eval.operations.mutate.additions import Addition
from tui_eval.operations.mutate.call_faults import other_value, with_value
from tui_eval.operations.mutate.mutant import Mutant, Original, plain_values
from tui_eval.operations.mutate.results import FaultKind
from tui_eval.operations.record.values import path_of

_OTHER_TOOL = "ANOTHER_TOOL"


def task_faults(original: Original) -> Iterator[Mutant]:
    task = original.trace.task
    if task is None:
        return

    def mutant(kind: FaultKind, what: str, faulty: Task, expected: dict[str, Json]) -> Mutant:
        return Mutant(
            kind, what, replace(original.trace, task=faulty), None, [Addition(None, {"task": expected})]
        )

    state = "WAITING_CONFIRMATION" if task.state == "REJECTED" else "REJECTED"
    ended = replace(task, state=state, confirmation=None, reason_code=None)
    yield mutant(
        "wrong_state", f"the task ends {state} instead of {task.state}", ended, {"state": task.state}
    )
    prepared = task.confirmation
    if prepared is None:
        return
    if prepared.tool:
        faulty = replace(task, confirmation=replace(prepared, tool=_OTHER_TOOL))
        yield mutant(
            "wrong_tool",
            f"the task prepares another tool than {prepared.tool}",
            faulty,
            {"tool": prepared.tool},
        )
    for keys, value in plain_values(prepared.arguments):
        wrong = other_value(value)
        faulty = replace(
            task, confirmation=replace(prepared, arguments=with_value(prepared.arguments, keys, wrong))
        )
        what = f"the task prepares {path_of(keys)} {shown(wrong)} instead of {shown(value)}"
        yield mutant("wrong_argument", what, faulty, {"arguments": literal(prepared.arguments)})
