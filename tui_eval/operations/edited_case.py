"""A stored case as its file has it today: where it is, whether it has changed, and what it would come to."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from tui_eval.engine.recheck import recheck
from tui_eval.engine.reuse import standing_reviews, unchanged_judgements
from tui_eval.engine.services import Services, learn_secrets
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.result import Attempt, CaseDetail, CaseRow, CheckResult, Event, Repeats, Stage, Standing
from tui_eval.model.run import Run
from tui_eval.operations import run as new_run
from tui_eval.operations.location import Location
from tui_eval.operations.new_cases import prepare_cases
from tui_eval.operations.selection import Selection
from tui_eval.operations.work import Work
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


class _Unwatched:
    """Supervises a replay whose progress nobody sees."""

    def report(self, stage: Stage, note: str) -> None:
        return

    def checkpoint(self) -> None:
        return

    async def before_write(self) -> None:
        return


@dataclass(frozen=True)
class _StoredTry:
    """One attempt of the run that asked the agent."""

    unmasked: CaseDetail
    shown: Sequence[CaseDetail]
    """The same under today's masks, and then its recheck, if that is the run on show."""


class EditedCase:
    """A case of a run, read again from the workspace. Raises UsageError if its file has an error or has lost it."""

    def __init__(self, location: Location, run: Run, row: CaseRow) -> None:
        self._location = location
        self._run = run
        self._row = row
        self._workspace = location.workspace()
        learn_secrets(self._workspace)
        self._case = self._find()

    def _find(self) -> LoadedCase:
        """Its own file is read first, since the rest of the suite may be large or broken."""
        workspace = self._workspace
        info = self._row.info
        searches = [[workspace.root / path for path in self._run.spec.paths]]
        if info.file and (workspace.root / info.file).is_file():
            searches.insert(0, [workspace.root / info.file])
        for paths in searches:
            for case in load_cases(workspace, scenario_files(workspace, paths)):
                if case.scenario.id == info.id:
                    return case
        fix = "If you changed its id, it is a new case, for a new run."
        raise UsageError([Problem(f"there is no case {info.id} any more.", fix, info.file)])

    @property
    def path(self) -> Path:
        return self._workspace.root / self._case.place.file.name

    @property
    def line(self) -> int:
        return self._case.place.line

    @property
    def writes(self) -> bool:
        return bool(write_turns(self._case.scenario, self._workspace.config.tools))

    def has_changed(self, store: Store) -> bool:
        with store.unmasked():
            stored = cases.scenario_text(store, self._row.key)
        return not Sealer(self._workspace).is_same(stored, self._case.scenario)

    def recheck(self, store: Store) -> Rechecked:
        """Replays every stored attempt. Neither the agent nor a judge is asked, and nothing is stored."""
        spec = self._run.spec
        scenario = self._case.scenario
        if scenario.kind != self._row.info.kind:
            raise UsageError([self._case.place.problem("is now another kind of case.", "Start a new run.")])
        tries = self._stored_tries(store)
        if not tries:
            raise UsageError(f"{scenario.id} has no stored trace to check yet.")
        require_policies(self._workspace, [self._case], spec.targets)
        needs, (new,) = prepare_cases(self._workspace, [self._case], spec.paths, judging=False)
        # The scenario is at hand, so the suite need not be read for its masked values.
        needs.sealed.clear()
        services = Services(self._workspace, spec.targets, needs, stored=True)
        services.keep_unsealed(new.scenario, scenario)
        return anyio.run(self._replay, services, tries, new.info.repeats or Repeats(trials=spec.repeat))

    def _stored_tries(self, store: Store) -> list[_StoredTry]:
        original = runs.by_id(store, self._run.spec.origin.replays) or self._run
        row = cases.find(store, original.key, self._row.info.id) or self._row
        tries = []
        for event in cases.events(store, row.key):
            if isinstance(event, Attempt):
                shown = [cases.detail(store, key, event.number) for key in {row.key, self._row.key}]
                with store.unmasked():
                    tries.append(_StoredTry(cases.detail(store, row.key, event.number), shown))
        return tries

    async def _replay(self, services: Services, tries: Sequence[_StoredTry], repeats: Repeats) -> Rechecked:
        events: list[Event] = []
        checks: dict[int, Sequence[CheckResult]] = {}
        for stored in tries:
            first = stored.unmasked.attempt
            assert first, "each was read for one of the case's attempts"
            attempt, evidence = await recheck(
                self._case.scenario, stored.unmasked, services, _Unwatched(), first.number, first.repeat
            )
            checks[attempt.number] = evidence.checks
            source, judgements, _ = unchanged_judgements(stored.shown, evidence.packages)
            unchanged = source if judgements else None
            if not judgements and attempt.judged == "optional":
                attempt = replace(attempt, judged="no")
            events += [attempt, *judgements, *standing_reviews(stored.shown, unchanged)]
        standing = CaseHistory(events).standing(repeats)
        return Rechecked(standing, checks[standing.attempt if standing else max(checks)])

    def start_run(self) -> Work:
        """A new run of this case alone, on the same target. A run's own scenarios never change."""
        spec = self._run.spec
        kind = self._case.scenario.kind
        selection = Selection(
            paths=[self._workspace.root / path for path in spec.paths],
            target=None if kind == "artifact" else spec.targets.get(kind),
            cases=[glob.escape(self._row.info.id)],
        )
        request = new_run.RunRequest(
            selection,
            no_judge=spec.no_judge,
            expect_version=spec.expect_version,
            max_cost=spec.max_cost,
        )
        return new_run.start(self._location, request)
