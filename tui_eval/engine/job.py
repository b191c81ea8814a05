"""Does one claimed job, and stores each result before going on."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tui_eval.engine.attempt import CaseAttempt, StoppedError, idempotency_key
from tui_eval.engine.judgement import judge_attempt, not_judged, panel_of
from tui_eval.engine.recheck import Recheck, reusable, standing_reviews
from tui_eval.engine.services import Services
from tui_eval.model.causes import finding
from tui_eval.model.errors import innermost
from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.result import Attempt, CaseDetail, Event, Evidence, Finding, Progress, Stage, Standing
from tui_eval.model.run import Run
from tui_eval.model.snapshot import Snapshot
from tui_eval.scenario.model import Scenario
from tui_eval.store import cases, jobs, runs
from tui_eval.store.database import Store, encode
from tui_eval.store.writer import Writer

MAX_TRIES = 3
"""Of a queued job, which nobody is there to resume."""
FIRST_BACKOFF = 1.0
_LOST = f"no worker finished it in {MAX_TRIES} tries"


@dataclass
class RunnerContext:
    """What all of one runner's jobs share."""

    run: Run
    runner: int
    services: Services
    writer: Writer
    on_result: Callable[[str, Standing], None]
    """Called with a case's id once its outcome is on disk."""
    judging: bool = True
    stopping: bool = False
    spent: float = 0


