"""Tries today's scenarios against faults planted in a run's passing traces. Nothing is stored."""

from collections import Counter
from collections.abc import Iterator, Sequence

import anyio

from tui_eval.checks.approvals import Approvals
from tui_eval.engine.services import Services
from tui_eval.model.errors import UsageError
from tui_eval.model.paths import names_in
from tui_eval.model.result import Attempt, CaseDetail, CaseRow
from tui_eval.model.run import Run
from tui_eval.model.trace import bare_name
from tui_eval.operations.location import Location
from tui_eval.operations.mutate.judges import LimitedJudges
from tui_eval.operations.mutate.results import CaseResult, Counts, JudgeSpend, MutationReport, Untested
from tui_eval.operations.mutate.trial import Trial
from tui_eval.operations.new_cases import prepare_cases
from tui_eval.operations.selection import matches
from tui_eval.scenario.model import Scenario
from tui_eval.store import cases
from tui_eval.store.database import Store
from tui_eval.suite.policies import require_policies
from tui_eval.suite.scenarios import LoadedCase, load_cases, scenario_files
from tui_eval.suite.workspace import Workspace


def mutate(
    location: Location, store: Store, run: Run, globs: Sequence[str] = (), judge_budget: float | None = None
) -> MutationReport:
    """Judges are asked only if there is a `judge_budget`."""
    if run.live:
        raise UsageError(f"Run {run.id} is still going.", "Wait for it, or name an earlier run.")
    workspace = location.workspace()
    spec = run.spec
    files = scenario_files(workspace, [workspace.root / path for path in spec.paths])
    today = [case for case in load_cases(workspace, files) if not case.scenario.skip]
    rows = {row.info.id: row for row in cases.rows(store, run.key)}
    selected = [case for case in today if matches(case.scenario.id, globs)]
    reasons = {
        case.scenario.id: _reason_untested(case.scenario, rows.get(case.scenario.id)) for case in selected
    }
    chosen = [case for case in selected if reasons[case.scenario.id] is None]
    if not chosen:
        raise UsageError(
            f"Run {run.id} has no passing conversation or task among today's selected cases.",
            "Faults can be planted only in cases that passed. Name another run, or change --case.",
        )
    require_policies(workspace, chosen, spec.targets)
    needs, _ = prepare_cases(workspace, chosen, spec.paths, judging=judge_budget is not None)
    services = Services(workspace, spec.targets, needs, stored=True)
    judges = None
    if services.panel and judge_budget is not None:
        judges = LimitedJudges(services.panel, judge_budget)
    cases_at = Counter(map(_written_at, today))
    trials = (
        Trial(
            case,
            _passing_attempt(store, rows[case.scenario.id]),
            services,
            judges,
            shared=cases_at[_written_at(case)] > 1,
        )
        for case in chosen
    )
    ended = anyio.run(_run_all, trials, services, workspace.config.concurrency if judges else 1)
    results = [each for each in ended if isinstance(each, CaseResult)]
    untested = [each for each in ended if isinstance(each, Untested)]
    untested += [Untested(case_id=case_id, reason=reason) for case_id, reason in reasons.items() if reason]
    spend = judges.spend if judges else JudgeSpend(calls=0, cost=0, unpriced_calls=0)
    if spec.paths and (workspace.root / "scenarios").is_dir():
        today += load_cases(workspace, [file for file in scenario_files(workspace) if file not in files])
    return MutationReport(
        run_id=run.id,
        counts=_counts(results),
        cases=results,
        untested=untested,
        uncovered_tools=_uncovered_tools(workspace, today),
        judges=None if judge_budget is None else spend,
    )


def _written_at(case: LoadedCase) -> tuple[str, object]:
    return case.place.file.name, case.place.location


def _reason_untested(scenario: Scenario, row: CaseRow | None) -> str | None:
    if row is None or row.info.kind != scenario.kind:
        return "it is not in the run"
    if scenario.kind in ("tool", "artifact"):
        return "no agent takes part in it"
    # A case that lacks only its judges' word has passed its checks.
    if row.outcome not in ("PASS", "JUDGE_ERROR"):
        return "it did not pass"
    return None


def _passing_attempt(store: Store, row: CaseRow) -> CaseDetail:
    """It is read under today's masks, so that no fault or fix can quote what is SENSITIVE by now."""
    detail = cases.detail(store, row.key)
    passed = [each for each in detail.events if isinstance(each, Attempt) and each.finding.outcome == "PASS"]
    if passed and detail.attempt not in passed:
        return cases.detail(store, row.key, passed[-1].number)
    return detail


async def _run_all(trials: Iterator[Trial], services: Services, workers: int) -> list[CaseResult | Untested]:
    numbered = enumerate(trials)
    ended: dict[int, CaseResult | Untested] = {}

    async def work() -> None:
        for number, trial in numbered:
            ended[number] = await trial.run()
            # A replay never waits, and Ctrl-C is only heard at a wait.
            await anyio.sleep(0)

    try:
        async with anyio.create_task_group() as group:
            for _ in range(workers):
                group.start_soon(work)
    finally:
        await services.aclose()
    return [ended[number] for number in sorted(ended)]


def _counts(results: Sequence[CaseResult]) -> Counts:
    return Counts(
        caught=sum(len(each.caught) for each in results),
        missed=sum(len(each.missed) for each in results),
        left_to_judges=sum(len(each.left_to_judges) for each in results),
        undecided=sum(len(each.undecided) for each in results),
    )


def _uncovered_tools(workspace: Workspace, today: Sequence[LoadedCase]) -> list[str]:
    covered = {
        bare_name(tool) for case in today if not case.scenario.skip for tool in _tools_of(case.scenario)
    }
    return [tool for tool in workspace.config.tools if bare_name(tool) not in covered]


def _tools_of(scenario: Scenario) -> Iterator[str]:
    """Those that it calls, expects, reads or expects a pause before."""
    if scenario.input.tool:
        yield scenario.input.tool
    for part in scenario.parts:
        for uses in part.uses:
            yield from uses.tools
            yield from (name for path in uses.paths for name in names_in(path)[:1])
        if approvals := part.find(Approvals):
            yield from approvals.pauses_before
