"""One attempt at a case: from setup through the checks, up to the judges' packages."""

import hashlib
import time
from collections.abc import Sequence
from functools import partial
from typing import Literal

from msgspec.structs import replace

from tui_eval.checks.context import CaseSetup
from tui_eval.engine.artifacts import ArtifactScorer
from tui_eval.engine.casting import Casting
from tui_eval.engine.examination import Examination
from tui_eval.engine.facts import LiveFacts
from tui_eval.engine.procedures import Visit, score_file
from tui_eval.engine.running_turn import with_ends_held_back
from tui_eval.engine.services import Services
from tui_eval.engine.stalls import agent_seconds, is_mistimed
from tui_eval.engine.stored import StoredAttempt
from tui_eval.engine.supervision import Stages, Supervisor
from tui_eval.judging.packing import answer_packages, audit_packages, diagnosis_packages
from tui_eval.model.artifact import ArtifactEvidence
from tui_eval.model.causes import finding, is_fault
from tui_eval.model.errors import FaultError
from tui_eval.model.fields import catalog_entry, sensitive_table
from tui_eval.model.grades import Package
from tui_eval.model.result import Attempt, Evidence, Finding
from tui_eval.model.simulation import AUDIT
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.trace import Trace
from tui_eval.offloading import compute, is_heavy
from tui_eval.redaction import Masker
from tui_eval.scenario.checker import Checker
from tui_eval.scenario.measures import measure
from tui_eval.scenario.model import Scenario
from tui_eval.targets.base import Connection
from tui_eval.traces.result_shapes import with_results_read
from tui_eval.verdict.blame import allow_for_drift, find_in_warnings
from tui_eval.verdict.placing import place_wrong_answer
from tui_eval.verdict.steps import answer_step

_PASSED = Finding(outcome="PASS", stage="aggregation")


def idempotency_key(run_id: str, case_id: str, commit: str | None, attempt: int) -> str:
    parts = (part.encode() for part in (run_id, case_id, commit or "", str(attempt)))
    return hashlib.sha256(b"".join(b"%d:%b" % (len(part), part) for part in parts)).hexdigest()


