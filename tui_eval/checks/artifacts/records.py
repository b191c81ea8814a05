"""Scores an artifact that is a list of records."""

import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from operator import attrgetter

from tui_eval.checks.artifacts.alignment import ArtifactRecord, Pair, align, close
from tui_eval.checks.artifacts.other_fields import comparable, differing_fields, out_of_sequence
from tui_eval.model.artifact import EVALUATOR_VERSION, ArtifactScore, Document, ScoreName, plain_number
from tui_eval.model.artifact_settings import ArtifactType, RecordFields
from tui_eval.model.errors import FaultError
from tui_eval.model.paths import find
from tui_eval.model.record import Json
from tui_eval.model.values import id_text, shown
from tui_eval.redaction import MARK

MOST_MATCHED_KEPT = 200


def f1(right: int, gold: int, predicted: int) -> tuple[float, dict[str, int]]:
    """Return the F1 score and its counts. The score is 1 when nothing is expected and nothing is given."""
    counts = {"true_positives": right, "false_positives": predicted - right, "false_negatives": gold - right}
    if not gold + predicted:
        return 1.0, counts
    return 2 * right / (gold + predicted), counts


def _accuracy(wrong: int, aligned: int) -> tuple[float | None, dict[str, int]]:
    right = aligned - wrong
    share = right / aligned if aligned else None
    return share, {"right": right, "aligned": aligned}


def score(gold_document: Document, document: Document, kind: ArtifactType) -> ArtifactScore:
    gold = _entries(gold_document, kind, "bad_gold")
    _refuse_masks(gold, gold_document)
    compared = {name for entry in gold for name, _ in entry.others}
    predicted = _entries(document, kind, "invalid_artifact", compared)
    declared = document.content.get("unresolved_assignments") if isinstance(document.content, dict) else None
    abstained = _read(
        declared or [], kind.fields, f"{document.name}: unresolved_assignments", "invalid_artifact"
    )

    pairs, missing, extra = align(gold, predicted, attrgetter("id", "stage"), kind.tolerance)
    # An abstention that names its stage claims that record, before a stray one of the same id can.
    named, missing, abstained = align(missing, abstained, attrgetter("id", "stage"), kind.tolerance)
    moved, missing, extra = align(missing, extra, attrgetter("id"), kind.tolerance)
    unnamed, missing, _ = align(missing, abstained, attrgetter("id"), kind.tolerance)
    unresolved = [entry for entry, _ in (*named, *unnamed)]

    wrong_values = 0
    wrong_fields = 0
    mismatches: list[Json] = []
    bad_units: list[Pair] = []
    right: list[Pair] = []
    misplaced = set(out_of_sequence(pairs))
    for index, pair in enumerate(pairs):
        wanted, given = pair
        same_value = close(wanted.value, given.value, kind.tolerance)
        same_unit = wanted.unit == given.unit
        names = differing_fields(pair)
        if index in misplaced:
            names.append(kind.fields.sequence)
        wrong_values += not same_value
        wrong_fields += bool(names)
        if not same_unit:
            bad_units.append(pair)
        if names:
            differing = names if same_value else [kind.fields.value, *names]
            mismatches.append({"gold": wanted.raw, "predicted": given.raw, "fields": differing})
        elif not same_value:
            mismatches.append({"gold": wanted.raw, "predicted": given.raw})
        if same_value and same_unit and not names:
            right.append(pair)
    with_value = sum(wanted.value is not None or given.value is not None for wanted, given in pairs)
    with_unit = sum(bool(wanted.unit or given.unit) for wanted, given in pairs)
    with_fields = sum(bool(wanted.others) or wanted.sequence is not None for wanted, _ in pairs)
    wrong = len(pairs) - len(right) + len(moved) + len(missing) + len(extra)
    slots = len(right) + wrong + len(unresolved)
    route = _stages(gold)
    taken = _stages(predicted)
    same_ids = (Counter(entry.id for entry in gold) & Counter(entry.id for entry in predicted)).total()
    metrics: dict[ScoreName, tuple[float | None, dict[str, int]]] = {
        "record_f1": f1(same_ids, len(gold), len(predicted)),
        "assignment_f1": f1(len(pairs), len(gold), len(predicted)),
        "stage_f1": f1(len(set(route) & set(taken)), len(route), len(taken)),
        "sequence_exact": (int(route == taken), {"gold_stages": len(route), "predicted_stages": len(taken)}),
        "value_accuracy": _accuracy(wrong_values, with_value),
        "unit_accuracy": _accuracy(len(bad_units), with_unit),
        "field_accuracy": _accuracy(wrong_fields, with_fields),
        "ternary_score": (
            (len(right) - wrong) / slots if slots else 1.0,
            {"right": len(right), "abstained": len(unresolved), "wrong": wrong},
        ),
    }
    found: dict[str, tuple[str, list[Json]]] = {
        "unresolved_record": ("unresolved_records", [entry.raw for entry in unresolved]),
        "missing_record": ("missing_records", [entry.raw for entry in missing]),
        "extra_record": ("extra_records", [entry.raw for entry in extra]),
        "wrong_stage": ("wrong_stage", _sides(moved)),
        "unit_mismatch": ("unit_mismatches", _sides(bad_units)),
        "value_mismatch": ("value_mismatches", mismatches),
        "stage_sequence_mismatch": (
            "stage_sequence",
            [{"gold": route, "predicted": taken}] if route != taken else [],
        ),
    }
    return ArtifactScore(
        evaluator=EVALUATOR_VERSION,
        summary={name: value for name, (value, _) in metrics.items()},
        counts={name: counts for name, (_, counts) in metrics.items()},
        diff=dict(found.values()),
        causes=tuple(cause for cause, (_, items) in found.items() if items),
        matched=[(first.raw, second.raw) for first, second in right[:MOST_MATCHED_KEPT]],
        fields=kind.fields.model_dump(exclude={"sequence"}),
    )


