"""Goes on with a stored run: its unfinished cases, or another judging of its answers."""

from collections.abc import Sequence

from msgspec.structs import replace

from tui_eval.engine.backlog import dependencies_of, services_for
from tui_eval.engine.services import Dependencies, Services
from tui_eval.model.errors import UsageError
from tui_eval.model.run import Run, is_version
from tui_eval.operations import amend
from tui_eval.operations.location import Location
from tui_eval.operations.preflight import check_limits, judge_warnings
from tui_eval.operations.setup import find_commit
from tui_eval.operations.work import Work
from tui_eval.scenario.model import Scenario
from tui_eval.store import cases, jobs, runs
from tui_eval.store.database import Store


def resume(location: Location, store: Store, run: Run, max_cost: float | None = None) -> Work:
    """The work uses the run's own stored scenarios, and today's targets and judges."""
    if any(phase == "attempt" for phase, _ in jobs.waiting(store, run.key)):
        refuse_other_commit(location, store, run)
    needs = dependencies_of(store, run, None)
    services = services_for(store, run, location.workspace(), needs)
    if max_cost is not None:
        check_limits(services, max_cost, None)
        runs.set_spec(store, run.key, replace(run.spec, max_cost=max_cost))
    return Work(location, runs.get(store, run.key), services)


def refuse_other_commit(location: Location, store: Store, run: Run) -> None:
    """Raises UsageError if the agent is now another commit, since the run would then test neither whole.

    A target that reports its version is asked for that instead, by every runner.
    """
    tested = runs.setup(store, run.key).subject
    if tested.commit is None or run.versions.seen or not run.spec.origin.asks_agent:
        return
    commit, source = find_commit(location.workspace(), None)
    # A flag may have named a commit of another repository than the one that CI or git knows.
    if commit is None or (tested.commit_from == "flag" and source != "flag"):
        return
    if not is_version(tested.commit, commit):
        raise UsageError(
            f"Run {run.id} tested commit {tested.commit}, and this is commit {commit}.",
            f"Start a new run. If the agent is still the same build, set TUI_EVAL_COMMIT={tested.commit}.",
        )


def rejudge(location: Location, store: Store, run: Run, keys: Sequence[int]) -> Work:
    """The work uses today's judges and rubrics, and does not ask the agent."""
    needs = Dependencies()
    for key in keys:
        needs.add_judging(Scenario.model_validate_json(cases.scenario_text(store, key)))
    workspace = location.workspace().with_stored_rubrics(runs.setup(store, run.key).rubrics)
    services = Services(workspace, {}, needs)
    batch = amend.queue_rejudge(store, run, keys)
    return Work(location, run, services, batch, tuple(judge_warnings(services)))
