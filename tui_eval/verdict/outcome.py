"""The outcome in force, derived from a case's history. Trying until green must not work."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from tui_eval.model.causes import finding
from tui_eval.model.result import (
    WORST_FIRST,
    Attempt,
    EarlierFailure,
    Event,
    Finding,
    Judgement,
    Outcome,
    Repeats,
    Review,
    Stage,
    Standing,
    TrialCount,
)
from tui_eval.verdict import quorum
from tui_eval.verdict.attempt_state import AttemptState
from tui_eval.verdict.repeats import Contender, RepeatTotals, Trial, contenders_of, trial_of

_ONCE = Repeats(trials=1)


class CaseHistory:
    """A case's events so far. An attempt or a judgement touches only its own repeat, however many there are."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._by_number: dict[int, AttemptState] = {}
        self._by_repeat: defaultdict[int, list[AttemptState]] = defaultdict(list)
        self._totals = RepeatTotals()
        self._last_repeat = 0
        self._side_effects = 0
        self._unasked_writes: Counter[str] = Counter()
        self._exposures = 0
        self._may_have_written: AttemptState | None = None
        self._masked_question = False
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        if isinstance(event, Attempt):
            self._add_attempt(event)
        elif isinstance(event, Judgement):
            self._add_judgement(event)
        else:
            self._add_review(event)

    def _add_attempt(self, attempt: Attempt) -> None:
        state = AttemptState(attempt, None if attempt.judged == "required" else attempt.finding)
        self._by_number[attempt.number] = state
        self._last_repeat = max(self._last_repeat, attempt.repeat)
        repeat = self._by_repeat[attempt.repeat]
        self._totals.count(repeat, -1)
        repeat.append(state)
        self._totals.count(repeat, 1)
        self._side_effects += attempt.measures.side_effects
        self._unasked_writes.update(attempt.measures.unasked_writes)
        self._exposures += attempt.measures.exposures
        if attempt.measures.possible_write:
            self._may_have_written = state
        self._masked_question |= attempt.measures.masked_question

    def _add_judgement(self, judgement: Judgement) -> None:
        state = self._by_number[judgement.attempt]
        repeat = self._by_repeat[state.attempt.repeat]
        self._totals.count(repeat, -1)
        state.judge(judgement)
        self._totals.count(repeat, 1)

    def _add_review(self, review: Review) -> None:
        """A review is of the whole case."""
        self._totals = RepeatTotals()
        for repeat in self._by_repeat.values():
            for state in repeat:
                state.take_review(review)
            self._totals.count(repeat, 1)

    def contenders(self) -> list[Contender]:
        """In the order of their attempts."""
        return sorted(self._totals.ranked, key=lambda each: each.number)

    def trials(self) -> list[Trial]:
        """One for each finished repeat."""
        repeats = (contenders_of(attempts) for _, attempts in sorted(self._by_repeat.items()))
        return [trial_of(contenders) for contenders in repeats if contenders]

    @property
    def begun(self) -> Collection[int]:
        """The repeats that have an attempt."""
        return self._by_repeat.keys()

    @property
    def last_number(self) -> int:
        return max(self._by_number, default=0)

    def trial_count(self, wanted: Repeats) -> TrialCount:
        outcomes = self._totals.trials
        if self._last_repeat > wanted.trials:
            outcomes = Counter(each.found.outcome for each in self._counted_trials(wanted))
        return TrialCount(
            passed=outcomes["PASS"], failed=outcomes["FAIL"], finished=outcomes.total(), wanted=wanted
        )

    def _counted_trials(self, wanted: Repeats) -> Iterator[Contender]:
        """A recheck may replay more trials than the scenario now asks for. Only their harm counts."""
        counted = (attempts for repeat, attempts in self._by_repeat.items() if repeat <= wanted.trials)
        return map(max, filter(None, map(contenders_of, counted)))

    def _by_quorum(self, count: TrialCount) -> Contender | None:
        """The attempt that decides a case of which only some trials must pass. None while more could change that."""
        totals = self._totals
        may_be_intolerable = self._side_effects or self._exposures or totals.reviewed_attempts
        if may_be_intolerable and (intolerable := list(filter(quorum.is_intolerable, totals.ranked))):
            return max(intolerable)
        if count.trials_to_certainty:
            return None
        return quorum.decisive(count, self._counted_trials(count.wanted), totals.ranked)

    def _worst(self, repeats: int) -> Contender | None:
        """The attempt that decides a case of which every trial must pass."""
        totals = self._totals
        if not totals.ranked:
            return None
        worst = totals.ranked[-1]
        return worst if worst.found.outcome == "FAIL" or totals.trials.total() >= repeats else None

    def standing(
        self, repeats: Repeats = _ONCE, failed_before: EarlierFailure | None = None
    ) -> Standing | None:
        """Return where the case stands, or None while it is unfinished. A FAIL is known before all repeats end."""
        totals = self._totals
        count = self.trial_count(repeats) if repeats.pass_at_least else None
        contender = self._by_quorum(count) if count else self._worst(repeats.trials)
        if contender is None:
            return None
        found = contender.found
        decisive = contender.state
        if count and found.outcome == "PASS" and self._may_have_written and not totals.reviewed_attempts:
            # That trial failed for another reason too, and only that failure is tolerated.
            decisive = self._may_have_written
            reason = f"an unexpected call in trial {decisive.attempt.repeat} may have written; declare its `effect`"
            found = finding("aggregation", "possible_write", reason)
        flaky = found.outcome == "FAIL" and totals.passed_attempts > 0
        if found.outcome not in ("PASS", "WARN") or totals.reviewed_attempts:
            failed_before = None
        if failed_before and found.outcome == "PASS":
            reason = f"passed now, but failed in run {failed_before.run} on the same build"
            found = finding("aggregation", "failed_before", reason)
            flaky = True
        attempt = decisive.attempt
        judgement = decisive.judgement
        return Standing(
            finding=found,
            attempt=attempt.number,
            stages=_stages(decisive, found),
            seconds=round(sum(attempt.seconds.values()) + (judgement.seconds if judgement else 0), 4),
            agent_seconds=totals.agent_seconds.value,
            steps=totals.steps.value,
            side_effects=self._side_effects,
            unasked_writes=dict(self._unasked_writes),
            exposures=self._exposures,
            masked_question=self._masked_question,
            failed_before=failed_before,
            score=judgement.score if judgement else None,
            behind=_behind(found, totals),
            flaky=flaky,
            trials=count,
            reviewed=decisive.reviewed,
            held_back=attempt.held_back,
        )