def _refuse_masks(gold: Iterable[ArtifactRecord], document: Document) -> None:
    """A queue stores both documents masked, and two masks are equal whatever they hide."""
    for entry in gold:
        for name, value in entry.others:
            if MARK in str(value):
                raise FaultError(
                    "bad_gold", f"{document.name}: the {name} of {entry.id} is {entry.raw[name]}"
                )


def _sides(pairs: Iterable[Pair]) -> list[Json]:
    return [{"gold": gold.raw, "predicted": predicted.raw} for gold, predicted in pairs]


def _stages(entries: Sequence[ArtifactRecord]) -> list[str]:
    """List the stages in order of first appearance. Records with a sequence come first, in that sequence."""
    numbered = sorted((entry for entry in entries if entry.sequence is not None), key=attrgetter("sequence"))
    return [
        stage for stage in dict.fromkeys(entry.stage for entry in (*numbered, *entries)) if stage is not None
    ]


def _entries(
    document: Document, kind: ArtifactType, cause: str, compared: Container[str] | None = None
) -> list[ArtifactRecord]:
    content = document.content
    listed = content if isinstance(content, list) else find(kind.records, content)
    return _read(listed, kind.fields, f"{document.name}: {kind.records}", cause, compared)


def _read(
    listed: Json, fields: RecordFields, where: str, cause: str, compared: Container[str] | None = None
) -> list[ArtifactRecord]:
    """Read records. Of their other fields, those in `compared` are kept, or by default all."""
    if not isinstance(listed, list):
        raise FaultError(cause, f"{where} is {'missing' if listed is None else 'not a list'}")
    named = set(fields.model_dump().values())
    entries = []
    for index, raw in enumerate(listed):
        name = id_text(raw.get(fields.id)) if isinstance(raw, dict) else None
        try:
            if name is None or name.isspace():
                has = f"its fields are {shown(list(raw))}" if isinstance(raw, dict) else "it is no object"
                raise ValueError(f"has no {fields.id}: {has}")
            others = [key for key in raw if key not in named and (compared is None or key in compared)]
            entries.append(
                ArtifactRecord(
                    unicodedata.normalize("NFC", name).strip(),
                    _text(raw.get(fields.stage), fields.stage),
                    _decimal(raw.get(fields.value), fields.value),
                    _unit(_text(raw.get(fields.unit), fields.unit)),
                    _decimal(raw.get(fields.sequence), fields.sequence),
                    tuple((key, comparable(raw[key])) for key in others),
                    index,
                    raw,
                )
            )
        except ValueError as error:
            label = f" ({name})" if name else ""
            raise FaultError(cause, f"{where}[{index}]{label} {error}") from None
    return entries


def _text(value: Json, field: str) -> str | None:
    if isinstance(value, dict | list):
        raise ValueError(f"has a {field} that is not text: {shown(value)}")
    if value is None or value == "":
        return None
    return unicodedata.normalize("NFC", id_text(value) or str(value))


def _decimal(value: Json, field: str) -> Decimal | None:
    if value is None:
        return None
    if type(value) is int:
        return Decimal(value)
    if (number := plain_number(str(value))) is None:
        raise ValueError(f"has a {field} that is not a plain number: {shown(value)}")
    return number


@lru_cache(maxsize=1000)
def _unit(text: str | None) -> str:
    return "".join(unicodedata.normalize("NFKC", text or "").casefold().split())
