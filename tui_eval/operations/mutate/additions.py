"""Expectations that could be added to a scenario, and the scenario that they would make."""

import json
import re
from typing import NamedTuple, TypeVar

from pydantic import ValidationError

from tui_eval.checks.expects import Expects
from tui_eval.model.record import Json
from tui_eval.model.substitution import literal
from tui_eval.operations.record.values import DATE, day_placeholder, days_after
from tui_eval.scenario.model import Part, Scenario, TurnSpec

P = TypeVar("P", bound=Part)

_PLAIN = re.compile(r"(?!(true|false|null)$)[A-Za-z_][\w.]*", re.ASCII | re.IGNORECASE)
_NEAR_DAYS = 31
_GOLDEN_SET_KEYS = {
    "state": "expectedState",
    "tool": "expectedTool",
    "arguments": "expectedArguments",
}


class Addition(NamedTuple):
    """Keys for the `expects` of one of a scenario's turns, counted from 1, or of the scenario itself."""

    turn: int | None
    expects: dict[str, Json]

    def as_yaml(self) -> str:
        return f"expects: {_flow(self.expects)}"

    def as_golden_set_keys(self) -> str:
        """For a task that is a line of a golden set, in which `${` is no placeholder."""
        keys = {_GOLDEN_SET_KEYS[key]: value for key, value in self.expects["task"].items()}
        return json.dumps(keys, ensure_ascii=False)[1:-1].replace("$${", "${")


class _ConflictError(Exception):
    """The scenario already gives the key another value."""


def template(value: Json, today: str | None) -> Json:
    """How a scenario writes the value so that it still holds on another day."""
    if today and isinstance(value, str) and DATE.fullmatch(value):
        days = days_after(today, value)
        if days is not None and abs(days) <= _NEAR_DAYS:
            return day_placeholder(days)
    return literal(value)


def with_addition(scenario: Scenario, addition: Addition) -> Scenario | None:
    """None if the addition does not go with what the scenario has."""
    if addition.turn is None:
        return _with_expects(scenario, addition.expects)
    # A recording has turns for which the scenario has no entry yet.
    turns = list(scenario.input.turns)
    turns += [TurnSpec()] * (addition.turn - len(turns))
    amended = _with_expects(turns[addition.turn - 1], addition.expects)
    if amended is None:
        return None
    turns[addition.turn - 1] = amended
    return scenario.model_copy(update={"input": scenario.input.model_copy(update={"turns": turns})})


def _with_expects(part: P, short_form: dict[str, Json]) -> P | None:
    keys = _long_form(short_form)
    expects = part.expects or Expects()
    written = expects.model_dump(include=set(keys), exclude_unset=True, exclude_none=True)
    try:
        added = Expects.model_validate(_merged(written, keys))
    except (_ConflictError, ValidationError):
        return None
    return part.model_copy(
        update={"expects": expects.model_copy(update={key: getattr(added, key) for key in keys})}
    )


def _long_form(expects: dict[str, Json]) -> dict[str, Json]:
    if "min_tools" in expects:
        return {"tools": {"min": expects["min_tools"]}}
    if "tools" in expects:
        return {"tools": {"calls": expects["tools"]}}
    return expects


def _merged(written: Json, added: Json) -> Json:
    if isinstance(written, dict) and isinstance(added, dict):
        shared = {key: _merged(written[key], added[key]) for key in written.keys() & added.keys()}
        return written | added | shared
    if isinstance(written, list) and isinstance(added, list):
        return [*written, *added]
    if written != added:
        raise _ConflictError
    return written


def _flow(value: Json) -> str:
    """YAML on one line. Whatever is not a plain word is written as JSON, which YAML reads the same."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=isinstance(value, str) and not value.isprintable())
