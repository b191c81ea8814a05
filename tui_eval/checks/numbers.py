"""The numbers in a text, by value, however they are written."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

_DIGITS = r"(?:(?<![^\s($=-])\.)?\d+(?:[.,]\d+|'\d{3}(?!\d))*"
_SPACED = r"[1-9]\d{0,2}(?: \d{3}(?!\d))+(?:[.,]\d+)?"
# The end of an id, a date or a time may have another number after it: A100 250, 10:30 250.
_NARROW = re.compile(rf"(?<![\w:./#])(?<!\w-){_SPACED}|{_DIGITS}")
_WIDE = re.compile(rf"{_SPACED}|{_DIGITS}")
# Each has a whole part and a fraction: 1,250.5 or 1,25,000; 1'250,5 or 1 250,5; 1.250,5; 1.250.000; 1250.5.
_NOTATIONS = [
    re.compile(pattern)
    for pattern in (
        r"(\d*)(?:\.(\d+))?",
        r"([1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?",
        r"([1-9]\d{0,2}(?:[ ']\d{3})+)(?:[.,](\d+))?",
        r"([1-9]\d{0,2}(?:\.\d{3})+),(\d+)",
        r"([1-9]\d{0,2}(?:\.\d{3}){2,})()",
    )
]
_DECIMAL_COMMA = re.compile(r"(\d+),(\d+)")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d{4}|\d{4}\.\d\d?\.\d\d?")
_LIST_ITEM = re.compile(r"[^,]+")
_DATE_PART = re.compile(r"\d+")
_NOT_A_DIGIT = re.compile(r"\D")
# Letters that touch a number without making it an id: USD1250, 3x4, 2027-01-04T09:30.
_NO_ID = re.compile(r"(?:(?<![a-z])(?:usd|eur|gbp|cny|rmb|jpy|inr|chf|aud|cad|rs|rp|rm|x)|\d[xth])$", re.I)
_MINUS = re.compile(r"[-负][$€£¥₹]?$")
# What comes before the hyphen of a range or an id: 10-20, A-100, 10%-20%, 10吨-20吨.
_JOINED = re.compile(r"(?:[A-Za-z\u00c0-\u052f\d%°)\]-]|\d[^\W\d]{1,2})$")
_LOOK_BACK = 4


class Number(NamedTuple):
    """One number in a text."""

    start: int
    end: int
    value: str
    """The same for every way of writing it."""
    digits: str
    """As they are written."""
    in_id: bool
    """It follows a letter, as in A100."""

    def is_met_by(self, found: "Number") -> bool:
        if not (self.in_id or found.in_id):
            return self.value == found.value
        # 100 is no part of A100, but 3.10 is the version in v3.10.
        return self.digits == found.digits and (self.in_id or "." in self.digits)


def readings(text: str) -> list[list[Number]]:
    """The text's numbers in order. Where `3,5` could be one number or two, there are two lists."""
    narrow = list(_numbers(text, wide=False))
    if not narrow:
        return [narrow]
    wide = list(_numbers(text, wide=True))
    return [narrow] if wide == narrow else [narrow, wide]


def _numbers(text: str, *, wide: bool) -> Iterator[Number]:
    for run in (_WIDE if wide else _NARROW).finditer(text):
        if value := _value(run[0], decimal_comma=wide):
            yield _number(text, run, value)
            continue
        parts = _DATE_PART if _DOTTED_DATE.fullmatch(run[0]) else _LIST_ITEM
        for part in parts.finditer(text, run.start(), run.end()):
            # A version or an address has no value but itself.
            yield _number(text, part, _value(part[0], decimal_comma=False) or part[0])


def _value(digits: str, *, decimal_comma: bool) -> str | None:
    if not digits.isascii():
        digits = "".join(str(unicodedata.decimal(character, character)) for character in digits)
    notations = [*_NOTATIONS, _DECIMAL_COMMA] if decimal_comma else _NOTATIONS
    for notation in notations:
        if match := notation.fullmatch(digits):
            whole = _NOT_A_DIGIT.sub("", match[1])
            # 09 is a day or an hour, but 007 is a code.
            if len(whole) <= 2:
                whole = whole.lstrip("0") or "0"
            return f"{whole}.{match[2] or ''}".rstrip("0").rstrip(".")
    return None


def _number(text: str, digits: re.Match[str], value: str) -> Number:
    start = digits.start()
    before = _before(text, start)
    letter = before[-1:]
    in_id = (letter.islower() or letter.isupper()) and not _NO_ID.search(before)
    minus = _MINUS.search(before)
    if minus and not _JOINED.search(_before(text, start - len(minus[0]))):
        value = f"-{value}"
        if len(minus[0]) == 1:
            start -= 1
    return Number(start, digits.end(), value, digits[0], in_id)


def _before(text: str, position: int) -> str:
    return text[max(position - _LOOK_BACK, 0) : position]
