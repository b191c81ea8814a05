"""Writes a claimed job's progress and results to the store."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from tui_eval.engine.budget import Budget
from tui_eval.engine.live_cases import LiveCases
from tui_eval.engine.services import Services
from tui_eval.engine.supervision import StoppedError
from tui_eval.model.errors import described
from tui_eval.model.grades import JudgeCall
from tui_eval.model.result import Attempt, Event, Progress, Stage, Standing
from tui_eval.model.run import Run
from tui_eval.store import cases, jobs, trials
from tui_eval.store.attempt_rows import AttemptRows
from tui_eval.store.database import Store
from tui_eval.store.writer import Writer


@dataclass
class RunnerContext:
    """What all of one runner's jobs share."""

    run: Run
    runner: int
    services: Services
    writer: Writer
    budget: Budget
    on_result: Callable[[str, Standing], None]
    """Called with a case's id once its outcome is on disk."""
    judging: bool = True
    stopping: bool = False
    live: LiveCases = field(default_factory=LiveCases)
    attempt_rows: AttemptRows = field(default_factory=AttemptRows)

    def describe(self, error: BaseException) -> str:
        """An unexpected exception as masked text."""
        return self.services.masker.message(described(error))


class Claim:
    """A runner's hold on one job, which supervises the job's attempt.

    A result is stored only while the job is still this runner's, since a runner that seems dead loses its jobs.
    """

    def __init__(self, job: jobs.Job, case_id: str, context: RunnerContext) -> None:
        self.job = job
        self.wrote = bool(job.sending)
        """A write may have been sent for this job."""
        self._case_id = case_id
        self._context = context
        self._writer = context.writer
        self._started = time.time()
        self._stages: dict[Stage, None] = {}
        self._reported: tuple[Stage, str] = ("setup", "")
        self._attempt_lost = False
        """Another runner had taken the job by the time that its attempt was to be stored."""

    @property
    def stage(self) -> Stage:
        """The furthest stage that the job has reached."""
        return next(reversed(self._stages), "setup")

    def continue_after(self, stages: Iterable[Stage]) -> None:
        """Shows as done the stages that an earlier claim took the case through."""
        self._stages = dict.fromkeys(stages)

    def report(self, stage: Stage, note: str) -> None:
        self._reported = (stage, note)
        self._show(stage, note)

    @contextmanager
    def waiting(self, note: str) -> Iterator[None]:
        stage, _ = self._reported
        self._show(stage, note)
        try:
            yield
        finally:
            self._show(*self._reported)

    def check_wait(self) -> None:
        """A case that has written cannot be run again, so its exchange with the agent is taken to its end."""
        if self.stage == "semantic_judge" or not self.wrote:
            self.checkpoint()

    def _show(self, stage: Stage, note: str) -> None:
        self._stages[stage] = None
        self._writer.supersede(self.job.key, partial(self._store_progress, stage, note))

    def _store_progress(self, stage: Stage, note: str, store: Store) -> None:
        progress = Progress(stage=stage, note=note, started_at=self._started, stages=tuple(self._stages))
        cases.set_progress(store, self._context.run.key, self.job.case, progress)

    def checkpoint(self) -> None:
        if self._context.stopping:
            raise StoppedError

    async def before_write(self) -> None:
        runner = self.job.owner
        owned = await self._writer.commit(lambda store: jobs.mark_sending(store, self.job.key, runner))
        if not owned:
            raise StoppedError
        self.wrote = True

    def move_to_judging(self, attempt: Attempt, evidence: str) -> None:
        """Stores an attempt whose judging is still to come. Judging need not wait, since changes keep their order."""
        context = self._context

        def move(store: Store) -> None:
            if jobs.move_to_judging(store, self.job.key, self.job.owner):
                cases.append(store, context.run, self.job.case, attempt, evidence)
            else:
                self._attempt_lost = True

        self._writer.submit(move)

    def keep_judge_call(self, call: JudgeCall) -> None:
        run = self._context.run.key
        self._context.budget.spend(call.usage)

        def keep(store: Store) -> None:
            # Grades of a lost attempt would be taken for those of the attempt that replaces it.
            if self._attempt_lost:
                cases.add_judge_cost(store, run, self.job.case, call)
            else:
                cases.add_judge_call(store, run, self.job.case, call)

        self._writer.submit(keep)

    def release(self, wait: float = 0) -> None:
        """Gives the job up, for any runner to claim after `wait` seconds."""
        context = self._context
        self._writer.submit(
            lambda store: jobs.release(store, context.run.key, self.job, self.job.owner, wait)
        )

    def finish(self, events: Sequence[Event], evidence: str | None = None) -> None:
        """Stores the job's last events and deletes the job, in one transaction."""
        context = self._context
        job = self.job

        def store_events(store: Store) -> Standing | None:
            if not jobs.finish(store, context.run.key, job, job.owner):
                return None
            for event in events:
                decided = cases.append(store, context.run, job.case, event, evidence)
            repeated = cases.repeats_in(store, context.run, job.case).trials > 1
            if repeated:
                only_judging = job.step == "judge" and job.batch != 0
                trials.queue_next(store, context.run, job.case, None if only_judging else job.batch)
            repeats_remain = repeated and jobs.pending(store, job.case)
            return None if repeats_remain else decided

        def tell(decided: Standing | None) -> None:
            if decided:
                context.on_result(self._case_id, decided)

        self._writer.submit(store_events, tell)
