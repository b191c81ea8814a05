"""Applies today's scenario files to a run's stored traces, as a new run."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from tui_eval.engine.services import Services
from tui_eval.model.errors import UsageError
from tui_eval.model.origin import RecheckOrigin
from tui_eval.model.result import Attempt, CaseRow, EarlierFailure
from tui_eval.model.run import Run, RunSpec
from tui_eval.model.text import counted
from tui_eval.operations.baseline import for_the_gate
from tui_eval.operations.location import Location
from tui_eval.operations.new_cases import prepare_cases, tool_contacts
from tui_eval.operations.selection import Selection, matches, require_unskipped, skip_reasons
from tui_eval.operations.setup import setup_of
from tui_eval.operations.work import Work
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.suite.policies import require_policies
from tui_eval.suite.scenarios import LoadedCase, load_cases, scenario_files


def recheck(location: Location, store: Store, source: Run, globs: Sequence[str] = ()) -> Work:
    original = _original_of(store, source)
    workspace = location.workspace()
    spec = original.spec
    today = load_cases(workspace, scenario_files(workspace, [workspace.root / path for path in spec.paths]))
    stored = {row.info.id: row for row in cases.rows(store, original.key)}
    both = [case for case in today if case.scenario.id in stored and case.scenario.kind in spec.targets]
    chosen = [case for case in both if matches(case.scenario.id, globs)]
    selected = set(_within_filters(today, spec))
    skipped = skip_reasons(
        workspace,
        [case for case in today if case.scenario.id in selected and matches(case.scenario.id, globs)],
    )
    chosen = [case for case in chosen if not case.scenario.skip]
    require_unskipped(chosen, skipped)
    if not chosen:
        raise UsageError(
            f"None of today's cases is selected from run {source.id}.", "Name another run, or change --case."
        )
    require_policies(workspace, chosen, spec.targets)
    judging = _was_judged(store, source) or _was_judged(store, original)
    needs, new_cases = prepare_cases(workspace, chosen, spec.paths, judging=judging)
    services = Services(workspace, spec.targets, needs, stored=True)
    new_cases = [_replaying(store, new, stored[new.info.id].key) for new in new_cases]
    gone = len(stored) - len(both)
    traced = {case.scenario.id for case in both}
    untraced = tuple(
        each
        for each in _within_filters(today, spec)
        if each not in traced and each not in skipped and matches(each, globs)
    )
    spec = replace(
        spec,
        selection=" ".join([spec.selection, *(f"--case {glob}" for glob in sorted(globs))]).strip(),
        case_count=len(chosen),
        skipped=skipped,
        suite_count=max(len(today), spec.suite_count - gone),
        concurrency=max(spec.concurrency, workspace.config.concurrency),
        gate=workspace.config.gate,
        tool_contacts=tool_contacts(workspace),
        no_judge=services.panel is None and spec.no_judge,
        max_cost=None,
        golden_from=None,
        prompt_change=None,
        origin=RecheckOrigin(of=original.id, inherited_gap=spec.origin.shard_gap, untraced=untraced),
        failed_before={},
        baseline_trusted=spec.baseline_trusted and not spec.origin.replays,
    )
    with store.unmasked():
        spec = spec.with_failures(_still_failed_before(store, new_cases, stored))
    # The gate still compares with what shipped, while the views show what the edit changed.
    new_cases, lapsed = for_the_gate(store, spec, new_cases, workspace)
    before_edit = source if source.spec.selection == spec.selection else original
    spec = replace(spec, baseline=before_edit.id, previous=source.id)
    rubrics = {name for case in chosen for name in case.scenario.rubrics}
    made_with = setup_of(services, runs.setup(store, original.key).subject, rubrics)
    with store.writing():
        run = runs.create(store, spec, new_cases, made_with)
        runs.set_versions(store, run.key, original.versions)
    return Work(
        location, runs.get(store, run.key), services, warnings=(*_left_out(gone, len(untraced)), *lapsed)
    )


def _original_of(store: Store, source: Run) -> Run:
    """The run that asked the agent. A recheck holds only what its own scenarios let it replay."""
    source.spec.origin.require_recheckable(source.id)
    original = runs.by_id(store, source.spec.origin.replays) or source
    for run in (source, original):
        if run.live:
            raise UsageError(f"Run {run.id} is still going.", "Wait for it, or name an earlier run.")
    return original


def _within_filters(today: Sequence[LoadedCase], spec: RunSpec) -> list[str]:
    """The ids of the cases that the run would choose today."""
    filters = Selection.from_description(spec.selection)
    # A run that left cases out may have done so with --target, which takes only one kind.
    every_kind = spec.case_count + len(spec.skipped) == spec.suite_count
    return [
        case.scenario.id
        for case in today
        if filters.wants(case) and (every_kind or case.scenario.kind in spec.targets)
    ]


def _left_out(gone: int, added: int) -> Iterator[str]:
    if gone:
        yield f"left out, with no scenario any more: {counted(gone, 'case')}"
    if added:
        yield f"left out, with no stored trace: {counted(added, 'case')}"


def _still_failed_before(
    store: Store, new_cases: Sequence[runs.NewCase], stored: Mapping[str, CaseRow]
) -> dict[str, EarlierFailure]:
    """What held back the run's unedited cases, which still does if the run that failed is in another database."""
    held = {}
    for new in new_cases:
        row = stored[new.info.id]
        failure = row.standing.failed_before if row.standing else None
        if (
            failure
            and not runs.by_id(store, failure.run)
            and cases.scenario_text(store, row.key) == new.scenario
        ):
            held[new.info.id] = failure
    return held


def _was_judged(store: Store, run: Run) -> bool:
    return not run.spec.no_judge or any(item.party == "judges" for item in runs.spend(store, run.key))


def _replaying(store: Store, new: runs.NewCase, stored_case: int) -> runs.NewCase:
    """Every stored attempt is replayed, so that a failure followed by a pass stays a failure."""
    events = cases.events(store, stored_case)
    attempts = [(each.number, each.repeat) for each in events if isinstance(each, Attempt)]
    return new._replace(info=replace(new.info, writes=False), attempts=attempts)
