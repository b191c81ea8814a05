"""Finds a case's artifact and its gold, and scores the one against the other."""

import anyio.to_thread
from msgspec.structs import replace

from tui_eval.checks.artifacts import differences, evaluate, scored_part, type_of
from tui_eval.checks.artifacts.documents import document, read_document, read_gold
from tui_eval.checks.context import Scoring
from tui_eval.checks.scope import Scope
from tui_eval.engine.stored import StoredAttempt
from tui_eval.model.artifact import ArtifactEvidence, ArtifactScore, Document
from tui_eval.model.artifact_settings import ArtifactExpects, ArtifactType
from tui_eval.model.errors import FaultError, UsageError
from tui_eval.model.trace import Trace
from tui_eval.model.values import json_or_text
from tui_eval.redaction import MARK
from tui_eval.scenario.model import Scenario
from tui_eval.suite.workspace import Workspace

_MASKED = "scoring needs a value that was masked before the artifact was stored"


class ArtifactScorer:
    """Scores the artifact of one attempt, if its scenario expects one.

    A queue has both documents as they were `submitted`. A recheck has the artifact as it was `stored`.
    """

    def __init__(
        self,
        scenario: Scenario,
        workspace: Workspace,
        *,
        submitted: ArtifactEvidence | None = None,
        stored: StoredAttempt | None = None,
    ) -> None:
        self._scenario = scenario
        self._workspace = workspace
        self._submitted = submitted
        self._stored = stored
        self.evidence: ArtifactEvidence | None = None

    async def score(self, trace: Trace) -> Scoring | None:
        """None where there is nothing to score. If an artifact was expected, its check says why."""
        expects = self._scenario.artifact
        if expects is None:
            return None
        known = self._submitted
        if self._stored:
            self._stored.require_same_input(self._scenario)
            known = self._stored.evidence.artifact
        predicted = known.predicted if known else None
        if expects.path:
            scope = Scope(trace.turns)
            if scope.obstacle("artifact", expects.path):
                return None
            predicted = document(expects.path, json_or_text(scope.find(expects.path)))
        try:
            # In a thread, so that a large one does not time out other cases' requests.
            return await anyio.to_thread.run_sync(self._score, expects, predicted)
        except FaultError as fault:
            if MARK in fault.detail:
                raise FaultError("not_recheckable", f"{_MASKED}: {fault.detail}") from None
            if fault.cause != "invalid_artifact":
                raise
            return Scoring(invalid=fault.detail)

    def _score(self, expects: ArtifactExpects, predicted: Document | None) -> Scoring:
        gold = self._submitted.gold if self._submitted else self._read_gold(expects)
        predicted = predicted or self._read_predicted()
        types = self._types()
        self.evidence = ArtifactEvidence(gold=gold, predicted=predicted)
        score = evaluate(gold, predicted, types)
        # A queue masks both documents alike. A recheck has a masked one beside gold as it is.
        if self._stored and _differs_by_mask(score):
            raise FaultError("not_recheckable", _MASKED)
        self.evidence = replace(self.evidence, score=score)
        return Scoring(score, default_minimums=type_of(gold, predicted, types).min_scores)

    def _types(self) -> dict[str, ArtifactType]:
        if self._submitted and self._submitted.types is not None:
            return {name: ArtifactType.model_validate(kind) for name, kind in self._submitted.types.items()}
        return self._workspace.artifact_types

    def _read_gold(self, expects: ArtifactExpects) -> Document:
        name = expects.gold
        try:
            gold = read_gold(self._workspace.root / name, name, expects.case or self._scenario.id)
        except UsageError as error:
            raise FaultError("bad_gold", str(error.problems[0])) from None
        if gold.checksum != expects.gold_checksum:
            raise FaultError("bad_gold", f"{name} has changed since the run began")
        return gold

    def _read_predicted(self) -> Document:
        name = self._scenario.input.artifact or ""
        path = self._workspace.root / name
        try:
            return read_document(path, name)
        except UsageError as error:
            cause = "invalid_artifact" if path.is_file() else "scenario_error"
            raise FaultError(cause, str(error.problems[0])) from None


def _differs_by_mask(score: ArtifactScore) -> bool:
    parts = (scored_part(score, cause, each) for cause in score.causes for each in differences(score, cause))
    return any(MARK in str(part) for part in parts)
