"""Gets a job's attempt its judgement: from the judges, or from an earlier run that has the same packages."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from tui_eval.engine.claim import Claim, RunnerContext
from tui_eval.engine.judgement import judge_attempt, not_judged, panel_of
from tui_eval.engine.kept_grades import KeptGrades, kept_grades
from tui_eval.engine.reuse import reusable
from tui_eval.engine.supervision import StoppedError
from tui_eval.model.errors import innermost
from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.result import Attempt, CaseDetail, Judgement

if TYPE_CHECKING:
    from tui_eval.judging.panel import Panel


class Judged(NamedTuple):
    """The judgements that a job ends with."""

    judgements: Sequence[Judgement]
    reused_from: CaseDetail | None = None
    """The stored case that they were copied from, if no judge was asked."""


class JobJudging:
    """The judging phase of one claimed job."""

    def __init__(self, claim: Claim, context: RunnerContext, replayed: Sequence[CaseDetail]) -> None:
        self._claim = claim
        self._context = context
        self._replayed = replayed
        self._awaited: list[str] = []
        """The judges that have yet to give their first verdict."""

    async def judge(self, attempt: Attempt, packages: Sequence[Package], paid: Sequence[JudgeCall]) -> Judged:
        """`paid` holds the calls that were made before an interruption, which are not made again."""
        panel = self._context.services.panel
        if panel is None or not self._context.judging:
            return Judged([self._skipped(attempt)])
        if self._replayed and not paid:
            source, judgements, paid = reusable(self._replayed, packages, panel_of(panel, packages))
            for call in paid:
                self._claim.keep_judge_call(call)
            if judgements:
                return Judged(judgements, reused_from=source)
        self._claim.checkpoint()
        kept = await self._keep_grades(panel, attempt, packages)
        if kept.review:
            reviewed = Judgement(
                attempt=attempt.number,
                series=self._claim.job.series,
                at=time.time(),
                finding=kept.review,
                panel=panel_of(panel, packages),
            )
            return Judged([reviewed])
        # A judging that somebody asks for later is not the round's own work, and its limit does not hold.
        may_pay = self._is_rejudging or self._context.run.spec.origin.may_pay_judges(
            self._context.budget.spent
        )
        if not (kept.whole or may_pay):
            reason = "not judged, because the day's cost limit is reached"
            return Judged([not_judged(attempt.number, self._claim.job.series, "judge_skipped", reason)])
        return Judged([await self._ask(panel, attempt, packages, [*paid, *kept.calls])])

    @property
    def _is_rejudging(self) -> bool:
        return self._claim.job.series > 1

    async def _keep_grades(self, panel: "Panel", attempt: Attempt, packages: Sequence[Package]) -> KeptGrades:
        """Stores as this attempt's the calls of a monitor's earlier rounds that still hold."""
        job = self._claim.job
        monitor = self._context.run.spec.origin.keeps_grades_of
        if monitor is None or self._is_rejudging:
            return KeptGrades()
        judged_by = panel_of(panel, packages)
        found = await self._context.writer.commit(
            lambda store: kept_grades(store, monitor, job.case, attempt, packages, judged_by)
        )
        calls = [replace(call, attempt=attempt.number, series=job.series) for call in found.calls]
        for call in calls:
            self._claim.keep_judge_call(call)
        return found._replace(calls=calls)

    def _skipped(self, attempt: Attempt) -> Judgement:
        by_worker = self._context.run.spec.origin.takes_submissions
        reason = "the worker has no judges" if by_worker else "not judged, because of --no-judge"
        return not_judged(attempt.number, self._claim.job.series, "judge_skipped", reason)

    async def _ask(
        self, panel: "Panel", attempt: Attempt, packages: Sequence[Package], paid: Sequence[JudgeCall]
    ) -> Judgement:
        series = self._claim.job.series
        self._awaited = [judge.name for judge in panel.judges]
        self._claim.report("semantic_judge", f"waiting for {' and '.join(self._awaited)}")
        try:
            return await judge_attempt(panel, attempt, series, packages, self._record, paid)
        except Exception as error:  # Our own failure must not end the run, or count against the agent.
            if isinstance(innermost(error), StoppedError):
                raise StoppedError from None
            return not_judged(attempt.number, series, "internal_error", self._context.describe(error))

    def _record(self, call: JudgeCall) -> None:
        self._claim.keep_judge_call(call)
        if call.judge not in self._awaited:
            self._claim.report("semantic_judge", "judging again")
        elif call.verdict:
            self._awaited.remove(call.judge)
            notes = [f"{call.judge} done", *(f"waiting for {name}" for name in self._awaited)]
            self._claim.report("semantic_judge", ", ".join(notes))
