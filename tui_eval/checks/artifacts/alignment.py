"""Pairs records that share a key so that they match best, whatever their order, in n log n time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from functools import partial
from typing import NamedTuple

from tui_eval.model.artifact_settings import Tolerance
from tui_eval.model.record import Json

# The default context would round at 28 digits.
_EXACT = Context(prec=500, Emax=MAX_EMAX, Emin=MIN_EMIN)
_LOWEST = Decimal("-Infinity")
# Each set of field names among records with one key costs a pass over them.
_MOST_SHAPES = 16


class ArtifactRecord(NamedTuple):
    """One record of an artifact, in the form in which it is compared. `raw` is the record as written."""

    id: str
    stage: str | None
    value: Decimal | None
    unit: str
    sequence: Decimal | None
    others: tuple[tuple[str, Hashable], ...]
    """The names and values of its other fields, as far as the gold has such fields."""
    position: int
    raw: Json


Pair = tuple[ArtifactRecord, ArtifactRecord]


class Aligned(NamedTuple):
    """The records that were paired, and those left over on each side."""

    pairs: list[Pair]
    gold_left: list[ArtifactRecord]
    predicted_left: list[ArtifactRecord]


def close(gold: Decimal | None, predicted: Decimal | None, tolerance: Tolerance) -> bool:
    if gold == predicted or gold is None or predicted is None:
        return gold == predicted
    allowed = max(tolerance.absolute, _EXACT.multiply(tolerance.relative, gold.copy_abs()))
    return _EXACT.subtract(gold, predicted).copy_abs() <= allowed


def align(
    gold: Sequence[ArtifactRecord],
    predicted: Sequence[ArtifactRecord],
    key: Callable[[ArtifactRecord], object],
    tolerance: Tolerance,
) -> Aligned:
    """Pair the gold and predicted records that share a key.

    Records that agree in everything are paired first, then in value and unit, in value, in unit, and the rest.
    """

    def by_value(golds: list[ArtifactRecord], predictions: list[ArtifactRecord], into: Aligned) -> None:
        # Both ends of a value's tolerance rise with the value, so taking the lowest that fits is optimal.
        others = sorted(predictions, key=_order, reverse=True)
        for entry in sorted(golds, key=_order):
            while (
                others
                and _number(others[-1]) < _number(entry)
                and not close(entry.value, others[-1].value, tolerance)
            ):
                into.predicted_left.append(others.pop())
            if others and close(entry.value, others[-1].value, tolerance):
                into.pairs.append((entry, others.pop()))
            else:
                into.gold_left.append(entry)
        into.predicted_left.extend(others)

    def by_other_fields(left: Aligned) -> Aligned:
        shapes = {frozenset(name for name, _ in entry.others) for entry in left.gold_left}
        # A gold record that states more goes first, since fewer predicted records can fit it.
        for names in sorted(shapes, key=lambda names: (-len(names), sorted(names)))[:_MOST_SHAPES]:
            left = _within(partial(_unit_and_fields, names), left, by_value)
        return left

    def repeated(golds: list[ArtifactRecord], predictions: list[ArtifactRecord], into: Aligned) -> None:
        left = Aligned(into.pairs, golds, predictions)
        if predictions and any(entry.others for entry in golds):
            left = by_other_fields(left)
        for pair_up in (by_value, _in_order):
            for same in (lambda entry: entry.unit, lambda entry: None):
                if left.gold_left and left.predicted_left:
                    left = _within(same, left, pair_up)
        into.gold_left.extend(left.gold_left)
        into.predicted_left.extend(left.predicted_left)

    def group(golds: list[ArtifactRecord], predictions: list[ArtifactRecord], into: Aligned) -> None:
        if len(golds) == 1 == len(predictions):
            into.pairs.append((golds[0], predictions[0]))
        else:
            repeated(golds, predictions, into)

    return _within(key, Aligned([], list(gold), list(predicted)), group)


def _within(
    key: Callable[[ArtifactRecord], object],
    start: Aligned,
    pair_up: Callable[[list[ArtifactRecord], list[ArtifactRecord], Aligned], None],
) -> Aligned:
    groups: defaultdict[object, tuple[list[ArtifactRecord], list[ArtifactRecord]]] = defaultdict(
        lambda: ([], [])
    )
    for side, entries in enumerate((start.gold_left, start.predicted_left)):
        for entry in entries:
            groups[key(entry)][side].append(entry)
    result = Aligned(start.pairs, [], [])
    for golds, predictions in groups.values():
        pair_up(golds, predictions, result)
    return result


def _in_order(golds: list[ArtifactRecord], predictions: list[ArtifactRecord], into: Aligned) -> None:
    golds = sorted(golds, key=_sequence_first)
    predictions = sorted(predictions, key=_sequence_first)
    into.pairs.extend(zip(golds, predictions, strict=False))
    into.gold_left.extend(golds[len(predictions) :])
    into.predicted_left.extend(predictions[len(golds) :])


def _number(entry: ArtifactRecord) -> Decimal:
    return _LOWEST if entry.value is None else entry.value


def _unit_and_fields(names: frozenset[str], entry: ArtifactRecord) -> Hashable:
    return entry.unit, frozenset(
        field for field in entry.others if field[0] in names and field[1] is not None
    )


def _sequence_first(entry: ArtifactRecord) -> tuple[Decimal | int, tuple[object, ...]]:
    return entry.sequence or 0, _order(entry)


def _order(entry: ArtifactRecord) -> tuple[Decimal, str, str, Decimal | int]:
    return _number(entry), entry.unit, entry.stage or "", entry.sequence or 0
