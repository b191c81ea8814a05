"""Expectations that could be added to a scenario, and the scenario that they would make."""

import datetime
import json
import re
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from tui_eval.checks.expects import Expects
from tui_eval.model.record import Json
from tui_eval.model.substitution import literal
from tui_eval.scenario.model import Scenario

_PLAIN = re.compile(r"(?!(true|false|null)$)[A-Za-z_][\w.]*", re.ASCII | re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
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
    if today and isinstance(value, str) and _DATE.fullmatch(value):
        with suppress(ValueError):
            days = (datetime.date.fromisoformat(value) - datetime.date.fromisoformat(today)).days
            if abs(days) <= _NEAR_DAYS:
                return f"${{today{days:+}d}}" if days else "${today}"
    return literal(value)


def with_addition(scenario: Scenario, addition: Addition) -> Scenario | None:
    """None if the addition does not go with what the scenario has."""
    part = scenario.part(addition.turn)
    if part is None:
        return None
    expects = part.expects or Expects()
    written = expects.model_dump(include=set(addition.expects), exclude_unset=True, exclude_none=True)
    try:
        added = Expects.model_validate(_merged(written, _long_form(addition.expects)))
    except (_ConflictError, ValidationError):
        return None
    changed = {"expects": expects.with_keys(**{key: getattr(added, key) for key in addition.expects})}
    if addition.turn is None:
        return scenario.model_copy(update=changed)
    turns = [turn.model_copy(update=changed) if turn is part else turn for turn in scenario.input.turns]
    return scenario.model_copy(update={"input": scenario.input.model_copy(update={"turns": turns})})


def _long_form(expects: dict[str, Json]) -> dict[str, Json]:
    if isinstance(expects.get("tools"), list):
        return expects | {"tools": {"calls": expects["tools"]}}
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
