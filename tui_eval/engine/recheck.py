"""An attempt that replays a stored one under today's scenario. Nothing is sent to the target."""

from dataclasses import dataclass

from msgspec.structs import replace

from tui_eval.engine.artifacts import ArtifactScorer
from tui_eval.engine.attempt import CaseAttempt, case_setup
from tui_eval.engine.examination import Examination
from tui_eval.engine.facts import StoredFacts
from tui_eval.engine.procedures import Visit
from tui_eval.engine.services import Services
from tui_eval.engine.stored import StoredAttempt, StoredTarget
from tui_eval.engine.supervision import Stages, Supervisor
from tui_eval.model.config import Catalog, Config
from tui_eval.model.result import Attempt, CaseDetail, Evidence, Stage
from tui_eval.scenario.checker import Checker, FirstCheck
from tui_eval.scenario.messages import with_typed_values_back
from tui_eval.scenario.model import Scenario


@dataclass(frozen=True)
class _SendsNothing:
    """Supervises a replay, in which no write goes out and so none needs to be noted."""

    supervisor: Supervisor

    def report(self, stage: Stage, note: str) -> None:
        self.supervisor.report(stage, note)

    def checkpoint(self) -> None:
        self.supervisor.checkpoint()

    async def before_write(self) -> None:
        return


async def recheck(
    scenario: Scenario,
    detail: CaseDetail,
    services: Services,
    supervisor: Supervisor,
    number: int,
    repeat: int,
) -> tuple[Attempt, Evidence]:
    stored = StoredAttempt(detail)
    attempt, evidence = await replay(scenario, stored, services, supervisor).run(number, repeat)
    if first := stored.attempt:
        # The time that counts is what the agent took, not what the replay did.
        seconds = {stage: first.seconds.get(stage, took) for stage, took in attempt.seconds.items()}
        attempt = replace(
            attempt,
            seconds=seconds,
            agent_seconds=first.agent_seconds,
            mistimed=first.mistimed,
            wrote=first.wrote,
        )
    return attempt, evidence


def replay(
    scenario: Scenario,
    stored: StoredAttempt,
    services: Services,
    supervisor: Supervisor,
    *,
    masked: bool = True,
) -> CaseAttempt:
    """An attempt that takes all its evidence from a stored one. It is quicker if nothing in that is `masked`."""
    workspace = services.workspace
    target = StoredTarget(stored, services.rules[scenario.kind])
    setup = case_setup(services, target, stored.evidence.today or workspace.today())
    exam = Examination(
        scenario,
        Checker(scenario, setup, _first_check(scenario, stored) if masked else None),
        StoredFacts(stored, services.golden, setup),
        Stages(supervisor),
        ArtifactScorer(scenario, workspace, stored=stored),
    )
    if scenario.kind == "artifact":
        return CaseAttempt(exam, None, services)

    async def read_config() -> tuple[Config, Catalog]:
        catalog = await target.catalog()
        return workspace.config.with_catalog(catalog), catalog

    return CaseAttempt(
        exam, Visit(target, read_config, _SendsNothing(supervisor), services.masker), services, stored
    )


def _first_check(today: Scenario, stored: StoredAttempt) -> FirstCheck:
    first = with_typed_values_back(stored.scenario, today, stored.turns, stored.evidence.simulation)
    return FirstCheck(first, stored.evidence.checks)
