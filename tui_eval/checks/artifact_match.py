"""A structured artifact against its gold."""

from collections.abc import Iterator

from tui_eval.checks.artifacts import check_scores
from tui_eval.checks.base import Check, Contribution, decided_results
from tui_eval.checks.context import Context
from tui_eval.checks.mistakes import Known, Mistake, unknown
from tui_eval.checks.outcomes import failed
from tui_eval.model.artifact_settings import ArtifactExpects
from tui_eval.model.result import CheckResult, Evidence

_SIDE_EFFECTS = ("artifact.forbidden_path", "artifact.policy_violation")


class ArtifactMatch(Check):
    """The artifact scores well enough against its gold."""

    artifact: ArtifactExpects

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        if self.artifact.path and (obstacle := context.scope.obstacle("artifact", self.artifact.path)):
            yield obstacle
            return
        scoring = context.scoring
        assert scoring, "an artifact that can be found is scored before it is checked"
        if scoring.score is None:
            yield failed("artifact", "invalid_artifact", scoring.invalid)
        else:
            yield from check_scores(scoring.score, self.artifact.min_scores or scoring.default_minimums)

    def mistakes(self, known: Known) -> Iterator[Mistake]:
        if diagnose := self.artifact.diagnose:
            yield from unknown(
                ("artifact", "diagnose", "rubric"), "rubric", diagnose.rubric, known.rubric_files
            )

    def measure(self, evidence: Evidence) -> Contribution:
        if evidence.artifact is None or evidence.artifact.score is None:
            return {}
        effects = [result for result in decided_results(evidence) if result.name in _SIDE_EFFECTS]
        return {
            "scores": evidence.artifact.score.summary,
            "side_effects": sum(len(result.actual) for result in effects),
        }

    def asks_the_same(self, before: object, result: CheckResult) -> bool:
        """The type of artifact, which is in the config, may have changed."""
        return False
