"""Whether a fact and a value say the same, after what databases and JSON have done to each."""

import math
import re
import struct
from datetime import UTC, datetime, time
from decimal import Decimal

from tui_eval.model.record import Json
from tui_eval.model.values import json_or_text

# With a leading zero it is a code, such as 007, and not an amount.
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_TIME_OF_DAY = re.compile(r"\d\d:\d\d(:\d\d(\.\d+)?)?")
_TRUTHS: dict[Json, bool] = {1: True, 0: False, "true": True, "false": False, "1": True, "0": False}
_RELATIVE_NOISE = Decimal("1e-11")
_LEAST_NOISE = Decimal("1e-12")
_MOST_NOISE = Decimal("1e-4")
"""However large the amounts, a cent is a difference."""


def same_fact(one: Json, other: Json) -> bool:
    if isinstance(one, dict | list) or isinstance(other, dict | list):
        # Some databases give a JSON column as text.
        return _same_content(json_or_text(one), json_or_text(other))
    if one is None or other is None:
        return one is other
    if isinstance(one, bool) or isinstance(other, bool):
        return _truth(one) == _truth(other)
    if isinstance(one, str) and isinstance(other, str):
        return one == other or _same_time(one, other)
    return _same_number(one, other)


def _same_content(one: Json, other: Json) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same_fact(item, other[key]) for key, item in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_fact, one, other))
    return False


def _truth(value: Json) -> bool | None:
    return _TRUTHS.get(value.lower() if isinstance(value, str) else value)


def _same_number(one: Json, other: Json) -> bool:
    first = _as_decimal(one)
    second = _as_decimal(other)
    if first is None or second is None:
        return bool(one == other)
    noise = max(abs(first), abs(second)) * _RELATIVE_NOISE
    if abs(first - second) <= min(max(noise, _LEAST_NOISE), _MOST_NOISE):
        return True
    return _is_single_precision_of(first, second) or _is_single_precision_of(second, first)


def _as_decimal(value: Json) -> Decimal | None:
    if isinstance(value, str):
        return Decimal(value) if _DECIMAL.fullmatch(value) else None
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return Decimal(repr(value))


def _is_single_precision_of(stored: Decimal, number: Decimal) -> bool:
    """A REAL column keeps six digits, and gives 0.1 back as 0.10000000149011612."""
    if number == number.to_integral_value() or len(number.normalize().as_tuple().digits) > 6:
        return False
    (rounded,) = struct.unpack("f", struct.pack("f", float(number)))
    return bool(rounded == float(stored))


def _same_time(one: str, other: str) -> bool:
    try:
        if _TIME_OF_DAY.fullmatch(one) and _TIME_OF_DAY.fullmatch(other):
            return time.fromisoformat(one) == time.fromisoformat(other)
        if _DATE.fullmatch(one) and _DATE.fullmatch(other):
            return _same_moment(datetime.fromisoformat(one), datetime.fromisoformat(other))
    except (ValueError, OverflowError):  # It only looked like a time.
        pass
    return False


def _same_moment(one: datetime, other: datetime) -> bool:
    # JavaScript keeps only milliseconds.
    if one == _to_milliseconds(one) or other == _to_milliseconds(other):
        one = _to_milliseconds(one)
        other = _to_milliseconds(other)
    if (one.tzinfo is None) == (other.tzinfo is None):
        return one == other
    # A column without a zone holds either local time or UTC.
    plain, zoned = sorted((one, other), key=lambda moment: moment.tzinfo is not None)
    return plain in (zoned.replace(tzinfo=None), zoned.astimezone(UTC).replace(tzinfo=None))


def _to_milliseconds(moment: datetime) -> datetime:
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)
