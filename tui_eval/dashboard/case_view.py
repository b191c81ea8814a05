"""One case as its tabs see it. What only some of them need is read when first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from tui_eval.dashboard.wrong_values import wrong_places
from tui_eval.model.grades import JudgeCall
from tui_eval.model.result import Attempt, CaseDetail, CaseRow, CheckResult, Finding, Judgement
from tui_eval.model.run import Run
from tui_eval.model.trace import Trace, Turn
from tui_eval.presentation.baseline import Baseline
from tui_eval.presentation.cases import has_trace
from tui_eval.presentation.judges import blind_spots
from tui_eval.presentation.waterfall import TimedTurn, agent_time, waterfall
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.verdict.outcome import standing
from tui_eval.verdict.steps import located_calls, step_of

RUNS_BACK = 11


class TurnsView(Protocol):
    """A conversation as its rendering sees it, whether it is a case's or a chat's."""

    @property
    def turns(self) -> Sequence[Turn]: ...

    @property
    def objections(self) -> dict[int, dict[int | None, list[CheckResult]]]: ...

    def is_open(self, turn: Turn) -> bool: ...

    def excerpts(self, turn: int) -> list[str]: ...

    def wrong_places(self, turn: int, index: int) -> list[str]: ...


@dataclass
class CaseView:
    """A case with the evidence of one attempt, and the way to its earlier runs."""

    store: Store
    run: Run
    detail: CaseDetail
    baseline: Baseline | None = None
    running: bool = False
    """The trace is that of an attempt which is still under way, and so `detail` has no attempt."""
    _wrong_places: dict[tuple[int, int], list[str]] = field(default_factory=dict, init=False)

    @property
    def attempts(self) -> list[Attempt]:
        return [event for event in self.detail.events if isinstance(event, Attempt)]

    @property
    def in_force(self) -> bool:
        """Whether the attempt on show is the one that decided the outcome."""
        decided = self.detail.row.standing
        attempt = self.detail.attempt
        return bool(decided and attempt and decided.attempt == attempt.number)

    @property
    def finding(self) -> Finding | None:
        """Of the attempt on show. None while that awaits its judges."""
        decided = self.detail.row.standing
        attempt = self.detail.attempt
        if decided and self.in_force:
            return decided.finding
        return finding_of(attempt, self.detail) if attempt else None

    @property
    def trace(self) -> Trace | None:
        return self.detail.evidence.trace if has_trace(self.detail.row) else None

    @property
    def turns(self) -> Sequence[Turn]:
        return self.trace.turns if self.trace else ()

    @property
    def judge_calls(self) -> list[JudgeCall]:
        attempt = self.detail.attempt
        return [call for call in self.detail.judge_calls if attempt and call.attempt == attempt.number]

    def is_open(self, turn: Turn) -> bool:
        """Whether the agent is still working on this turn, so that what it lacks is no fault."""
        return self.running and turn is self.turns[-1] and turn.ending == "unfinished"

    def excerpts(self, turn: int) -> list[str]:
        """What the checks object to in the answer of a turn, counted from 1."""
        checks = self.detail.evidence.checks
        return [
            text for check in checks if turn == (check.turn or len(self.turns)) for text in check.excerpts
        ]

    @property
    def wrong_checks(self) -> list[CheckResult]:
        return [
            check for check in self.detail.evidence.checks if check.status in ("failed", "error", "warned")
        ]

    @cached_property
    def objections(self) -> dict[int, dict[int | None, list[CheckResult]]]:
        """The wrong checks by turn, and then by the index of their call. An answer's are under None."""
        found: dict[int, dict[int | None, list[CheckResult]]] = {}
        trace = self.trace
        if trace and self.wrong_checks:
            calls = list(located_calls(trace))
            for check in self.wrong_checks:
                if step := step_of(check, calls, trace):
                    found.setdefault(step.turn, {}).setdefault(step.call, []).append(check)
        return found

    def wrong_places(self, turn: int, index: int) -> list[str]:
        """Where the values stand that the checks object to in a call."""
        if (turn, index) not in self._wrong_places:
            call = list(self.turns[turn - 1].every_call())[index].call
            checks = self.objections[turn][index]
            self._wrong_places[turn, index] = [
                place for check in checks for place in wrong_places(check, call)
            ]
        return self._wrong_places[turn, index]

    @cached_property
    def waterfall(self) -> list[TimedTurn]:
        return waterfall(self.turns)

    @property
    def agent_seconds(self) -> float | None:
        """What the turns took, by the target's times where it gave them."""
        attempt = self.detail.attempt
        if attempt is None or attempt.mistimed:
            return None
        return agent_time(self.waterfall) or attempt.latency

    @cached_property
    def before(self) -> "CaseView | None":
        """The same case in the baseline."""
        if self.baseline is None:
            return None
        row = cases.find(self.store, self.baseline.run.key, self.detail.row.info.id)
        return CaseView(self.store, self.baseline.run, cases.detail(self.store, row.key)) if row else None

    @cached_property
    def past(self) -> list[tuple[Run, CaseRow]]:
        """In this run and comparable earlier ones, newest first."""
        earlier = runs.earlier_in_lineage(self.store, self.run.spec, self.run, RUNS_BACK)
        found = ((run, cases.find(self.store, run.key, self.detail.row.info.id)) for run in earlier)
        return [(self.run, self.detail.row), *((run, row) for run, row in found if row)]


def finding_of(attempt: Attempt, detail: CaseDetail) -> Finding | None:
    """What one attempt came to by itself."""
    own = [
        event
        for event in detail.events
        if event is attempt or (isinstance(event, Judgement) and event.attempt == attempt.number)
    ]
    alone = standing(own)
    return alone.finding if alone else None


def judge_warnings(calls: Sequence[JudgeCall], trace: Trace | None) -> list[str]:
    """The blind spots of the judges that made these calls, as sentences."""
    models = {call.judge: call.model for call in calls}
    warnings = blind_spots(models.values(), [trace.model] if trace else [])
    return [f"{warning[0].upper()}{warning[1:]}." for warning in warnings]
