"""Works out what the waiting jobs of a stored run need."""

from contextlib import suppress

from tui_eval.engine.late_masking import declarations_of
from tui_eval.engine.services import Dependencies, Services
from tui_eval.model.errors import FaultError
from tui_eval.model.run import Run
from tui_eval.scenario.model import Scenario
from tui_eval.scenario.writes import write_turns
from tui_eval.store import jobs, runs
from tui_eval.store.database import Store
from tui_eval.suite.workspace import Workspace


def is_judged(run: Run, batch: int | None) -> bool:
    """--no-judge holds for the run's own work, not for a batch that is asked for later."""
    return bool(batch) or not run.spec.no_judge


def dependencies_of(store: Store, run: Run, batch: int | None) -> Dependencies:
    needs = Dependencies(paths=run.spec.paths)
    for phase, text in jobs.waiting(store, run.key, batch):
        scenario = Scenario.model_validate_json(text)
        if phase == "attempt":
            needs.add_attempt(scenario, text)
        if is_judged(run, batch):
            needs.add_judging(scenario)
    if not batch and run.spec.expect_version is not None and not run.versions.confirmed_at_end:
        needs.kinds.update(run.spec.targets)
    return needs


def services_for(store: Store, run: Run, workspace: Workspace, needs: Dependencies) -> Services:
    """Today's targets and judges, for more work on a run that is already stored."""
    workspace = workspace.with_stored_rubrics(runs.setup(store, run.key).rubrics)
    runs.note_masking(store, run.key, declarations_of(workspace))
    return Services(workspace, run.spec.targets, needs, stored=bool(run.spec.origin.replays))


async def mark_writes(store: Store, run: Run, services: Services) -> None:
    """Marks the jobs that write according to a server's catalog, since writes run apart from reads."""
    for kind in filter(services.has_catalog, services.targets):
        with suppress(FaultError):  # Each case asks for the catalog again, and reports the fault.
            config, _ = await services.config_for(kind)
            waiting = (Scenario.model_validate_json(text) for _, text in jobs.waiting(store, run.key))
            writes = [
                (bool(write_turns(each, config.tools)), each.id) for each in waiting if each.kind == kind
            ]
            with store.writing():
                jobs.set_writes(store, run.key, writes)
