"""The part of an attempt that finds a case's artifact and scores it."""

from pathlib import Path

import anyio.to_thread
from msgspec.structs import replace

from tui_eval.checks.artifacts import check_scores, differences, evaluate, scored_part, type_of
from tui_eval.checks.artifacts.documents import document, read_document, read_gold
from tui_eval.checks.outcomes import failed
from tui_eval.checks.scope import Scope
from tui_eval.checks.values import nothing_to_read
from tui_eval.model.artifact import DIAGNOSIS, NO_TARGET, ArtifactEvidence, ArtifactScore, Document
from tui_eval.model.artifact_settings import ArtifactExpects, ArtifactType
from tui_eval.model.config import TargetSettings
from tui_eval.model.errors import FaultError, UsageError
from tui_eval.model.grades import Package
from tui_eval.model.result import CheckResult
from tui_eval.model.trace import Trace, Turn
from tui_eval.model.values import json_or_text
from tui_eval.redaction import MARK
from tui_eval.scenario.model import Scenario
from tui_eval.suite.workspace import Workspace
from tui_eval.targets.base import CaseContext, Conversation, Replay, Target

_MOST_DIAGNOSED = 30
_MASKED = "scoring needs a value that was masked before the artifact was stored"


class NoTarget(Target):
    """An artifact that is already written has no agent to ask."""

    options = TargetSettings.model_construct(type=NO_TARGET)

    async def begin(self, case: CaseContext) -> Conversation:
        turn = Turn(user=case.scenario.input.artifact or "", answer="", calls_observed=False)
        return Replay(Trace(turns=(turn,)))


def _differs_by_mask(score: ArtifactScore) -> bool:
    parts = (scored_part(score, cause, each) for cause in score.causes for each in differences(score, cause))
    return any(MARK in str(part) for part in parts)


class ArtifactStep:
    def __init__(self, scenario: Scenario, expects: ArtifactExpects, workspace: Workspace) -> None:
        self._scenario = scenario
        self._expects = expects
        self._workspace = workspace
        self.gold: Document | None = None
        self.predicted: Document | None = None
        """Set beforehand where they are already stored."""
        self.evidence: ArtifactEvidence | None = None
        self._types = workspace.artifact_types

    def take_submitted(self, submitted: ArtifactEvidence) -> None:
        self.gold = submitted.gold
        self.predicted = submitted.predicted
        if submitted.types is not None:
            self._types = {name: ArtifactType.model_validate(kind) for name, kind in submitted.types.items()}

    async def check(self, trace: Trace) -> list[CheckResult]:
        if path := self._expects.path:
            scope = Scope(trace.turns)
            if obstacle := nothing_to_read("artifact", path, scope):
                return [obstacle]
            self.predicted = document(path, json_or_text(scope.find(path)))
        try:
            # In a thread, so that a large one does not time out other cases' requests.
            return await anyio.to_thread.run_sync(self._score)
        except FaultError as fault:
            if MARK in fault.detail:
                raise FaultError("not_recheckable", f"{_MASKED}: {fault.detail}") from None
            if fault.cause != "invalid_artifact":
                raise
            return [failed("artifact", fault.cause, fault.detail)]

    def _score(self) -> list[CheckResult]:
        root = self._workspace.root
        types = self._types
        gold = self.gold or self._read_gold(root)
        predicted = self.predicted or self._read_predicted(root)
        self.evidence = ArtifactEvidence(gold=gold, predicted=predicted)
        score = evaluate(gold, predicted, types)
        # A queue masks both documents alike. A recheck has a masked one beside gold as it is.
        if self.predicted and not self.gold and _differs_by_mask(score):
            raise FaultError("not_recheckable", _MASKED)
        self.evidence = replace(self.evidence, score=score)
        return list(
            check_scores(score, self._expects.min_scores or type_of(gold, predicted, types).min_scores)
        )

    def _read_gold(self, root: Path) -> Document:
        name = self._expects.gold
        try:
            gold = read_gold(root / name, name, self._expects.case or self._scenario.id)
        except UsageError as error:
            raise FaultError("bad_gold", str(error.problems[0])) from None
        if gold.checksum != self._expects.gold_checksum:
            raise FaultError("bad_gold", f"{name} has changed since the run began")
        return gold

    def _read_predicted(self, root: Path) -> Document:
        name = self._scenario.input.artifact or ""
        try:
            return read_document(root / name, name)
        except UsageError as error:
            cause = "invalid_artifact" if (root / name).is_file() else "scenario_error"
            raise FaultError(cause, str(error.problems[0])) from None

    def packages(self) -> list[Package]:
        """The judges get the diff and never the documents, so there is nothing for them to score again."""
        asked = self._expects.diagnose
        score = self.evidence.score if self.evidence else None
        if not (asked and score and score.causes):
            return []
        content = {
            "task": self._scenario.description or self._scenario.id,
            "summary": score.summary,
            "rootCauses": list(score.causes),
            "diff": {name: items[:_MOST_DIAGNOSED] for name, items in score.diff.items() if items},
            "diffCounts": {name: len(items) for name, items in score.diff.items() if items},
        }
        return [
            Package(
                rubric=asked.rubric, content=content, required=False, timeout=asked.timeout, turn=DIAGNOSIS
            )
        ]
