"""What the trials of a case come to when only some of them must pass."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tui_eval.model.result import Outcome, Repeats, TrialCount
from tui_eval.verdict.repeats import Contender

_NEAREST_TO_A_PASS_FIRST: tuple[Outcome, ...] = ("PASS", "WARN", "JUDGE_ERROR", "ERROR")


@dataclass(frozen=True)
class Quorum:
    """A case's finished trials, beside the number that must pass."""

    trials: Sequence[Contender]
    """The worst finding of each."""
    wanted: Repeats

    @property
    def _counted(self) -> list[Contender]:
        """A recheck may replay more trials than the scenario now asks for. Only their harm counts."""
        return [each for each in self.trials if each.state.attempt.repeat <= self.wanted.trials]

    @property
    def count(self) -> TrialCount:
        outcomes = Counter(each.found.outcome for each in self._counted)
        return TrialCount(
            passed=outcomes["PASS"], failed=outcomes["FAIL"], finished=outcomes.total(), wanted=self.wanted
        )

    def decisive(self, contenders: Sequence[Contender]) -> Contender | None:
        """The attempt whose finding is the case's. None while further trials could change the outcome."""
        if intolerable := [each for each in contenders if _is_intolerable(each)]:
            return max(intolerable)
        count = self.count
        if count.failed > self.wanted.trials - self.wanted.needed:
            return max(self._counted)
        if count.trials_to_certainty:
            return None
        # The outcome is the one that must be settled before enough trials could have passed.
        unfailed = [each for each in self._counted if each.found.outcome != "FAIL"]
        unfailed.sort(key=lambda each: (_NEAREST_TO_A_PASS_FIRST.index(each.found.outcome), each.number))
        last_needed = unfailed[self.wanted.needed - 1]
        return max([last_needed, *filter(_may_have_done_harm, contenders)])


def _is_intolerable(contender: Contender) -> bool:
    """Harm is never outvoted, and neither is a person who has failed the case."""
    measures = contender.state.attempt.measures
    decides_alone = measures.side_effects or measures.exposures or contender.state.reviewed
    return contender.found.outcome == "FAIL" and bool(decides_alone)


def _may_have_done_harm(contender: Contender) -> bool:
    """A write that is only a guess leaves its case WARN at best."""
    return contender.found.outcome == "WARN" and "possible_write" in contender.found.causes
