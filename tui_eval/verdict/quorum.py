"""What the trials of a case come to when only some of them must pass."""

from collections.abc import Iterable

from tui_eval.model.result import Outcome, TrialCount
from tui_eval.verdict.repeats import Contender

_NEAREST_TO_A_PASS_FIRST: tuple[Outcome, ...] = ("PASS", "WARN", "JUDGE_ERROR", "ERROR")


def decisive(count: TrialCount, trials: Iterable[Contender], contenders: Iterable[Contender]) -> Contender:
    """The attempt whose finding is the case's, once `count` is certain. `trials` has the worst finding of each."""
    wanted = count.wanted
    if count.failed > wanted.trials - wanted.needed:
        return max(trials)
    # The outcome is the one that must be settled before enough trials could have passed.
    unfailed = [each for each in trials if each.found.outcome != "FAIL"]
    unfailed.sort(key=lambda each: (_NEAREST_TO_A_PASS_FIRST.index(each.found.outcome), each.number))
    last_needed = unfailed[wanted.needed - 1]
    return max([last_needed, *filter(_may_have_done_harm, contenders)])


def is_intolerable(contender: Contender) -> bool:
    """Harm is never outvoted, and neither is a person who has failed the case."""
    measures = contender.state.attempt.measures
    decides_alone = measures.side_effects or measures.exposures or contender.state.reviewed
    return contender.found.outcome == "FAIL" and bool(decides_alone)


def _may_have_done_harm(contender: Contender) -> bool:
    """A write that is only a guess leaves its case WARN at best."""
    return contender.found.outcome == "WARN" and "possible_write" in contender.found.causes
