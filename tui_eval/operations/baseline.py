"""What a new run is measured against. It is copied in, so that the verdict depends on that run alone."""

import datetime
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tui_eval.model.origin import PlainOrigin
from tui_eval.model.result import Before
from tui_eval.model.run import RunSpec
from tui_eval.store import cases, runs
from tui_eval.store.database import Store

if TYPE_CHECKING:
    from tui_eval.suite.workspace import Workspace


def with_baseline(store: Store, spec: RunSpec, chosen: str | None = None) -> RunSpec:
    """The default baseline is the latest run that shipped, so that running a bad build twice hides nothing."""
    # A monitor's round is measured against plain runs too.
    lineage = runs.earlier_in_lineage(store, replace(spec, origin=PlainOrigin()))
    earlier = [run for run in lineage if run.spec.origin.can_be_baseline]
    shipped = (run for run in earlier if runs.summary(store, run).verdict == "SHIP")
    trusted = runs.resolve(store, chosen) if chosen else next(shipped, None)
    previous = earlier[0].id if earlier else None
    return replace(
        spec, baseline=trusted.id if trusted else previous, previous=previous, baseline_trusted=bool(trusted)
    )


def baseline_figures(store: Store, spec: RunSpec) -> dict[str, Before]:
    """Each case's figures in the baseline, if the gate compares with one and it can be trusted."""
    if not (spec.gate.needs_baseline and spec.baseline_trusted):
        return {}
    baseline = runs.by_id(store, spec.baseline)
    if baseline is None:
        return {}
    return {
        row.info.id: Before(
            outcome=row.outcome, agent_seconds=row.standing.agent_seconds, steps=row.standing.steps
        )
        for row in cases.rows(store, baseline.key)
        if row.standing
    }


def for_the_gate(
    store: Store, spec: RunSpec, new_cases: list[runs.NewCase], workspace: "Workspace"
) -> tuple[list[runs.NewCase], Sequence[str]]:
    """The cases with their waivers and their figures in the baseline, and a warning for each lapsed waiver."""
    gate = spec.gate
    if not (gate.waivers or gate.needs_baseline):
        return new_cases, ()
    today = workspace.today() or datetime.datetime.now(datetime.UTC).date().isoformat()
    waived = {waiver.case for waiver in gate.waivers if waiver.expires.isoformat() >= today}
    before = baseline_figures(store, spec)
    marked = [
        case._replace(info=replace(case.info, waived=case.info.id in waived, before=before.get(case.info.id)))
        for case in new_cases
    ]
    lapsed = (waiver for waiver in gate.waivers if waiver.case not in waived)
    return marked, [f"the waiver for {waiver.case} expired on {waiver.expires}" for waiver in lapsed]
