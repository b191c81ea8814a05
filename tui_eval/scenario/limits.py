"""The parts of a matcher that describe a value without giving it: a tolerance, a range or a pattern."""

import re

from tui_eval.model.record import Json
from tui_eval.privacy.finder import SHORTEST
from tui_eval.privacy.spelling import skeleton, width
from tui_eval.redaction import Masker

_NOT_LITERAL = re.compile(r"\\[A-Za-z]|(?<!\\)\[[^\]]*-[^\]]*\]|\{[\d,]+\}|\(\?[a-zA-Z]+")


def without_limits(expected: Json) -> Json:
    """With null in place of each, so that none is taken for a value of its field."""
    if isinstance(expected, list):
        return list(map(without_limits, expected))
    if isinstance(expected, dict):
        return {
            key: None if _is_limit(key, expected) else without_limits(item) for key, item in expected.items()
        }
    return expected


def with_limits_back(masked: Json, expected: Json, masker: Masker) -> Json:
    """A limit is masked only where it has a value that is known from elsewhere."""
    if isinstance(expected, list):
        return [with_limits_back(*pair, masker) for pair in zip(masked, expected, strict=True)]
    # Two keys that spell one value have become one mask.
    if not isinstance(expected, dict) or len(masked) != len(expected):
        return masked
    restored = {}
    for (masked_key, masked_item), (key, item) in zip(masked.items(), expected.items(), strict=True):
        if _is_limit(key, expected):
            restored[key] = masker.mask(item)
        else:
            restored[masked_key] = with_limits_back(masked_item, item, masker)
    if isinstance(restored.get("$matches"), str):
        restored["$matches"] = escape_masks(restored["$matches"])
    return restored


def escape_masks(patterns: Json) -> Json:
    if isinstance(patterns, list):
        return list(map(escape_masks, patterns))
    return re.sub(r"(?<!\\)\[masked:", r"\\\g<0>", patterns)


def _is_limit(key: str, owner: dict[str, Json]) -> bool:
    """A range of one number, or a pattern that spells much out, does give the value."""
    operand = owner[key]
    if key == "$between":
        return isinstance(operand, list) and operand[:1] != operand[1:]
    if key == "$matches":
        return width(skeleton(_NOT_LITERAL.sub("", str(operand)))) < SHORTEST
    return key == "within" and "$approx" in owner