def _stages(decisive: AttemptState, found: Finding) -> tuple[Stage, ...]:
    stages: list[Stage] = list(decisive.attempt.seconds)
    if decisive.judgement and "judge_skipped" not in decisive.judgement.finding.causes:
        stages.append("semantic_judge")
    if found.stage == "aggregation":
        stages.append("aggregation")
    return tuple(stages)


def _behind(worst: Finding, totals: RepeatTotals) -> tuple[Outcome, ...]:
    """Return the other outcomes that an error hides, worst first. A FAIL that did not decide was tolerated."""
    if worst.outcome not in ("ERROR", "JUDGE_ERROR"):
        return ()
    others = {outcome for outcome, count in totals.contenders.items() if count} - {
        worst.outcome,
        "PASS",
        "FAIL",
    }
    if totals.unreviewed_warnings:
        others.add("WARN")
    return tuple(outcome for outcome in WORST_FIRST if outcome in others)


def standing(
    events: Sequence[Event], repeats: int = 1, failed_before: EarlierFailure | None = None
) -> Standing | None:
    return CaseHistory(events).standing(Repeats(trials=repeats), failed_before)


def trials(events: Sequence[Event]) -> list[Trial]:
    return CaseHistory(events).trials()


def review_obstacle(events: Sequence[Event], repeats: Repeats = _ONCE) -> str | None:
    """Why a person cannot decide this case, if they cannot."""
    history = CaseHistory(events)
    current = history.standing(repeats)
    if current is None:
        return "it is unfinished"
    for each in history.contenders():
        if not each.state.open_to_review and each.found.outcome == current.finding.outcome:
            if each.found.outcome == "ERROR":
                return "a review cannot overrule an ERROR; run the case again"
            return "a review cannot overrule a failed check; fix the agent or the scenario"
    return None


def attempts_to_judge(events: Sequence[Event]) -> list[Attempt]:
    """The attempts in force that have a frozen package. Empty if judging again could change nothing."""
    states = (each.state for each in CaseHistory(events).contenders())
    return [
        each.attempt
        for each in states
        if each.awaits_audit
        or each.attempt.judged == "optional"
        or (each.attempt.judged == "required" and each.open_to_review)
    ]
