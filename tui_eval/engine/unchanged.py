"""Spares a recheck the replay of a case that could only end as it did before."""

from functools import partial

import msgspec

from tui_eval.engine.claim import RunnerContext
from tui_eval.engine.conditions import conditions_of
from tui_eval.engine.judgement import panel_of
from tui_eval.engine.reuse import reused_calls
from tui_eval.model.grades import Package
from tui_eval.model.record import Record
from tui_eval.model.result import Attempt, Event, Judgement, Standing
from tui_eval.redaction import MARK
from tui_eval.store import cases, copying, evidence
from tui_eval.store.database import Store

_CASES_IN_A_COMMIT = 500


class _Packaged(Record, frozen=True, kw_only=True):
    """The part of an attempt's evidence that judges see."""

    packages: tuple[Package, ...] = ()


class UnchangedCases:
    """The cases of a recheck whose stored results hold as they are. Any doubt leaves a case to be replayed."""

    def __init__(self, context: RunnerContext) -> None:
        self._context = context
        self._services = context.services
        self._conditions = {
            conditions_of(self._services.workspace.config, kind, rules)
            for kind, rules in self._services.rules.items()
        }

    async def keep(self) -> None:
        context = self._context
        last: int | None = 0
        while last is not None and not context.stopping:
            last, kept = await context.writer.commit(partial(self._keep_next, after=last))
            for case_id, decided in kept.items():
                context.on_result(case_id, decided)

    def _keep_next(self, store: Store, after: int) -> tuple[int | None, dict[str, Standing]]:
        """Returns the key of the last case that it looked at, if any, and the outcomes of those that it kept."""
        run = self._context.run
        twins = copying.twins(store, run, after, _CASES_IN_A_COMMIT)
        kept = {}
        with store.unmasked():
            for twin in twins:
                history = cases.events(store, twin.replayed)
                if not self._holds(store, twin, history):
                    continue
                judgements = [event for event in history if isinstance(event, Judgement)]
                for call in reused_calls(cases.judge_calls(store, twin.replayed), judgements):
                    cases.add_judge_call(store, run.key, twin.case, call)
                if decided := copying.copy_results(store, run, twin, history):
                    kept[twin.id] = decided
        return twins[-1].case if twins else None, kept

    def _holds(self, store: Store, twin: copying.Twin, history: list[Event]) -> bool:
        attempts = []
        panels: dict[int, set[str]] = {}
        for event in history:
            if isinstance(event, Attempt):
                attempts.append(event)
            elif isinstance(event, Judgement):
                panels.setdefault(event.attempt, set()).add(event.panel)
        if len(attempts) != twin.waiting_jobs or not attempts:
            return False
        return all(
            self._attempt_holds(store, twin.replayed, attempt, panels.get(attempt.number, set()))
            for attempt in attempts
        )

    def _attempt_holds(self, store: Store, case: int, attempt: Attempt, judged_by: set[str]) -> bool:
        if attempt.conditions not in self._conditions or attempt.finding.outcome == "ERROR":
            return False
        encoded = evidence.as_json(store, case, attempt.number)
        # A replay cannot see a masked value, and it masks a secret that has only since become known.
        if encoded is None or MARK in encoded or self._services.masker.may_change(frozenset(), encoded):
            return False
        packages = msgspec.json.decode(encoded, type=_Packaged).packages
        if not packages:
            return True
        panel = self._services.panel
        return panel is not None and self._context.judging and judged_by == {panel_of(panel, packages)}