class CaseAttempt:
    """Runs a case once. It is told where evidence comes from, so a live and a stored target are alike to it."""

    def __init__(
        self, exam: Examination, visit: Visit | None, services: Services, stored: StoredAttempt | None = None
    ) -> None:
        """There is no `visit` for an artifact that is already written. A recheck has `stored`."""
        self._casting = Casting(services.simulator, stored)
        self._exam = exam
        self._visit = visit
        self._services = services
        self._facts_moved = False

    async def run(self, number: int, repeat: int) -> tuple[Attempt, Evidence]:
        """The attempt and its evidence are masked before they are returned."""
        exam = self._exam
        try:
            found, packages = await self._decide()
        except FaultError as fault:
            found = finding(exam.stages.current, fault.cause, fault.detail)
            packages = []
        found, evidence = await exam.compute(partial(self._masked, found, packages))
        attempt = Attempt(
            number=number,
            repeat=repeat,
            at=time.time(),
            finding=found,
            seconds=exam.stages.seconds,
            judged=_judged(packages, found),
            facts_moved=self._facts_moved,
            wrote=exam.wrote or any(result.cause == "possible_write" for result in exam.results),
            held_back=exam.held_back,
            usage=exam.trace.usage,
            simulator_usage=tuple(exam.simulator_usage),
            measures=measure(exam.scenario, evidence),
            agent_seconds=agent_seconds(exam.trace),
            mistimed=is_mistimed(exam.trace),
        )
        return attempt, evidence

    async def checked(self) -> Finding | None:
        """What the checks find wrong, without the cost of masking. Its reason must not be shown or stored."""
        exam = self._exam
        try:
            wrong = await self._carry_out()
        except FaultError as fault:
            return finding(exam.stages.current, fault.cause, fault.detail)
        return wrong or find_in_warnings(exam.results, exam.trace)

    @property
    def state(self) -> str:
        """It changes whenever `so_far` has more to show."""
        exam = self._exam
        return f"{len(exam.trace.turns)}.{exam.running.changes if exam.running else ''}"

    async def so_far(self) -> Trace:
        """The finished turns and the running one, masked by all that is known by now."""
        exam = self._exam
        evidence = self._evidence()
        finished = exam.trace
        running = None
        if exam.running and exam.running.index == len(finished.turns):
            numbers = (step.number for turn in finished.turns for step in turn.steps)
            running = exam.running.so_far(first_number=max(numbers, default=-1) + 1)

        def masked() -> Trace:
            if running is None:
                return self._masker_of(evidence).mask(finished)
            read = with_results_read(running, exam.checker.field_classes())
            trace = replace(finished, turns=(*finished.turns, read))
            masker = self._masker_of(replace(evidence, trace=trace))
            return masker.mask(replace(trace, turns=(*finished.turns, with_ends_held_back(read, masker))))

        return await compute(masked, heavy=is_heavy([evidence, running]))

    def masked_message(self, text: str) -> str:
        """A line about the attempt, such as an error, masked by all that is known by now."""
        running = self._exam.running
        turns = (*self._exam.trace.turns, running.so_far(0)) if running else self._exam.trace.turns
        return self._masker_of(replace(self._evidence(), trace=Trace(turns=turns)), text).message(text)

    async def _carry_out(self) -> Finding | None:
        exam = self._exam
        if self._visit is None:
            return await score_file(exam)
        return await self._visit.carry_out(exam, partial(self._casting.user_for, exam, masker=self._masker))

    async def _decide(self) -> tuple[Finding, list[Package]]:
        exam = self._exam
        visit = self._visit
        wrong = await self._carry_out()
        evidence = self._evidence()
        classes = exam.checker.field_classes()
        packages: list[Package] = []
        if visit and not wrong:
            capabilities = visit.target.options.capabilities
            for_judges = self._without_sensitive_facts(evidence)
            hidden = exam.checker.setup.hidden_values(classes)
            pack = partial(answer_packages, exam.scenario, for_judges, hidden, capabilities)
            packages += await exam.compute(partial(pack, whole=not exam.held_back))
        packages = list(map(self._with_source, packages))
        drift_would_excuse = wrong is not None and allow_for_drift(wrong, True) != wrong
        # Now rather than after judging: what matters is whether the facts moved while the agent worked.
        if packages or drift_would_excuse or exam.facts.dated:
            exam.stages.current = "golden_generation"
            self._facts_moved = await exam.facts.moved(exam.wrote)
        packages += await exam.compute(partial(diagnosis_packages, exam.scenario, evidence, classes))
        found = wrong or find_in_warnings(exam.results, exam.trace) or _PASSED
        found = allow_for_drift(found, self._facts_moved)
        if self._needs_audit(found, packages):
            packages = [*audit_packages(evidence, exam.checker.setup.hidden_values(classes)), *packages]
        return found, packages

    def _needs_audit(self, found: Finding, packages: Sequence[Package]) -> bool:
        """Whether there is, or may yet be, a failure that a simulated user could have caused. It excuses no harm."""
        exam = self._exam
        if exam.simulation is None or not self._services.workspace.config.judges:
            return False
        if any(result.is_exposure or result.cause == "unexpected_write" for result in exam.results):
            return False
        return found.outcome == "FAIL" or any(package.required for package in packages)

    def _with_source(self, package: Package) -> Package:
        """The judges may run much later, without the scenario, so what their blame needs is settled now."""
        case = self._exam.circumstances()
        if case is None:
            return package
        fields = [fact["field"] for fact in package.content["goldenFacts"]]
        source = place_wrong_answer(fields, package.turn, case) if fields else None
        return replace(package, source=source, answer_step=answer_step(case.trace, package.turn))

    def _evidence(self) -> Evidence:
        exam = self._exam
        evidence = Evidence(
            trace=exam.trace if exam.trace.turns else None,
            checks=tuple(exam.results),
            snapshots=tuple(exam.snapshots),
            artifact=exam.scorer.evidence,
            login=self._visit.login if self._visit else None,
            today=exam.checker.setup.names["today"],
            simulation=exam.simulation,
        )
        catalog = self._visit.catalog if self._visit else None
        if catalog is None or evidence.trace is None:
            return evidence
        called = {call.name: catalog_entry(catalog.tools, call.name) for call in exam.trace.tool_executions}
        return replace(
            evidence,
            trace=replace(exam.trace, tool_catalog_hash=catalog.hash or exam.trace.tool_catalog_hash),
            catalog={
                name: entry.model_dump(exclude_defaults=True) for name, entry in called.items() if entry
            },
        )

    def _sensitive_keys(self) -> frozenset[str]:
        """Those of every policy, whichever the case uses, and of the target's own catalog."""
        return self._services.workspace.sensitive_keys | self._exam.checker.field_classes().sensitive_keys

    def _without_sensitive_facts(self, evidence: Evidence) -> Evidence:
        """In a package a fact's value no longer stands under its field, so a short one would not be masked."""
        table = sensitive_table(self._sensitive_keys())
        snapshots = tuple(
            replace(each, facts=tuple(fact for fact in each.facts if not table.kind_at((), fact.field)))
            for each in evidence.snapshots
        )
        return replace(evidence, snapshots=snapshots)

    def _masker(self, error: str | None = None) -> Masker:
        """A masker that knows the evidence so far. Packages only quote that. An error may quote anything."""
        return self._masker_of(self._evidence(), error)

    def _masker_of(self, evidence: Evidence, error: str | None = None) -> Masker:
        sources = [error, self._services.written_secrets(self._exam.scenario), evidence]
        variables = self._services.variables_in(self._exam.scenario)
        return self._services.masker.learning(self._sensitive_keys(), sources, variables)

    def _masked(self, found: Finding, packages: Sequence[Package]) -> tuple[Finding, Evidence]:
        masker = self._masker(found.reason if is_fault(found) else None)
        found = replace(found, reason=masker.message(found.reason), tool=masker.mask(found.tool))
        return found, masker.mask(replace(self._evidence(), packages=tuple(packages)))


