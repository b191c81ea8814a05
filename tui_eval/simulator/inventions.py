"""Finds the ids and numbers that a simulated user made up."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from tui_eval.checks.wording import as_read
from tui_eval.redaction import MASKED

SHORTEST = 4
_WORD = re.compile(r"[a-z0-9]+(?:(?:[-_./:@+]|(?<=\d),(?=\d{3}(?!\d)))[a-z0-9]+)*", re.IGNORECASE | re.ASCII)
_JOINS = re.compile(r"[-_/:]")
_AMOUNT = re.compile(r"((?:0|[1-9][\d,]*)(?:\.\d+)?)[a-z]{0,6}")
"""A number with any unit or ending, such as 200kg or 21st."""


def invented(message: str, sources: Iterable[str]) -> list[str]:
    """The ids, numbers and masks in a message that none of the sources has."""
    text = "\n".join(sources)
    known = {_plain(form) for word in _words(text) for form in (word, *_JOINS.split(word))}
    masks = [mask[0] for mask in MASKED.finditer(message) if mask[0] not in text]
    return list(dict.fromkeys([*masks, *(word for word in _words(message) if _is_new(word, known))]))


def _words(text: str) -> Iterator[str]:
    return filter(_identifies, _WORD.findall(as_read(MASKED.sub(" ", text))))


def _identifies(word: str) -> bool:
    return "@" in word or any(map(str.isdigit, word))


def _is_new(word: str, known: set[str]) -> bool:
    amount = _AMOUNT.fullmatch(word.replace("-", ""))
    if len(amount[1] if amount else word) < SHORTEST or _plain(word) in known:
        return False
    # "A100-related" invents nothing, and nor does a date whose parts are put in another order.
    return not all(_plain(piece) in known for piece in _JOINS.split(word) if _identifies(piece))


def _plain(word: str) -> str:
    """A form that is the same however the id or number is written."""
    if amount := _AMOUNT.fullmatch(word):
        number = str(Decimal(amount[1].replace(",", "")))
        return number.rstrip("0").rstrip(".") if "." in number else number
    return _JOINS.sub("", word).lower()
