"""Checks made on a stored trace, in which sensitive values are masked."""

import re
import unicodedata
from collections.abc import Sequence

import msgspec

from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.trace import Trace
from tui_eval.redaction import MARK, MASKED
from tui_eval.scenario.model import Scenario, TurnSpec

_MASKED_FIELD = re.compile(re.escape(MARK) + r"([^#\]]+)#")
_DEFINED_BY = {
    "tools": ("tools",),
    "arguments": ("arguments", "exact_arguments"),
    "equals": ("equals",),
    "schema": ("schemas",),
    "read_back": ("read_back",),
    "task": ("task",),
}


def same_but_masked(stored: Json, given: Json) -> bool:
    """Whether `given` could be what was stored."""
    if isinstance(stored, dict) and isinstance(given, dict):
        return stored.keys() == given.keys() and all(
            same_but_masked(stored[key], given[key]) for key in stored
        )
    if isinstance(stored, list) and isinstance(given, list):
        return len(stored) == len(given) and all(map(same_but_masked, stored, given))
    if isinstance(stored, str) and MARK in stored:
        return bool(re.fullmatch(".+".join(map(re.escape, MASKED.split(stored))), str(given), re.DOTALL))
    return bool(stored == given)


def allow_for_masks(
    checks: Sequence[CheckResult],
    trace: Trace,
    scenario: Scenario,
    earlier: Sequence[CheckResult],
    before: Scenario,
) -> list[CheckResult]:
    """A check that needs a masked value stands as it was first decided, or else cannot be made."""
    settled: list[CheckResult] = []
    carried: set[tuple[str, int | None]] = set()
    for check in checks:
        place = (check.name, check.turn)
        first = [each for each in earlier if (each.name, each.turn) == place]
        if not _needs_masked_value(check, trace, scenario, first):
            settled.append(check)
            continue
        definition = _definition(check, scenario)
        if not first or definition is None or definition != _definition(check, before):
            detail = f"{check.name} needs a value that was masked before it was stored"
            settled.append(
                CheckResult(
                    name=check.name, status="error", cause="not_recheckable", detail=detail, turn=check.turn
                )
            )
        elif place not in carried:
            carried.add(place)
            settled += first
    return [each for index, each in enumerate(settled) if each not in settled[:index]]


def masked_leaks(earlier: Sequence[CheckResult], turn: int) -> list[CheckResult]:
    """The mask may hide what was leaked, but it was leaked."""
    return [
        check
        for check in earlier
        if check.cause == "leak" and check.turn == turn and any(MARK in text for text in check.excerpts)
    ]


def _needs_masked_value(
    check: CheckResult, trace: Trace, scenario: Scenario, first: Sequence[CheckResult]
) -> bool:
    """A mask can fail a check that the value would pass, and pass one that it would fail."""
    if check.status not in ("passed", "failed") or check.name == "leaks":
        return False
    if check.name.startswith("answer."):
        pieces = MASKED.split(unicodedata.normalize("NFKC", trace.turns[(check.turn or 0) - 1].answer or ""))
        in_the_clear = any(unicodedata.normalize("NFKC", check.expected) in piece for piece in pieces)
        return len(pieces) > 1 and (check.name == "answer.matches" or not in_the_clear)
    if check.name.startswith("check."):
        held_before = check.status == "passed" and [each.status for each in first] == ["passed"]
        return not held_before and _has_mask(trace)
    if check.status == "failed":
        return _has_mask(check.detail)
    if check.name == "schema":
        written = msgspec.json.encode(_definition(check, scenario)).decode()
        if any(field in written for field in _MASKED_FIELD.findall(msgspec.json.encode(trace).decode())):
            return True
    return any(each.status == "failed" and _has_mask(each.detail) for each in first)


def _has_mask(value: object) -> bool:
    return MARK.encode() in msgspec.json.encode(value)


def _definition(check: CheckResult, scenario: Scenario) -> object:
    """What in the scenario asks for the check. None where that cannot be told."""
    turns = scenario.input.turns
    if check.turn and check.turn > len(turns):
        return None
    part: TurnSpec | Scenario = turns[check.turn - 1] if check.turn else scenario
    family, _, rule = check.name.partition(".")
    if family == "answer":
        return getattr(part.expects.answer, rule) if part.expects and part.expects.answer else None
    if family == "golden":
        return part.golden
    if part.expects and family in _DEFINED_BY:
        return [getattr(part.expects, key, None) for key in _DEFINED_BY[family]]
    return None
