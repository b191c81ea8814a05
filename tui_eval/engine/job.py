"""Takes one claimed job through its attempt and its judging, and stores each result before going on."""

import time
from collections.abc import Callable, Sequence

import anyio
from msgspec.structs import replace

from tui_eval.backoff import backoff
from tui_eval.engine.attempt import idempotency_key, live_attempt
from tui_eval.engine.claim import Claim, RunnerContext
from tui_eval.engine.job_judging import JobJudging
from tui_eval.engine.judgement import not_judged
from tui_eval.engine.recheck import recheck
from tui_eval.engine.reuse import standing_reviews
from tui_eval.engine.stalls import MOST_TRIES, counted_with, held_to_gate
from tui_eval.engine.supervision import StoppedError
from tui_eval.model.artifact import ArtifactEvidence
from tui_eval.model.causes import finding
from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.result import Attempt, CaseDetail, Event, Evidence, Finding
from tui_eval.model.snapshot import Snapshot
from tui_eval.offloading import join_the_queue
from tui_eval.scenario.model import Scenario
from tui_eval.store import cases, jobs, runs
from tui_eval.store.database import Store, encode
from tui_eval.store.evidence import submission
from tui_eval.waiting import watched_by

FIRST_BACKOFF = 1.0


class JobWork:
    """The work on one claimed job: an attempt and then its judging, or the judging of a stored attempt."""

    def __init__(self, job: jobs.Job, context: RunnerContext) -> None:
        self._job = job
        self._context = context
        self._origin = context.run.spec.origin
        self._writer = context.writer
        unsealed = context.services.unsealed.get(job.scenario)
        self._scenario = unsealed or Scenario.model_validate_json(job.scenario)
        self._claim = Claim(job, self._scenario.id, context)
        self._stalls = 0
        self._replayed: Sequence[CaseDetail] = ()
        """The stored case that a recheck replays, then the same case in the recheck before this one."""
        self._as_stored: CaseDetail | None = None
        """The first of them without today's masks, since checks need the values to find a leak."""

    async def do(self, on_agent_asked: Callable[[Finding], None]) -> None:
        """Raises StoppedError if the job is left for later."""
        join_the_queue()
        if self._origin.replays and not self._job.batch:
            self._replayed = await self._writer.commit(self._load_replayed)
        with watched_by(self._claim):
            if self._job.step == "attempt":
                await self._attempt_and_judge(on_agent_asked)
            else:
                await self._judge_stored_attempt()

    async def _attempt_and_judge(self, on_agent_asked: Callable[[Finding], None]) -> None:
        attempt, evidence = await self._attempt_past_stalls()
        if "internal_error" in attempt.finding.causes and self._may_try_again():
            self._claim.release(wait=backoff(self._job.tries + 1, FIRST_BACKOFF))
            return
        if self._origin.asks_agent:
            for usage in (attempt.usage, *attempt.simulator_usage):
                self._context.budget.spend(usage)
            on_agent_asked(attempt.finding)
        encoded = encode(evidence)
        packages = evidence.packages
        del evidence  # It may be large, and judges are slow.
        if not packages:
            self._claim.finish([attempt, *self._carried_reviews()], encoded)
            return
        self._claim.move_to_judging(attempt, encoded)
        if self._origin.judges_apart:
            self._claim.release()
        else:
            await self._judge(attempt, packages, paid=())

    async def _attempt_past_stalls(self) -> tuple[Attempt, Evidence]:
        """An attempt that our own stall left without a result is made again, unless it may have written."""
        if not self._origin.asks_agent:
            return await self._attempt()
        discarded: list[Attempt] = []
        while True:
            attempt, evidence = await self._attempt()
            attempt = held_to_gate(attempt, self._context.run.spec.gate)
            stalled = attempt.finding.causes == ("runner_stalled",)
            if not stalled or attempt.wrote or self._stalls + 1 >= MOST_TRIES:
                # No judge is asked about an attempt that has no result.
                kept = replace(evidence, packages=()) if stalled else evidence
                return counted_with(attempt, discarded), kept
            discarded.append(attempt)
            self._stalls += 1
            # Cases that stalled together must not all come back together.
            await anyio.sleep(backoff(self._stalls, FIRST_BACKOFF))

    async def _attempt(self) -> tuple[Attempt, Evidence]:
        if self._job.sending:
            reason = "the runner stopped after a write may have been sent, so it is not sent again"
            return self._unusable(finding("agent_runtime", "write_interrupted", reason))
        if reason_lost := self._reason_lost():
            return self._unusable(finding("setup", "worker_lost", reason_lost))
        frozen: Sequence[Snapshot] = ()
        if self._context.run.spec.golden_from:
            frozen = await self._writer.commit(self._load_frozen)
        try:
            return await self._run_attempt(frozen)
        except StoppedError:
            raise
        except Exception as error:  # One case must not end the run, or pass, or count against the agent.
            return self._unusable(finding(self._claim.stage, "internal_error", self._context.describe(error)))

    async def _run_attempt(self, frozen: Sequence[Snapshot]) -> tuple[Attempt, Evidence]:
        job = self._job
        run = self._context.run
        services = self._context.services
        if stored := self._as_stored:
            return await recheck(self._scenario, stored, services, self._claim, job.attempt, job.repeat)
        submitted = None
        if self._origin.takes_submissions:
            submitted = await self._writer.commit(self._load_submission)
        # With the same key, a server would go on with the discarded conversation or repeat its reply.
        case = f"{self._scenario.id}\n{self._stalls}" if self._stalls else self._scenario.id
        key = idempotency_key(run.id, case, run.version, job.attempt)
        may_write = self._origin.allows_writes
        attempt = live_attempt(
            self._scenario, services, self._claim, key, frozen, submitted, may_write=may_write
        )
        with self._context.live.showing(job, attempt):
            made, evidence = await attempt.run(job.attempt, job.repeat)
        # An artifact's gold is read from a file, which may change by itself.
        conditions = None if evidence.artifact else services.conditions(self._scenario, job.scenario)
        return replace(made, conditions=conditions), evidence

    def _unusable(self, found: Finding) -> tuple[Attempt, Evidence]:
        job = self._job
        attempt = Attempt(
            number=job.attempt, repeat=job.repeat, at=time.time(), finding=found, wrote=self._claim.wrote
        )
        return attempt, Evidence()

    def _may_try_again(self) -> bool:
        limit = self._origin.max_tries
        return limit is not None and self._job.tries + 1 < limit

    def _reason_lost(self) -> str | None:
        """Why the job is given up, if it has used all its tries without a result."""
        limit = self._origin.max_tries
        if limit is not None and self._job.tries >= limit:
            return f"no worker finished it in {limit} tries"
        return None

    async def _judge_stored_attempt(self) -> None:
        job = self._job
        if reason_lost := self._reason_lost():
            self._claim.finish([not_judged(job.attempt, job.series, "worker_lost", reason_lost)])
            return
        attempt, packages, paid = await self._writer.commit(self._load_attempt)
        self._claim.continue_after(attempt.seconds)
        await self._judge(attempt, packages, paid)

    async def _judge(self, attempt: Attempt, packages: Sequence[Package], paid: Sequence[JudgeCall]) -> None:
        judging = JobJudging(self._claim, self._context, self._replayed)
        judged = await judging.judge(attempt, packages, paid)
        self._claim.finish([*judged.judgements, *self._carried_reviews(judged.reused_from)])

    def _carried_reviews(self, unchanged: CaseDetail | None = None) -> Sequence[Event]:
        """The reviews of the replayed case that hold for its recheck too."""
        return standing_reviews(self._replayed, unchanged=unchanged) if self._replayed else ()

    def _load_attempt(self, store: Store) -> tuple[Attempt, Sequence[Package], Sequence[JudgeCall]]:
        stored = self._detail(store, self._job.case)
        assert stored.attempt, "a judging job is only made for a stored attempt"
        return stored.attempt, stored.evidence.packages, stored.judge_calls

    def _load_replayed(self, store: Store) -> list[CaseDetail]:
        run_ids = dict.fromkeys((self._origin.replays, self._context.run.spec.previous))
        keys = [self._case_in(store, run_id) for run_id in run_ids]
        assert keys[0], "a recheck is only made of stored cases"
        replayed = [self._detail(store, key) for key in keys if key]
        with store.unmasked():
            self._as_stored = self._detail(store, keys[0])
        return replayed

    def _detail(self, store: Store, case: int) -> CaseDetail:
        return self._context.attempt_rows.detail(store, case, self._job.attempt)

    def _load_frozen(self, store: Store) -> Sequence[Snapshot]:
        key = self._case_in(store, self._context.run.spec.golden_from)
        with store.unmasked():
            return cases.detail(store, key).evidence.snapshots if key else ()

    def _load_submission(self, store: Store) -> ArtifactEvidence | None:
        with store.unmasked():
            return submission(store, self._job.case)

    def _case_in(self, store: Store, run_id: str | None) -> int | None:
        """The key of this job's case in another run, if that run has it."""
        run = runs.by_id(store, run_id)
        if run is None:
            return None
        row = cases.find(store, run.key, self._scenario.id)
        return row.key if row else None
