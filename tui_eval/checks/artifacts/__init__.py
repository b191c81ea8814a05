"""The one evaluator of artifacts, however they arrive."""

from collections.abc import Iterator, Mapping

from tui_eval.checks.artifacts import effects, records
from tui_eval.checks.artifacts.documents import verify_checksum
from tui_eval.checks.outcomes import decided, failed, unusable
from tui_eval.checks.schemas import check_against_schema
from tui_eval.model.artifact import ArtifactScore, Document, ScoreName
from tui_eval.model.artifact_settings import ArtifactType
from tui_eval.model.causes import CAUSES
from tui_eval.model.errors import FaultError
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.values import id_text, shown

_DIFF_OF = {
    "value_mismatch": "value_mismatches",
    "unit_mismatch": "unit_mismatches",
    "wrong_stage": "wrong_stage",
    "stage_sequence_mismatch": "stage_sequence",
    "digest_mismatch": "digest_mismatches",
}
_EXPLAINED_BY: dict[ScoreName, tuple[str, ...]] = {
    "record_f1": ("missing_record", "extra_record", "unresolved_record"),
    "assignment_f1": ("wrong_stage", "missing_record", "extra_record", "unresolved_record"),
    "stage_f1": ("stage_sequence_mismatch",),
    "sequence_exact": ("stage_sequence_mismatch",),
    "value_accuracy": ("value_mismatch",),
    "unit_accuracy": ("unit_mismatch",),
    "field_accuracy": ("value_mismatch",),
}
_NEVER_ALLOWED = ("forbidden_path", "policy_violation", "digest_mismatch")


def _schema_id(document: Document) -> str | None:
    return id_text(document.content.get("schema_id")) if isinstance(document.content, dict) else None


def type_of(gold: Document, predicted: Document, types: Mapping[str, ArtifactType]) -> ArtifactType:
    wanted = _schema_id(gold)
    given = _schema_id(predicted)
    if wanted and given and wanted != given:
        raise FaultError(
            "unknown_schema", f"{predicted.name} has the schema_id {given}; its gold has {wanted}"
        )
    if (name := wanted or given) and name not in types and types.keys() - {"default"}:
        raise FaultError("unknown_schema", f"unknown schema_id {name}; the config has {', '.join(types)}")
    return types.get(name or "") or types.get("default") or ArtifactType()


def evaluate(gold: Document, predicted: Document, types: Mapping[str, ArtifactType]) -> ArtifactScore:
    """Raises FaultError if either document cannot be scored. A type's `json_schema` has been loaded."""
    kind = type_of(gold, predicted, types)
    verify_checksum(gold, "bad_gold")
    verify_checksum(predicted, "bad_checksum")
    if isinstance(kind.json_schema, dict):
        fit = check_against_schema("schema", predicted.name, predicted.content, kind.json_schema, None)
        if fit.cause:
            raise FaultError("invalid_artifact" if fit.status == "failed" else fit.cause, fit.detail)
    if effects.is_effect(gold.content, kind):
        return effects.score(gold, predicted, kind)
    return records.score(gold, predicted, kind)


def validate_gold(gold: Document, types: Mapping[str, ArtifactType]) -> None:
    kind = type_of(gold, gold, types).model_copy(update={"json_schema": None})
    empty: Json = {"created": []} if effects.is_effect(gold.content, kind) else []
    evaluate(gold, Document(name="", content=empty, checksum=""), {"default": kind})


def differences(score: ArtifactScore, cause: str) -> list[Json]:
    return score.diff[_DIFF_OF.get(cause, f"{cause}s")]


def scored_part(score: ArtifactScore, cause: str, difference: Json) -> Json:
    """Without a record's other fields, which would crowd out what differs."""

    if cause == "value_mismatch" and "fields" in difference:
        names = [score.fields["id"], *difference["fields"]]
        return {side: {name: difference[side].get(name) for name in names} for side in ("gold", "predicted")}

    def of(record: Json) -> Json:
        if not (score.fields and isinstance(record, dict)):
            return record
        return {name: record[name] for name in score.fields.values() if name in record}

    return {side: of(each) for side, each in difference.items()} if cause in _DIFF_OF else of(difference)


def check_scores(score: ArtifactScore, minimums: Mapping[ScoreName, float]) -> Iterator[CheckResult]:
    """Without minimums every difference fails. With them, only a score below its own does."""
    failing = [cause for cause in score.causes if not minimums or cause in _NEVER_ALLOWED]
    for metric, least in minimums.items():
        if metric not in score.summary:
            yield unusable(f"artifact.{metric}", f"this kind of artifact has no {metric}")
            continue
        value = score.summary[metric]
        holds = not score.causes if value is None else value >= least
        causes = [cause for cause in _EXPLAINED_BY.get(metric, ()) if cause in score.causes] or score.causes
        failing += [] if holds else causes
        detail = f"{metric} is {'not measurable' if value is None else format(value, '.4g')}, at least {least:g} needed"
        cause = next(iter(causes), "missing_record")
        yield decided(f"artifact.{metric}", holds, cause, detail, expected=least, actual=value)
    for cause in dict.fromkeys(failing):
        found = differences(score, cause)
        more = f", and {len(found) - 1:,} more" if len(found) > 1 else ""
        detail = f"{CAUSES[cause].label.lower()}: {shown(scored_part(score, cause, found[0]), 200)}{more}"
        yield failed(f"artifact.{cause}", cause, detail, actual=found[:20])
    if not minimums and not failing:
        yield decided("artifact", True, "", "the artifact matches its gold")
