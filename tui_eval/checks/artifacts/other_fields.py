"""Compares what a gold record has beyond its id, stage, value and unit."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache

from tui_eval.checks.artifacts.alignment import Pair
from tui_eval.model.artifact import plain_number
from tui_eval.model.record import Json

_LEADING_ZERO = re.compile("0[0-9]")


@lru_cache(maxsize=10_000)
def _comparable_text(written: str) -> Decimal | str | None:
    text = unicodedata.normalize("NFC", written).strip()
    number = None if _LEADING_ZERO.match(text) else plain_number(text)
    if number is not None:
        return number
    # A spreadsheet can only give a boolean as text.
    if text.lower() in ("true", "false"):
        return text.lower()
    return text or None


def comparable(value: Json) -> Hashable:
    """Return a value in a form in which 3.20 equals "3.2", "007" is not 7, and true is not 1."""
    if isinstance(value, str):
        return _comparable_text(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict):
        return frozenset((key, comparable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(comparable, value))
    return None if value is None else Decimal(str(value))


def differing_fields(pair: Pair) -> list[str]:
    gold, predicted = pair
    if gold.others == predicted.others:
        return []
    given = dict(predicted.others)
    return [name for name, value in gold.others if given.get(name) != value]


def out_of_sequence(pairs: Sequence[Pair]) -> Iterator[int]:
    """Yield the indexes of the fewest pairs that must move for each stage to be in the gold's sequence.

    Only the order counts, so that one missing record does not make every later number wrong.
    """
    stages = defaultdict(list)
    for index, (gold, predicted) in enumerate(pairs):
        if gold.sequence is not None:
            place = (predicted.sequence is None, predicted.sequence or 0, predicted.position)
            stages[gold.stage].append((place, gold.sequence, index))
    for entries in stages.values():
        entries.sort()
        kept = _longest_rise([sequence for _, sequence, _ in entries])
        yield from (index for at, (_, _, index) in enumerate(entries) if at not in kept)


def _longest_rise(numbers: Sequence[Decimal]) -> set[int]:
    """Return the positions of a longest subsequence that never falls."""
    ends: list[Decimal] = []
    lengths = []
    for number in numbers:
        length = bisect_right(ends, number)
        ends[length : length + 1] = [number]
        lengths.append(length)
    kept: set[int] = set()
    for at in reversed(range(len(numbers))):
        if lengths[at] == len(ends) - len(kept) - 1:
            kept.add(at)
    return kept
