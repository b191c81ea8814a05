"""One attempt at a case: from setup through the checks, up to the judges' packages."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Literal, Protocol

import msgspec
from msgspec.structs import replace

from tui_eval.checks.conversation import ConversationChecks
from tui_eval.checks.measures import measure
from tui_eval.checks.stored import same_but_masked
from tui_eval.checks.writes import expected_tools, write_turns
from tui_eval.engine.artifacts import ArtifactStep
from tui_eval.engine.services import Services
from tui_eval.judging.package import package_content, without_hidden
from tui_eval.model.causes import finding
from tui_eval.model.config import Catalog, Config
from tui_eval.model.errors import FaultError
from tui_eval.model.fields import catalog_entry
from tui_eval.model.grades import Package
from tui_eval.model.record import Json
from tui_eval.model.result import Attempt, CheckResult, Evidence, Finding, Stage
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.substitution import substitute
from tui_eval.model.trace import Identity, Trace
from tui_eval.redaction import MARK
from tui_eval.scenario.model import Golden, ReadBack, Scenario, TurnSpec
from tui_eval.targets.base import CaseContext, Conversation, Target
from tui_eval.verdict.blame import allow_for_drift, find_in_checks

_PASSED = Finding(outcome="PASS", stage="aggregation")
_ENDINGS = {
    "aborted": "was aborted",
    "provider_error": "ended in a provider error",
    "unfinished": "never finished",
}


class StoppedError(Exception):
    """The job is put back as it is, for a later runner."""


class Supervisor(Protocol):
    def report(self, stage: Stage, note: str) -> None: ...

    def checkpoint(self) -> None:
        """Raises StoppedError if nothing new should be started."""

    async def before_write(self) -> None:
        """Returns once it is on disk that a write is about to be sent."""


def idempotency_key(run_id: str, case_id: str, commit: str | None, attempt: int) -> str:
    parts = (part.encode() for part in (run_id, case_id, commit or "", str(attempt)))
    return hashlib.sha256(b"".join(b"%d:%b" % (len(part), part) for part in parts)).hexdigest()


class CaseAttempt:
    def __init__(
        self,
        scenario: Scenario,
        target: Target,
        services: Services,
        supervisor: Supervisor,
        key: str,
        frozen: Sequence[Snapshot] = (),
    ) -> None:
        """`frozen` holds another run's snapshots, to be used in place of live ones."""
        self._scenario = scenario
        self._target = target
        self._services = services
        self._supervisor = supervisor
        self._frozen = {
            each.turn: each for each in frozen if each.source == "db_query" and not each.read_back
        }
        self._today = services.workspace.today()
        self._names: dict[str, Json] = {**services.variables, "today": self._today}
        self._case = CaseContext(scenario, self._names, scenario.timeout or target.options.timeout, key)
        self._checker = ConversationChecks(
            scenario,
            services.workspace.config,
            self._names,
            target.options.leakage_policy,
            custom=services.checks,
        )
        self._write_turns: list[int] = []
        self._catalog: Catalog | None = None
        self.artifact = (
            ArtifactStep(scenario, scenario.artifact, services.workspace) if scenario.artifact else None
        )
        self._stage: Stage = "setup"
        self._seconds: dict[Stage, float] = {}
        self._login: Identity | None = None
        self._trace = Trace(turns=())
        self._checks: list[CheckResult] = []
        self._snapshots: list[Snapshot] = []
        self._wrote = self._held_back = self._facts_moved = False

    async def run(self, number: int, repeat: int) -> tuple[Attempt, Evidence]:
        """Both come back masked."""
        packages: list[Package] = []
        try:
            found = await self._converse()
            packages = [] if found else self._packages()
            if packages or self._frozen or (found and allow_for_drift(found, True) != found):
                await self._look_for_drift()
            found = allow_for_drift(found, self._facts_moved) if found else _PASSED
            packages += self._diagnoses()
        except FaultError as fault:
            found = finding(self._stage, fault.cause, fault.detail)
            packages = []
        judged: Literal["no", "optional", "required"] = (
            "required" if any(package.required for package in packages) else "optional" if packages else "no"
        )
        evidence = Evidence(
            trace=self._trace if self._trace.turns else None,
            checks=tuple(self._checks),
            snapshots=tuple(self._snapshots),
            packages=tuple(packages),
            artifact=self.artifact.evidence if self.artifact else None,
            login=self._login,
            today=self._today,
            catalog=self._served_entries(),
        )
        masker = self._services.masker.learning(
            self._checker.field_classes().sensitive_keys, self._foreign(found)
        )
        evidence = masker.mask(evidence)
        attempt = Attempt(
            number=number,
            repeat=repeat,
            at=time.time(),
            finding=replace(found, reason=masker.message(found.reason), tool=masker.mask(found.tool)),
            seconds={stage: round(seconds, 4) for stage, seconds in self._seconds.items()},
            judged=judged,
            facts_moved=self._facts_moved,
            wrote=self._wrote,
            held_back=self._held_back,
            usage=self._trace.usage,
            measures=measure(self._scenario, evidence),
        )
        return attempt, evidence

    def _served_entries(self) -> dict[str, Json]:
        if self._catalog is None:
            return {}
        served = (
            (call.name, catalog_entry(self._catalog.tools, call.name)) for call in self._trace.tool_executions
        )
        return {name: entry.model_dump(exclude_defaults=True) for name, entry in served if entry}

    def _foreign(self, found: Finding) -> list[Json]:
        """Everything in the evidence that could hold a SENSITIVE value."""
        data: list[Json] = [found.reason if found.outcome == "ERROR" else None]
        data += self._services.written_secrets(self._scenario)
        data += [
            [each.params, *({fact.field: fact.value} for fact in each.facts)] for each in self._snapshots
        ]
        if self._scenario.input.task:
            data += [msgspec.to_builtins(self._trace.task), self._scenario.input.task.business_context]
        data += [check.expected for check in self._checks if isinstance(check.expected, dict)]
        if self.artifact and (scored := self.artifact.evidence):
            data += [scored.gold.content, scored.predicted.content]
        for turn in self._trace.turns:
            calls = (*turn.tool_executions, *turn.wrappers, *turn.abandoned, *turn.orphan_results)
            data += [
                turn.user,
                turn.answer,
                turn.error,
                *([c.arguments, c.result, c.extra_results] for c in calls),
            ]
        return data

    @contextmanager
    def _in_stage(self, stage: Stage, note: str = "") -> Iterator[None]:
        self._stage = stage
        started = time.perf_counter()
        self._supervisor.report(stage, note)
        try:
            yield
        finally:
            self._seconds[stage] = self._seconds.get(stage, 0) + time.perf_counter() - started

    async def _converse(self) -> Finding | None:
        conversation = await self._set_up()
        stop = conversation.length
        if self._write_turns and not self._target.options.sandbox:
            stop = self._write_turns[0]
            self._held_back = True
            if stop == 0:
                fix = "declare the tool `effect: read`, or the target `sandbox: true`"
                raise FaultError("write_held_back", f"the first turn writes, so it was held back; {fix}")
        turns = self._scenario.input.turns
        for index in range(stop):
            # The scenario's facts are for the last answer, and may need what earlier turns captured.
            if index == conversation.length - 1:
                await self._snapshot(self._scenario, None)
            if index < len(turns):
                await self._snapshot(turns[index], index + 1)
            if found := await self._turn(conversation, index):
                return found
        if not self._held_back:
            await self._read_back(self._scenario, None)
        with self._in_stage("deterministic_assertion"):
            if self._held_back:
                return self._record(self._checker.after_holding_back(self._trace))
            checks = self._checker.after_conversation(self._trace, self._snapshots_of(None))
            return self._record(checks + (await self.artifact.check(self._trace) if self.artifact else []))

    async def _set_up(self) -> Conversation:
        with self._in_stage("setup"):
            self._login = await self._target.login()
            self._checker.config, self._catalog = await self._config()
            self._write_turns = write_turns(self._scenario, self._checker.config.tools)
            tenant = self._target.options.tenant
            self._checker.caller = self._login or (Identity(tenant_id=tenant) if tenant else None)
            self._checker.logged_in = self._login is not None
        if not self._scenario.input.recording:
            return await self._target.begin(self._case)
        with self._in_stage("agent_runtime"):
            return await self._target.begin(self._case)

    async def _config(self) -> tuple[Config, Catalog | None]:
        return await self._services.config_for(self._scenario.kind)

    async def _before_write(self) -> None:
        await self._supervisor.before_write()
        self._wrote = True

    async def _take(self, golden: Golden | ReadBack, turn: int | None) -> Snapshot:
        take = partial(self._services.golden.take, golden, self._names, self._tenant, turn)
        frozen = self._frozen.get(turn) if isinstance(golden, Golden) else None
        if not frozen or frozen.query_ref != golden.query_ref:
            return await take()
        facts = msgspec.to_builtins(list(frozen.facts))
        if MARK in str(
            facts
        ):  # No tool's word can be held against a mask. If nothing moved, the live facts serve.
            live = await take()
            if same_but_masked(facts, msgspec.to_builtins(list(live.facts))):
                return live
        return self._as_required(frozen, golden)

    def _as_required(self, stored: Snapshot, golden: Golden | ReadBack) -> Snapshot:
        """Stored facts, with what today's scenario asks of the answer."""
        required = golden.answer_requirements if isinstance(golden, Golden) else []
        return replace(stored, answer_requirements=tuple(substitute(required, self._names, str)))

    async def _turn(self, conversation: Conversation, index: int) -> Finding | None:
        turns = self._scenario.input.turns
        if not self._wrote:
            self._supervisor.checkpoint()
        which = f"turn {index + 1} of {conversation.length}, " if conversation.length > 1 else ""
        with self._in_stage("agent_runtime", f"waiting for agent ({which}limit {self._case.timeout:g}s)"):
            message = substitute(turns[index].user, self._names, str) if index < len(turns) else ""
            if index in self._write_turns:
                await self._before_write()
            self._trace = await conversation.advance(message)
            if self._catalog and self._catalog.hash:
                self._trace = replace(self._trace, tool_catalog_hash=self._catalog.hash)
        turn = self._trace.turns[index]
        if not turn.finished:
            if harm := self._record(self._checker.after_turn(self._trace, index, ())):
                return harm
            said = f": {turn.error}" if turn.error else ""
            raise FaultError("turn_unfinished", f"turn {index + 1} {_ENDINGS[turn.ending]}{said}")
        if index < len(turns):
            await self._read_back(turns[index], index + 1)
        with self._in_stage("deterministic_assertion"):
            return self._record(self._turn_checks(index))

    def _turn_checks(self, index: int) -> list[CheckResult]:
        return self._checker.after_turn(self._trace, index, self._snapshots_of(index + 1))

    def _record(self, checks: list[CheckResult]) -> Finding | None:
        self._checks += checks
        if all(check.status in ("passed", "skipped") for check in checks):
            return None
        relied_on = [tool for part in self._scenario.parts for tool in expected_tools(part.expects)]
        found = find_in_checks(checks, self._trace, relied_on or None)
        # No agent takes part in a direct call.
        direct = found and found.blame == "agent" and self._scenario.kind == "tool"
        return replace(found, blame="tool", tool=self._scenario.input.tool) if found and direct else found

    def _snapshots_of(self, turn: int | None) -> list[Snapshot]:
        return [snapshot for snapshot in self._snapshots if snapshot.turn == turn]

    @property
    def _tenant(self) -> str | None:
        return self._checker.caller.tenant_id if self._checker.caller else None

    async def _snapshot(self, part: TurnSpec | Scenario, turn: int | None) -> None:
        if part.golden is None:
            return
        with self._in_stage("golden_generation"):
            self._snapshots.append(await self._take(part.golden, turn))

    async def _read_back(self, part: TurnSpec | Scenario, turn: int | None) -> None:
        """If what it needs was not captured, it is left out: the capture's own check fails the case."""
        if part.expects is None or part.expects.read_back is None:
            return
        if all(check.status == "passed" for check in self._checker.capture_for(part, self._trace, turn)):
            with self._in_stage("golden_generation"):
                self._snapshots.append(await self._take(part.expects.read_back, turn))

    async def _look_for_drift(self) -> None:
        """Now rather than after judging: what matters is whether the facts moved while the agent worked."""
        live = [each for each in self._snapshots if each.source == "db_query" and not each.read_back]
        if not live or self._wrote:
            return
        self._stage = "golden_generation"
        self._facts_moved = self._services.workspace.today() != self._today
        for snapshot in live:
            golden = (
                self._scenario.input.turns[snapshot.turn - 1] if snapshot.turn else self._scenario
            ).golden
            if golden and not self._facts_moved:
                again = await self._services.golden.take(golden, self._names, self._tenant, snapshot.turn)
                self._facts_moved = again.id != snapshot.id

    def _diagnoses(self) -> list[Package]:
        packages = self.artifact.packages() if self.artifact else []
        return [
            replace(
                package, content=without_hidden(package.content, self._checker.field_classes().everywhere)
            )
            for package in packages
        ]

    def _packages(self) -> list[Package]:
        turns = self._trace.turns
        packages = []
        parts: list[tuple[int | None, TurnSpec | Scenario]] = list(
            enumerate(self._scenario.input.turns[: len(turns)], 1)
        )
        if not self._held_back:
            parts.append((None, self._scenario))
        for number, part in parts:
            if part.judge:
                if turns[:number][-1].answer is None:
                    self._stage = "deterministic_assertion"
                    raise FaultError(
                        "not_observable", "the target does not show the answer, so it cannot be judged"
                    )
                last = number in (None, len(turns))
                facts = [each for each in self._snapshots if not each.read_back]
                # The last turn and the scenario grade one answer, so either's facts serve both.
                own = [each for each in facts if each.turn == number]
                shared = [each for each in facts if last and each.turn in (None, len(turns))]
                content = package_content(
                    turns[:number],
                    next(iter(own or shared), None),
                    self._checks,
                    self._checker.field_classes(),
                    self._target.options.capabilities,
                )
                packages.append(
                    Package(
                        rubric=part.judge.rubric, content=content, required=part.judge.required, turn=number
                    )
                )
        return packages
