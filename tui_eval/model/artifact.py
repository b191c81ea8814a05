"""An artifact's scores against its gold, and the documents behind them."""

import re
import unicodedata
from decimal import Decimal
from typing import Literal

from tui_eval.model.record import Json, Record
from tui_eval.model.structure import Code

EVALUATOR_VERSION = "artifact-v2"
"""Changes whenever the same two documents could score differently."""
NO_TARGET = "artifacts"
"""What a run calls the target of artifacts that are already written."""
DIAGNOSIS = 0
"""The `turn` of a package that is about an artifact, and not about an answer."""
ScoreName = Literal[
    "record_f1",
    "assignment_f1",
    "stage_f1",
    "sequence_exact",
    "value_accuracy",
    "unit_accuracy",
    "field_accuracy",
    "ternary_score",
    "path_f1",
]
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,100}(?:\.[0-9]{0,100})?|\.[0-9]{1,100})(?:[eE][-+]?[0-9]{1,3})?")


def plain_number(text: str) -> Decimal | None:
    """Read a number that can be scored. Return None for any other text, such as `1,200`."""
    if not _NUMBER.fullmatch(text):
        text = unicodedata.normalize("NFKC", text).strip()
        if not _NUMBER.fullmatch(text):
            return None
    return Decimal(text)


class ArtifactScore(Record, frozen=True, kw_only=True):
    """How well an artifact matches its gold, and where it differs."""

    summary: dict[ScoreName, float | None]
    counts: dict[ScoreName, dict[str, int]]
    diff: dict[str, list[Json]]
    causes: tuple[Code, ...]
    matched: list[tuple[Json, Json]] = []
    """The first pairs that agree, for a view to show."""
    fields: dict[str, str] = {}
    """What this type of artifact calls id, stage, value and unit."""
    evaluator: Code = "artifact-v1"
    """The version that made this score. The first version did not record itself."""


class Document(Record, frozen=True, kw_only=True):
    """An artifact or its gold, as it was read."""

    name: str
    content: Json
    checksum: str
    """The checksum of the content before it was masked."""


class ArtifactEvidence(Record, frozen=True, kw_only=True):
    """The two documents that a case compared, and their score."""

    gold: Document
    predicted: Document
    score: ArtifactScore | None = None
    types: dict[str, Json] | None = None
    """The config's artifact types when a job was submitted, which a worker's own may not be."""
