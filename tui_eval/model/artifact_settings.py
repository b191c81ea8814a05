"""How users describe their own types of artifact, and what they expect of one."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field

from tui_eval.model.artifact import ScoreName
from tui_eval.model.record import Json
from tui_eval.model.settings import JsonPath, Name, Seconds, Settings, Text
from tui_eval.model.structure import Code, Holds

MinScores = dict[ScoreName, Annotated[float, Field(ge=-1, le=1), Holds.STRUCTURE]]


class RecordFields(Settings):
    """What a type of artifact calls the fields of a record."""

    id: Text = "id"
    stage: Text = "stage"
    sequence: Text = "sequence"
    value: Text = "value"
    unit: Text = "unit"


class Tolerance(Settings):
    """A value may differ from gold by the larger of the two."""

    absolute: Annotated[Decimal, Field(ge=0)] = Decimal(0)
    relative: Annotated[Decimal, Field(ge=0, lt=1)] = Decimal(0)


class Diagnosis(Settings):
    """How judges are asked why an artifact differs from its gold."""

    rubric: Name = "artifact_diagnosis_v1"
    timeout: Seconds = 120
    """For all the judging of one artifact."""


class ArtifactType(Settings):
    """A type of artifact: where its records are, and how they are scored."""

    records: JsonPath = "records"
    fields: RecordFields = RecordFields()
    tolerance: Tolerance = Tolerance()
    json_schema: dict[str, Json] | Text | None = None
    """What a predicted artifact must fit: a JSON Schema, or a file that holds one."""
    min_scores: MinScores = {}
    """For scenarios and jobs that give none."""
    diagnose: Diagnosis | None = None


class ArtifactExpects(Settings):
    """The gold that a case's artifact must match, and how closely."""

    gold: Name
    """A file, or a locked dataset."""
    case: Name | None = None
    """Which case of the dataset; by default the scenario's id."""
    path: JsonPath | None = None
    """Where a tool's result has the artifact, unless it is `input.artifact`."""
    min_scores: MinScores = {}
    """Without any, every difference from gold fails."""
    diagnose: Diagnosis | None = None
    gold_checksum: Code | None = None
    """Loading fills this in, so that a run notices gold that changes under it."""
