"""Matchers that are written wrongly, and so could never hold."""

from collections.abc import Iterator

from tui_eval.checks.matchers import RULES, as_number, as_time, is_matcher
from tui_eval.checks.mistakes import Mistake
from tui_eval.model.record import Json
from tui_eval.model.settings import valid_pattern
from tui_eval.model.substitution import KeyPath
from tui_eval.redaction import MARK

_AS_DATA = "If the value itself has such a key, put it inside {$literal: ...}."
_EXAMPLES = {
    "$one_of": "{$one_of: [A, B]}",
    "$unordered": "{$unordered: [A, B]}",
    "$absent": "{$absent: true}, or {$any: true} for a key that must be there",
    "$any": "{$any: true}, or {$absent: true} for a key that must be left out",
    "$has": "{$has: {KEY: VALUE}}",
    "$text": "{$text: TEXT}",
    "$contains": "{$contains: TEXT}",
    "$matches": "{$matches: PATTERN}",
    "$approx": "{$approx: 12.5, within: 0.1}",
    "$between": "{$between: [1, 5]}, or with two ISO dates, the lower first",
}


def matcher_mistakes(expected: Json, at: KeyPath) -> Iterator[Mistake]:
    if isinstance(expected, list):
        for index, item in enumerate(expected):
            yield from matcher_mistakes(item, (*at, index))
    if not isinstance(expected, dict):
        return
    if is_matcher(expected):
        yield from _own_mistakes(expected, at)
    for key, item in expected.items():
        if key != "$literal":
            yield from matcher_mistakes(item, (*at, key))


def _own_mistakes(matcher: dict[str, Json], at: KeyPath) -> Iterator[Mistake]:
    for key, operand in matcher.items():
        if key not in RULES:
            if not (key == "within" and "$approx" in matcher):
                yield Mistake(
                    (*at, key), f"{key} cannot be in the same mapping as a matcher.", f"Remove it. {_AS_DATA}"
                )
        elif not _is_well_formed(key, operand, matcher):
            yield Mistake((*at, key), f"{key} has the wrong form.", f"Write {_EXAMPLES[key]}. {_AS_DATA}")
        elif key == "$matches":
            try:
                valid_pattern(str(operand))
            except ValueError as error:
                yield Mistake((*at, key), f"$matches {error}.")


def _is_well_formed(rule: str, operand: Json, matcher: dict[str, Json]) -> bool:
    if rule in ("$absent", "$any"):
        return operand is True
    if rule == "$approx":
        within = matcher.get("within")
        return _is_number(operand) and _is_number(within) and (as_number(within) or 0) >= 0
    if _is_filled_later(operand):
        return True
    if rule == "$one_of":
        return isinstance(operand, list) and bool(operand)
    if rule == "$unordered":
        return isinstance(operand, list)
    if rule == "$has":
        return isinstance(operand, dict) and not is_matcher(operand)
    if rule == "$between":
        return isinstance(operand, list) and len(operand) == 2 and _in_order(*operand)
    if rule in ("$text", "$contains", "$matches"):
        return isinstance(operand, str | int | float) and operand != ""
    return True


def _in_order(low: Json, high: Json) -> bool:
    if _is_filled_later(low) or _is_filled_later(high):
        return True
    first = as_number(low)
    second = as_number(high)
    if first is not None and second is not None:
        return first <= second
    start = as_time(low)
    end = as_time(high)
    return start is not None and end is not None and start.toordinal() <= end.toordinal()


def _is_number(value: Json) -> bool:
    return _is_filled_later(value) or as_number(value) is not None


def _is_filled_later(value: Json) -> bool:
    """By a run, or by whoever puts test data in place of a promoted case's masks."""
    return isinstance(value, str) and ("${" in value or MARK in value)
