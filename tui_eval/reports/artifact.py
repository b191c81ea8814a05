"""An artifact's result, as `artifact score` prints it and reports hold it."""

import msgspec

from tui_eval.model.artifact import ArtifactScore, Document, ScoreName
from tui_eval.model.causes import CAUSES
from tui_eval.model.record import Json


class ArtifactReport(msgspec.Struct, frozen=True, kw_only=True):
    """An artifact's scores against its gold, and the records that differ."""

    evaluator: str
    artifact: str
    checksum: str
    gold: str
    gold_checksum: str
    summary: dict[ScoreName, float | None]
    counts: dict[ScoreName, dict[str, int]]
    diff: dict[str, list[Json]]
    root_causes: list[dict[str, str]]


def artifact_report(gold: Document, predicted: Document, score: ArtifactScore) -> ArtifactReport:
    return ArtifactReport(
        evaluator=score.evaluator,
        artifact=predicted.name,
        checksum=predicted.checksum,
        gold=gold.name,
        gold_checksum=gold.checksum,
        summary=score.summary,
        counts=score.counts,
        diff=score.diff,
        root_causes=[{"code": code, "label": CAUSES[code].label} for code in score.causes],
    )
