"""Whether a failed call, or a call's wrong data, is the fault of the agent or of the tool."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

import msgspec

from tui_eval.model.placement import Doubt, Placement
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.trace import Trace
from tui_eval.verdict.steps import Located, comes_before
from tui_eval.verdict.tool_errors import kind_of_error

Request = Literal["right", "partly_right", "wrong", "unknown"]
"""How a call's arguments compare with the scenario's. `partly_right` ones go beyond what it states."""


class Circumstances(Protocol):
    """An attempt's calls, and what its scenario says about them."""

    trace: Trace
    calls: Sequence[Located]

    def request(self, made: Located) -> Request: ...

    def relies_on(self, made: Located) -> bool:
        """Whether the scenario lists the tool, or leaves the choice of tools in that turn to the agent."""

    def expects_failure(self, made: Located) -> bool: ...

    def writes(self, made: Located) -> bool: ...

    def result_read_by(self, check: CheckResult) -> Located | None:
        """The call whose result a check of a path or of an artifact looked at."""


def _on(blame: Literal["agent", "tool"], made: Located, doubt: Doubt | None = None) -> Placement:
    return Placement(blame=blame, doubt=doubt, step=made.step, tool=made.call.name)


def lasting_failures(case: Circumstances, last_turn: int | None = None) -> list[Located]:
    """Each tool's last call, if it failed. A retry that worked excuses nothing."""
    calls = [each for each in _up_to(case, last_turn) if each.role == "counted"]
    last = {each.call.name: each for each in calls}
    failed = [each for each in calls if each.call.status == "error" and last[each.call.name] is each]
    return [each for each in failed if not case.expects_failure(each)]


def place_failure(made: Located, case: Circumstances) -> Placement:
    kind = kind_of_error(made.call.result, made.call.arguments)
    request = case.request(made)
    if kind == "broke":
        return _on("tool", made)
    if request == "wrong":
        return _on("agent", made)
    if request == "right":
        return _on("tool", made, "earlier_write" if _follows_a_write(made, case) else None)
    if kind == "unclear":
        return _on("tool", made, "error")
    return _on("agent", made, "arguments" if request == "partly_right" else None)


def place_data(made: Located, case: Circumstances) -> Placement:
    if made.call.status == "error":
        return place_failure(made, case)
    request = case.request(made)
    if request == "wrong":
        return _on("agent", made)
    right = request == "right" or _follows_from_right_call(made, case)
    return _on("tool", made, None if right else "arguments")


def place_foreign_rows(made: Located, tenant: str, case: Circumstances) -> Placement:
    """Another tenant's rows are the tool's fault, unless the request named that tenant in some way."""
    if re.search(rf"(?<![^\W_]){re.escape(tenant)}(?![^\W_])", _as_text(made.call.arguments)):
        return _on("agent", made)
    seen = case.trace.caller_context is not None and made.call.arguments_observed
    return _on("tool", made, None if seen else "caller")


def place_wrong_answer(fields: Sequence[str], turn: int | None, case: Circumstances) -> Placement | None:
    """Whose fault it would be if an answer kept to the tools' results, yet contradicted these golden facts."""
    calls = [each for each in _up_to(case, turn) if each.role in ("counted", "wrapper")]
    worked = [each for each in calls if each.call.status != "error"]
    for each in reversed(worked):
        result = _as_text(each.call.result)
        if any(f'"{field}":' in result for field in fields):
            return place_data(each, case)
    if failures := lasting_failures(case, turn):
        return place_failure(failures[0], case)
    if not worked:
        return None
    if len({each.call.name for each in worked}) == 1:
        return place_data(worked[-1], case)
    all_right = all(case.request(each) == "right" for each in worked)
    return Placement(blame="tool", doubt=None if all_right else "arguments", step=worked[0].step)


def _up_to(case: Circumstances, turn: int | None) -> list[Located]:
    return [each for each in case.calls if turn is None or each.step.turn <= turn]


def _follows_a_write(made: Located, case: Circumstances) -> bool:
    earlier = (each for each in case.calls if comes_before(each.step, made.step))
    return any(each.call.status in ("success", "unknown") and case.writes(each) for each in earlier)


def _follows_from_right_call(made: Located, case: Circumstances) -> bool:
    """Whether each argument is the only value of its name that an earlier call, rightly made, returned."""
    arguments = made.call.arguments
    if not arguments or not isinstance(arguments, dict):
        return False
    earlier = (each for each in case.calls if comes_before(each.step, made.step))
    results = [each.call.result for each in earlier if case.request(each) == "right"]
    return all(set(_values_of(key, results)) == {_as_text(value)} for key, value in arguments.items())


def _values_of(key: str, data: Json) -> Iterator[str]:
    if isinstance(data, dict):
        if key in data:
            yield _as_text(data[key])
        data = list(data.values())
    if isinstance(data, list):
        for item in data:
            yield from _values_of(key, item)


def _as_text(value: Json) -> str:
    return msgspec.json.encode(value).decode()
