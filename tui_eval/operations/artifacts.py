"""Scores one artifact against its gold, with or without a workspace."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from pydantic import TypeAdapter, ValidationError

from tui_eval.checks.artifacts import check_scores, evaluate, type_of
from tui_eval.checks.artifacts.documents import read_document, read_gold
from tui_eval.model.artifact_settings import MinScores, Tolerance
from tui_eval.model.causes import CAUSES
from tui_eval.model.errors import FaultError, UsageError
from tui_eval.operations.location import Location
from tui_eval.redaction import Masker
from tui_eval.reports.artifact import ArtifactReport, artifact_report


def minimums(given: Sequence[str]) -> MinScores:
    if not given:
        return {}
    pairs = (each.partition("=") for each in given)
    try:
        return TypeAdapter(MinScores).validate_python({name: least for name, _, least in pairs})
    except ValidationError as error:
        raise UsageError(
            f"--min: {error.errors()[0]['msg']}.", "Write it like --min record_f1=0.9."
        ) from None


def score_files(
    location: Location,
    gold_file: Path,
    file: Path,
    case: str | None,
    tolerance: dict[str, str],
    least: MinScores,
) -> tuple[ArtifactReport, list[str]]:
    """Returns the report and each minimum that is not met. `tolerance` overrides the config's."""
    workspace = location.workspace() if location.config.is_file() else None
    types = workspace.artifact_types if workspace else {}
    keys = workspace.sensitive_keys if workspace else frozenset[str]()
    gold = read_gold(gold_file, str(gold_file), case or file.stem)
    predicted = read_document(file, str(file))
    try:
        kind = type_of(gold, predicted, types)
        if tolerance:
            kind = kind.model_copy(update={"tolerance": Tolerance.model_validate(tolerance)})
        score = evaluate(gold, predicted, {"default": kind})
    except FaultError as fault:
        detail = Masker().learning(keys, [gold.content, predicted.content]).mask(fault.detail)
        raise UsageError(f"{detail}.", CAUSES[fault.cause].next_step) from None
    except ValidationError as error:
        raise UsageError(
            f"The tolerance is wrong: {error.errors()[0]['msg']}.", "Write it like 0.01."
        ) from None
    score = replace(score, diff=Masker().learning(keys, score.diff).mask(score.diff))
    unmet = [check.detail for check in check_scores(score, least) if check.cause] if least else []
    return artifact_report(gold, predicted, score), unmet