class JobWork:
    def __init__(self, job: jobs.Job, context: RunnerContext) -> None:
        self._job = job
        self._context = context
        self._writer = context.writer
        self._scenario = context.services.unsealed.get(job.scenario) or Scenario.model_validate_json(
            job.scenario
        )
        self._started = time.time()
        self._stages: dict[Stage, None] = {}
        self._wrote = bool(job.sending)
        self._queued = context.run.spec.origin.takes_submissions
        self._lost = self._queued and job.tries >= MAX_TRIES
        self._sources: Sequence[CaseDetail] = ()
        """The stored case that a recheck replays, then the same case in the recheck before this one."""
        self._reviews: Sequence[Event] = ()

    def report(self, stage: Stage, note: str) -> None:
        self._stages[stage] = None
        progress = Progress(stage=stage, note=note, started_at=self._started, stages=tuple(self._stages))
        run = self._context.run.key
        case = self._job.case
        self._writer.supersede(self._job.key, lambda store: cases.set_progress(store, run, case, progress))

    def checkpoint(self) -> None:
        if self._context.stopping:
            raise StoppedError

    async def before_write(self) -> None:
        if not await self._writer.commit(
            lambda store: jobs.mark_sending(store, self._job.key, self._context.runner)
        ):
            raise StoppedError
        self._wrote = True

    async def do(self, on_attempt: Callable[[Finding], None]) -> None:
        """Raises StoppedError if the job is left for later."""
        if self._context.run.spec.origin.replays and not self._job.batch:
            self._sources = await self._writer.commit(self._load_sources)
            self._reviews = standing_reviews(self._sources)
        if self._job.step == "judge" and self._lost:
            self._finish([not_judged(self._job.attempt, self._job.series, "worker_lost", _LOST)])
            return
        if self._job.step == "judge":
            attempt, evidence, earlier = await self._writer.commit(self._load_attempt)
            self._stages = dict.fromkeys(attempt.seconds)
            await self._judge(attempt, evidence.packages, earlier)
            return
        attempt, evidence = await self._attempt()
        if self._queued and "internal_error" in attempt.finding.causes and self._job.tries + 1 < MAX_TRIES:
            self._release(FIRST_BACKOFF * 2**self._job.tries)
            return
        self._context.spent += (not self._sources and attempt.usage and attempt.usage.cost) or 0
        if not self._sources:
            on_attempt(attempt.finding)
        encoded = encode(evidence)
        packages = evidence.packages
        del evidence
        if not packages:
            self._finish([attempt], encoded)
        elif await self._writer.commit(lambda store: self._store_checked(store, attempt, encoded)):
            if self._queued:  # Judging has its own turn, so that a slow judge holds up no scores.
                self._release()
            else:
                await self._judge(attempt, packages, ())

    def _release(self, wait: float = 0) -> None:
        context = self._context
        self._writer.submit(
            lambda store: jobs.release(store, context.run.key, self._job, context.runner, wait)
        )

    async def _attempt(self) -> tuple[Attempt, Evidence]:
        job = self._job
        context = self._context
        if job.sending:
            reason = "the runner stopped after a write may have been sent, so it is not sent again"
            return self._unusable(finding("agent_runtime", "write_interrupted", reason))
        if self._lost:
            return self._unusable(finding("setup", "worker_lost", _LOST))
        frozen = await self._writer.commit(self._load_frozen) if context.run.spec.golden_from else ()
        key = idempotency_key(context.run.id, self._scenario.id, context.run.version, job.attempt)
        try:
            if self._sources:
                return await Recheck(self._scenario, self._sources[0], context.services, self).run(
                    job.attempt, job.repeat
                )
            target = context.services.targets[self._scenario.kind]
            attempt = CaseAttempt(self._scenario, target, context.services, self, key, frozen)
            if self._queued and attempt.artifact:
                submitted = (
                    await self._writer.commit(lambda store: cases.evidence(store, job.case, 0))
                ).artifact
                assert submitted, "a queued job is stored with its documents"
                attempt.artifact.take_submitted(submitted)
            return await attempt.run(job.attempt, job.repeat)
        except StoppedError:
            raise
        except Exception as error:  # One case must not end the run, or pass, or count against the agent.
            return self._unusable(
                finding(next(reversed(self._stages), "setup"), "internal_error", self._describe(error))
            )

    def _unusable(self, found: Finding) -> tuple[Attempt, Evidence]:
        job = self._job
        return Attempt(
            number=job.attempt, repeat=job.repeat, at=time.time(), finding=found, wrote=self._wrote
        ), Evidence()

    def _describe(self, error: BaseException) -> str:
        error = innermost(error)
        return self._context.services.masker.message(f"{type(error).__name__}: {error}")

    async def _judge(
        self, attempt: Attempt, packages: Sequence[Package], earlier: Sequence[JudgeCall]
    ) -> None:
        panel = self._context.services.panel
        series = self._job.series
        if panel is None or not self._context.judging:
            self._finish(
                [
                    not_judged(
                        attempt.number,
                        series,
                        "judge_skipped",
                        "not judged, because of --no-judge"
                        if not self._queued
                        else "the worker has no judges",
                    )
                ]
            )
            return
        if self._sources and not earlier:
            source, judgements, earlier = reusable(self._sources, packages, panel_of(panel, packages))
            for call in earlier:
                self._keep(call)
            if judgements:
                self._reviews = standing_reviews(self._sources, unchanged=source)
                self._finish(judgements)
                return
        self.checkpoint()
        waiting = [judge.name for judge in panel.judges]
        self.report("semantic_judge", f"waiting for {' and '.join(waiting)}")

        def record(call: JudgeCall) -> None:
            self._keep(call)
            if call.judge not in waiting:
                self.report("semantic_judge", "judging again")
            elif call.verdict:
                waiting.remove(call.judge)
                self.report(
                    "semantic_judge",
                    f"{call.judge} done" + "".join(f", waiting for {name}" for name in waiting),
                )

        try:
            judgement = await judge_attempt(panel, attempt, series, packages, record, earlier)
        except Exception as error:
            judgement = not_judged(attempt.number, series, "internal_error", self._describe(error))
        self._finish([judgement])

    def _keep(self, call: JudgeCall) -> None:
        self._context.spent += (call.usage and call.usage.cost) or 0
        self._writer.submit(
            lambda store: cases.add_judge_call(store, self._context.run.key, self._job.case, call)
        )

    def _store_checked(self, store: Store, attempt: Attempt, encoded: str) -> bool:
        owned = jobs.move_to_judging(store, self._job.key, self._context.runner)
        if owned:
            cases.append(store, self._context.run, self._job.case, attempt, encoded)
        return owned

    def _finish(self, events: Sequence[Event], encoded: str | None = None) -> None:
        def store_it(store: Store) -> Standing | None:
            if not jobs.finish(store, self._context.run.key, self._job, self._context.runner):
                return None
            for event in (*events, *self._reviews):
                decided = cases.append(store, self._context.run, self._job.case, event, encoded)
            return (
                None if self._context.run.spec.repeat > 1 and jobs.pending(store, self._job.case) else decided
            )

        def announce(decided: Standing | None) -> None:
            if decided:
                self._context.on_result(self._scenario.id, decided)

        self._writer.submit(store_it, announce)

    def _load_attempt(self, store: Store) -> tuple[Attempt, Evidence, Sequence[JudgeCall]]:
        stored = cases.detail(store, self._job.case, self._job.attempt)
        assert stored.attempt, "a judging job is only made for a stored attempt"
        return stored.attempt, stored.evidence, stored.judge_calls

    def _load_sources(self, store: Store) -> list[CaseDetail]:
        spec = self._context.run.spec
        sources = (runs.by_id(store, each) for each in dict.fromkeys((spec.origin.replays, spec.previous)))
        rows = [run and cases.find(store, run.key, self._scenario.id) for run in sources]
        assert rows[0], "a recheck is only made of stored cases"
        return [cases.detail(store, row.key, self._job.attempt) for row in rows if row]

    def _load_frozen(self, store: Store) -> Sequence[Snapshot]:
        source = runs.by_id(store, self._context.run.spec.golden_from)
        row = source and cases.find(store, source.key, self._scenario.id)
        return cases.detail(store, row.key).evidence.snapshots if row else ()
