"""A stored case as its file has it today: where it is, whether it has changed, and what it would come to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from tui_eval.engine.recheck import recheck
from tui_eval.engine.reuse import standing_reviews, unchanged_judgements
from tui_eval.engine.services import Services, learn_secrets
from tui_eval.engine.supervision import Unwatched
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.result import Attempt, CaseDetail, CaseRow, CheckResult, Event, Repeats, Standing
from tui_eval.model.run import Run
from tui_eval.operations.location import Location
from tui_eval.operations.new_cases import prepare_cases
from tui_eval.scenario.model import Scenario
from tui_eval.scenario.writes import write_turns
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.suite.policies import require_policies
from tui_eval.suite.scenarios import LoadedCase, load_cases, scenario_files
from tui_eval.suite.sealing import Sealer
from tui_eval.verdict.outcome import CaseHistory


class Rechecked(NamedTuple):
    """What a case would come to under today's scenario."""

    standing: Standing | None
    """None if that is for the judges to say."""
    checks: Sequence[CheckResult]


@dataclass(frozen=True)
class _StoredTry:
    """One attempt of the run that asked the agent."""

    attempt: Attempt
    unmasked: CaseDetail
    shown: Sequence[CaseDetail]
    """The same under today's masks, and then its recheck, if that is the run on show."""


class TodaysScenarios:
    """The scenarios of a run's cases as the workspace has them now. Each file is read once."""

    def __init__(self, location: Location, run: Run) -> None:
        self._run = run
        self._workspace = location.workspace()
        self._loaded: dict[tuple[str, ...], dict[str, LoadedCase]] = {}
        learn_secrets(self._workspace)

    def find(self, row: CaseRow) -> LoadedCase:
        """Raises UsageError if the case is gone or its file has an error.

        Its own file is read first, since the rest of the suite may be large or broken.
        """
        info = row.info
        searches = [self._run.spec.paths]
        if info.file and (self._workspace.root / info.file).is_file():
            searches.insert(0, (info.file,))
        for paths in searches:
            if case := self._cases_in(paths).get(info.id):
                return case
        fix = "A case with another id is a new case, for a new run."
        raise UsageError([Problem(f"there is no case {info.id} any more.", fix, info.file)])

    def _cases_in(self, paths: tuple[str, ...]) -> dict[str, LoadedCase]:
        workspace = self._workspace
        if paths not in self._loaded:
            files = scenario_files(workspace, [workspace.root / path for path in paths])
            self._loaded[paths] = {case.scenario.id: case for case in load_cases(workspace, files)}
        return self._loaded[paths]

    def writes(self, row: CaseRow) -> bool:
        return bool(write_turns(self.find(row).scenario, self._workspace.config.tools))

    def has_changed(self, store: Store, row: CaseRow) -> bool:
        with store.unmasked():
            stored = cases.scenario_text(store, row.key)
        return not Sealer(self._workspace).is_same(stored, self.find(row).scenario)

    def recheck(self, store: Store, row: CaseRow) -> Rechecked:
        """Replays every stored attempt. Neither the agent nor a judge is asked, and nothing is stored."""
        spec = self._run.spec
        case = self.find(row)
        if case.scenario.kind != row.info.kind:
            raise UsageError([case.place.problem("it is now another kind of case.", "Start a new run.")])
        tries = self._stored_tries(store, row)
        if not tries:
            raise UsageError(f"{row.info.id} has no stored trace to check yet.", "Its file has no error.")
        require_policies(self._workspace, [case], spec.targets)
        needs, (new,) = prepare_cases(self._workspace, [case], spec.paths, judging=False)
        # The scenario is at hand, so the suite need not be read for its masked values.
        needs.sealed.clear()
        services = Services(self._workspace, spec.targets, needs, stored=True)
        services.keep_unsealed(new.scenario, case.scenario)
        return anyio.run(
            _replay, case.scenario, services, tries, new.info.repeats or Repeats(trials=spec.repeat)
        )

    def _stored_tries(self, store: Store, row: CaseRow) -> list[_StoredTry]:
        original = runs.by_id(store, self._run.spec.origin.replays) or self._run
        asked = cases.find(store, original.key, row.info.id) or row
        tries = []
        for event in cases.events(store, asked.key):
            if isinstance(event, Attempt):
                shown = [
                    cases.detail(store, key, event.number) for key in dict.fromkeys((asked.key, row.key))
                ]
                with store.unmasked():
                    tries.append(_StoredTry(event, cases.detail(store, asked.key, event.number), shown))
        return tries


async def _replay(
    scenario: Scenario, services: Services, tries: Sequence[_StoredTry], repeats: Repeats
) -> Rechecked:
    events: list[Event] = []
    checks: dict[int, Sequence[CheckResult]] = {}
    for stored in tries:
        first = stored.attempt
        attempt, evidence = await recheck(
            scenario, stored.unmasked, services, Unwatched(), first.number, first.repeat
        )
        checks[attempt.number] = evidence.checks
        source, judgements, _ = unchanged_judgements(stored.shown, evidence.packages)
        if not judgements and attempt.judged == "optional":
            attempt = replace(attempt, judged="no")
        events += [attempt, *judgements, *standing_reviews(stored.shown, source if judgements else None)]
    standing = CaseHistory(events).standing(repeats)
    return Rechecked(standing, checks[standing.attempt if standing else max(checks)])
