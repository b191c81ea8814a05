"""The ways in which a value may be reworded and still be that value.

A shape gives the skeletons to search for, and decides whether a place that has one is the whole value.
"""

import datetime
import json
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Protocol
from urllib.parse import quote

from tui_eval.privacy import dates
from tui_eval.privacy.spelling import joins_words, skeleton

LONG_NUMBER = 7
"""From this many digits a number is an identifier, such as a phone's, and is no longer met by chance."""
_CODES = "USD|EUR|GBP|RMB|CNY|JPY|INR|CAD|AUD|CHF|HKD|Rs"
_CURRENCY = rf"(?:[A-Z]{{0,2}}[$¢-¥\u20a0-\u20bf元円]|{_CODES})"
_AMOUNT = re.compile(
    rf"-?{_CURRENCY}? ?-?(?P<number>(?:0|[1-9]\d{{0,2}}(?:,\d{{3}})+|[1-9]\d*)(?:\.\d+)?) ?{_CURRENCY}?"
)
_NUMERIC = re.compile(r"[+(]*\d[\d ()./-]*")
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff*`\\]")
_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9_.-]+")
_GAP = re.compile(r"[\W_]+")
_GROUPS_OF_THREE = r"\d{{1,3}}(?:[{0} '’]\d{{3}})+(?:[{1}]\d+)?|\d+(?:[{1}]\d+)?"
_NOTATIONS = (
    (re.compile(_GROUPS_OF_THREE.format(",", ".")), str.maketrans("", "", ", '’")),
    (re.compile(_GROUPS_OF_THREE.format(".", ",")), str.maketrans(",", ".", ". '’")),
)
_SPELLED_DIGITS = re.compile(r"\d+(?:[ \u2010-\u2013-]\d+)*")
_DIAL_PREFIX = re.compile(r"(?:\+\d{1,3}0?|(?<!\d)(?:00\d{1,3}|0|1|86))$")
_AFTER_ESCAPE = re.compile(r"(?:\\[nrt]|%[0-9A-F]{2})$")
_AFTER_CODE = re.compile(rf"(?<![A-Za-z0-9])(?:{_CODES})$")
_UNIT = re.compile(rf"(?:{_CODES}|kg|lbs?|km|cm|mg|ml|[tgm])(?![A-Za-z0-9])")
_PREFIX_BY_LENGTH = {11: "1", 13: "86"}
_CONTEXT = 24


class Place:
    """A part of a text, with what stands around it. Width and typography are evened out."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.before = unicodedata.normalize("NFKC", text[max(start - _CONTEXT, 0) : start])
        self.written = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text[start:end]))
        self.after = unicodedata.normalize("NFKC", text[end : end + _CONTEXT])

    @property
    def runs_on_before(self) -> bool:
        joined = joins_words(self.before[-1:]) and joins_words(self.written[:1])
        return joined and not _AFTER_ESCAPE.search(self.before)

    @property
    def runs_on_after(self) -> bool:
        return joins_words(self.after[:1]) and joins_words(self.written[-1:])

    @property
    def is_part_of_a_number(self) -> bool:
        """Such as 1250 in 0.1250, 1250.5, 1,250,000 or 1250-08-18."""
        if re.search(r"\d[.:/]$|\d\d-\d\d-$", self.before) or re.match(
            r"\.\d*[1-9]|[:/]\d|-\d\d-", self.after
        ):
            return True
        return self.is_part_of_a_grouping

    @property
    def is_part_of_a_grouping(self) -> bool:
        if re.search(r"\d,$", self.before) and re.match(r"\d{3}(?!\d)", self.written):
            return True
        return bool(re.match(r"([,.])\d{3}(?!\d)", self.after) and self.after[0] in self.written)


class Shape(Protocol):
    """One value, as something to search for."""

    def skeletons(self) -> set[str]: ...

    def stands_at(self, place: Place) -> bool: ...


def shape_of(value: str) -> Shape:
    value = unicodedata.normalize("NFKC", value).strip()
    if value.isdecimal() and len(value) >= LONG_NUMBER:
        return LongNumber(value)
    if amount := _AMOUNT.fullmatch(value):
        return Amount(Decimal(amount["number"].replace(",", "")))
    if days := dates.dates_in(value):
        return Date(value, days)
    if _NUMERIC.fullmatch(value):
        return LongNumber(value) if len(skeleton(value)) >= LONG_NUMBER else ShortCode(value)
    return Words(value)


def is_number(value: str) -> bool:
    """Whether it is made of digits, apart from its punctuation and currency. A date is not."""
    shape = shape_of(value)
    return isinstance(shape, Amount) or (skeleton(value).isdecimal() and not isinstance(shape, Date))


def same_amount(one: str, other: str) -> bool:
    first = shape_of(one)
    return isinstance(first, Amount) and first == shape_of(other)


@dataclass
class Amount:
    """A number, which is the same in any notation and with any currency."""

    _amount: Decimal

    @property
    def _is_whole(self) -> bool:
        return self._amount == self._amount.to_integral_value()

    def skeletons(self) -> set[str]:
        plain = format(self._amount, "f")
        return {skeleton(plain.rstrip("0") if "." in plain else plain)}

    def stands_at(self, place: Place) -> bool:
        # Among other words a bare 0 is too common to be anybody's 0.00.
        if not self._amount and (place.before or place.after) and not re.match(r"[.,]0", place.after):
            return False
        if not self._is_whole:
            place.after = place.after.lstrip("0")
        if place.runs_on_before and not _AFTER_CODE.search(place.before):
            return False
        if (place.runs_on_after and not _UNIT.match(place.after)) or place.is_part_of_a_number:
            return False
        if self._is_whole and _SPELLED_DIGITS.fullmatch(place.written):
            return True
        return self._amount in _readings(place.written)


def _readings(written: str) -> list[Decimal]:
    """Both of them where it could be either, as 1.250 is."""
    readings = []
    for pattern, plain in _NOTATIONS:
        if pattern.fullmatch(written):
            with suppress(InvalidOperation):
                readings.append(Decimal(written.translate(plain)))
    return readings


class ShortCode:
    """A few digits that are no amount, such as 0042 or 12/27."""

    def __init__(self, value: str) -> None:
        self._value = value

    def skeletons(self) -> set[str]:
        return {skeleton(self._value)}

    def stands_at(self, place: Place) -> bool:
        if place.runs_on_before or place.runs_on_after or place.is_part_of_a_number:
            return False
        return place.written == self._value or bool(_SPELLED_DIGITS.fullmatch(place.written))


class LongNumber:
    """A phone, card or account number, in any grouping, with or without a country's prefix."""

    def __init__(self, value: str) -> None:
        self._value = value

    def skeletons(self) -> set[str]:
        digits = skeleton(self._value)
        forms = {digits, *(digits[length:] for length in self._prefix_lengths(digits))}
        # Without the 0 that is dialled only within a country.
        forms |= {form.removeprefix("0") for form in forms}
        return {form for form in forms if len(form) >= LONG_NUMBER}

    def _prefix_lengths(self, digits: str) -> list[int]:
        if marked := re.match(r"\(?(?:\+|00)\d{1,3}(?=\D)", self._value):
            return [len(skeleton(marked[0]))]
        if self._value.startswith("+"):
            return [1, 2, 3]
        # A number that is stored with no + shows its prefix only by its length.
        code = _PREFIX_BY_LENGTH.get(len(digits))
        return [len(code)] if code and digits.startswith(code) else []

    def stands_at(self, place: Place) -> bool:
        if place.after[:1].isdecimal() or place.is_part_of_a_grouping:
            return False
        digit_before = place.before[-1:].isdecimal() and not _AFTER_ESCAPE.search(place.before)
        if digit_before and not _DIAL_PREFIX.search(place.before):
            return False
        return all(len(gap) <= 3 and gap != ", " for gap in _GAP.findall(place.written))


class Date:
    """A day, in any order of its parts and with its month's English name. The year must be there."""

    def __init__(self, value: str, days: list[datetime.date]) -> None:
        self._value = value
        self._days = days

    def skeletons(self) -> set[str]:
        return {skeleton(self._value)}.union(*map(dates.skeletons_of, self._days))

    def stands_at(self, place: Place) -> bool:
        if place.runs_on_before or place.after[:1].isdecimal():
            return False
        if place.written == self._value:
            return True
        has_wide_gap = any(len(gap) > 3 for gap in _GAP.findall(place.written))
        return not has_wide_gap and dates.is_date(place.written, self._days)


class Words:
    """Any other text, such as a name, an address or an id."""

    def __init__(self, value: str) -> None:
        self._value = value

    def skeletons(self) -> set[str]:
        """Also as it stands inside a URL, or inside JSON that escapes what is not ASCII."""
        value = self._value
        if _NEVER_ESCAPED.fullmatch(value):
            return {skeleton(value)}
        return {skeleton(form) for form in {value, quote(value, errors="replace"), json.dumps(value)}}

    def stands_at(self, place: Place) -> bool:
        if place.runs_on_before or place.runs_on_after:
            return False
        longest_gap = max(map(len, _GAP.findall(self._value)), default=0) + 3
        if any(len(gap) > longest_gap for gap in _GAP.findall(place.written)):
            return False
        # Codes are regrouped freely, but "not able" is not "notable".
        if skeleton(place.written).isalpha() and place.written.isascii():
            return _breaks(place.written) <= _breaks(self._value)
        return True


def _breaks(text: str) -> set[int]:
    """How far into its skeleton each of its words ends."""
    return {len(skeleton(text[: gap.start()])) for gap in _GAP.finditer(text)}
