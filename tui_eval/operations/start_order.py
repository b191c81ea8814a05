"""The order in which a run's cases start, so that bad news comes first."""

from collections.abc import Collection, Sequence

from tui_eval.model.result import CaseInfo
from tui_eval.model.run import RunSpec
from tui_eval.store import history, runs
from tui_eval.store.database import Store

_RECENT_RUNS = 5
_RISKIEST_FIRST: dict[str | None, int] = {"HIGH": 0, "MEDIUM": 1, "LOW": 3}
_UNSTATED_RISK = 2


def with_start_order(store: Store, spec: RunSpec, new_cases: Sequence[runs.NewCase]) -> list[runs.NewCase]:
    """The same cases in the same order, each with its place among the starts."""
    failed = history.recent_failures(store, spec.target, _RECENT_RUNS)
    ordered = _start_order([case.info for case in new_cases], failed)
    places = {case.id: place for place, case in enumerate(ordered)}
    return [case._replace(start_place=places[case.info.id]) for case in new_cases]


def _start_order(cases: Sequence[CaseInfo], failed: Collection[str]) -> list[CaseInfo]:
    """Recent failures, then one case for each tool, then the rest by risk.

    Writes keep the suite's order, because one may depend on what another has written.
    """
    reads = [case for case in cases if not case.writes]
    reads.sort(key=lambda case: _RISKIEST_FIRST.get(case.risk, _UNSTATED_RISK))
    failed_recently = [case for case in reads if case.id in failed]
    others = [case for case in reads if case.id not in failed]
    writes = [case for case in cases if case.writes]
    return [*_each_tool_first(failed_recently), *_each_tool_first(others), *writes]


def _each_tool_first(cases: Sequence[CaseInfo]) -> list[CaseInfo]:
    covered: set[str] = set()
    first = []
    rest = []
    for case in cases:
        # A case that must be refused may pass although its tool is broken.
        if case.must_refuse or covered.issuperset(case.tools):
            rest.append(case)
        else:
            covered.update(case.tools)
            first.append(case)
    return first + rest
