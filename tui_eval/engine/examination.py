"""Gathers one attempt's evidence, and decides its checks."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from tui_eval.checks.custom import CustomChecks
from tui_eval.checks.failed_writes import with_failed_writes
from tui_eval.checks.read_back import StoredData
from tui_eval.checks.scope import Scope
from tui_eval.engine.artifacts import ArtifactScorer
from tui_eval.engine.circumstances import ScenarioCircumstances
from tui_eval.engine.facts import FactSource
from tui_eval.engine.running_turn import RunningTurn
from tui_eval.engine.supervision import Stages
from tui_eval.model.exchanges import turns_of
from tui_eval.model.result import CheckResult, Finding
from tui_eval.model.simulation import Simulation
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.trace import Trace, Turn, Usage
from tui_eval.offloading import compute, is_heavy, wait_for
from tui_eval.scenario.checker import Checker
from tui_eval.scenario.model import Scenario
from tui_eval.traces.result_shapes import with_outcome_read, with_results_read
from tui_eval.verdict.blame import find_in_checks

T = TypeVar("T")


class Examination:
    """The evidence of one attempt so far, unmasked, whatever kind of case it is."""

    def __init__(
        self, scenario: Scenario, checker: Checker, facts: FactSource, stages: Stages, scorer: ArtifactScorer
    ) -> None:
        self.scenario = scenario
        self.checker = checker
        self.facts = facts
        self.stages = stages
        self.scorer = scorer
        self._trace = Trace(turns=())
        self._turns_as_given: tuple[Turn, ...] = ()
        self.running: RunningTurn | None = None
        self.results: list[CheckResult] = []
        self.snapshots: list[Snapshot] = []
        self.simulation: Simulation | None = None
        self.simulator_usage: list[Usage] = []
        self.wrote = False
        self.may_write = True
        """False holds writes back even from a sandbox."""
        self.held_back = False
        self._heavy = False
        self._runs_workspace_code = any(part.find(CustomChecks) for part in scenario.parts)

    @property
    def trace(self) -> Trace:
        """Every target's results are read here, so that checks, masks and judges all see the same data."""
        return self._trace

    def _read(self, given: Trace) -> None:
        """A conversation only grows, so if the last turn that was read is still there, all before it are."""
        kept = self._trace.turns
        if given.turns[len(kept) - 1 : len(kept)] not in (self._turns_as_given[-1:], kept[-1:]):
            kept = ()
        classes = self.checker.field_classes()
        read = (with_results_read(turn, classes) for turn in given.turns[len(kept) :])
        added = tuple(with_failed_writes(turn, classes.catalog) for turn in read)
        self._turns_as_given = given.turns
        self._trace = with_outcome_read(replace(given, turns=kept + added))

    async def take_trace(self, given: Trace) -> None:
        self._weigh(given)
        await self.compute(lambda: self._read(given))
        self.running = None

    async def compute(self, work: Callable[[], T]) -> T:
        """Does work that grows with the evidence, off the event loop once that is large."""
        return await compute(work, heavy=self._heavy)

    async def check(self, checks: Callable[[], Sequence[CheckResult]]) -> Finding | None:
        """Decides the checks and records their results."""
        with self.stages.enter("deterministic_assertion"):
            if self._runs_workspace_code:
                return self.record(await wait_for(checks))
            return self.record(await self.compute(checks))

    def _weigh(self, evidence: Trace | Snapshot) -> None:
        if not self._heavy:
            self._heavy = is_heavy(evidence)

    def snapshots_of(self, turn: int | None) -> list[Snapshot]:
        return [snapshot for snapshot in self.snapshots if snapshot.turn == turn]

    async def take_facts(self, turn: int | None) -> None:
        """The golden facts of a turn, or of the scenario. They replace any taken for it before."""
        part = self.scenario.part(turn)
        if part is None or part.golden is None:
            return
        with self.stages.enter("golden_generation"):
            snapshot = await self.facts.take(part.golden, turn)
        self._weigh(snapshot)
        self.snapshots = [each for each in self.snapshots if each.turn != turn] + [snapshot]

    async def read_back(self, turn: int | None) -> None:
        """If what it needs was not captured, it is left out: the capture's own check fails the case."""
        part = self.scenario.part(turn)
        check = part.find(StoredData) if part else None
        if part is None or check is None:
            return
        turns = turns_of(self.trace.turns, turn)
        if self.checker.capture(part, Scope(turns)):
            with self.stages.enter("golden_generation"):
                self.snapshots.append(await self.facts.take(check.read_back, turn))
            self._weigh(self.snapshots[-1])

    def circumstances(self) -> ScenarioCircumstances | None:
        """None for the kinds of case in which no agent chooses calls."""
        if self.scenario.kind not in ("conversation", "recording"):
            return None
        return ScenarioCircumstances(self.scenario, self.checker.setup, self.trace)

    def record(self, results: Sequence[CheckResult]) -> Finding | None:
        """Keeps the results. Returns what they amount to, if that ends the case. A warning does not."""
        self.results += results
        if all(result.status in ("passed", "warned", "skipped") for result in results):
            return None
        found = find_in_checks(results, self.circumstances())
        # No agent takes part in a direct call.
        if found and found.blame == "agent" and self.scenario.kind == "tool":
            return replace(found, blame="tool", tool=self.scenario.input.tool)
        return found