def live_attempt(
    scenario: Scenario,
    services: Services,
    supervisor: Supervisor,
    key: str,
    frozen: Sequence[Snapshot] = (),
    submitted: ArtifactEvidence | None = None,
    *,
    may_write: bool = True,
) -> CaseAttempt:
    """An attempt on the real target. `frozen` holds another run's facts, to be used in place of live ones."""
    workspace = services.workspace
    target = services.targets.get(scenario.kind)
    setup = case_setup(services, target, workspace.today())
    exam = Examination(
        scenario,
        Checker(scenario, setup),
        LiveFacts(services.golden, setup, workspace.today, frozen),
        Stages(supervisor),
        ArtifactScorer(scenario, workspace, submitted=submitted),
    )
    exam.may_write = may_write
    if scenario.kind == "artifact":
        return CaseAttempt(exam, None, services)
    assert target, "every other kind of case has a target"
    read_config = partial(services.config_for, scenario.kind)
    return CaseAttempt(exam, Visit(target, read_config, supervisor, services.masker, key), services)


def case_setup(services: Services, target: Connection | None, today: str | None) -> CaseSetup:
    return CaseSetup(
        config=services.workspace.config,
        names={**services.variables, "today": today},
        default_policy=target.options.leakage_policy if target else None,
        functions=services.checks,
    )


def _judged(packages: Sequence[Package], found: Finding) -> Literal["no", "optional", "required"]:
    if found.outcome == "FAIL" and any(package.turn == AUDIT for package in packages):
        return "required"
    if any(package.required for package in packages):
        return "required"
    return "optional" if packages else "no"
