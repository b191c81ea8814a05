"""The claim loop. Starting a run, resuming it and re-judging are all this."""

import gc
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

import anyio
from anyio.abc import TaskGroup
from msgspec.structs import replace

from tui_eval.engine import backlog, fail_fast, webhook
from tui_eval.engine.budget import Budget
from tui_eval.engine.claim import RunnerContext
from tui_eval.engine.descriptors import affordable_concurrency
from tui_eval.engine.job import JobWork
from tui_eval.engine.outage import OutageWatch
from tui_eval.engine.services import Services
from tui_eval.engine.slots import Slots
from tui_eval.engine.supervision import StoppedError
from tui_eval.engine.typed_values import erase_typed_values
from tui_eval.engine.unchanged import UnchangedCases
from tui_eval.engine.version import read_version
from tui_eval.lag import TICK_SECONDS as LAG_TICK_SECONDS
from tui_eval.lag import lag_watch
from tui_eval.model.result import Finding, Standing
from tui_eval.model.run import Run
from tui_eval.model.text import money
from tui_eval.offloading import favour_the_loop
from tui_eval.store import jobs, live, retries, runners, runs
from tui_eval.store.database import Store
from tui_eval.store.read_back import require_readable
from tui_eval.store.writer import Writer

TICK_SECONDS = 0.1
IDLE_TICK_SECONDS = 0.5
STARTS_IN_A_TICK = 4
"""Replies come back as fast as requests went out, and each takes longer to check than it took to send."""
PACED_FROM = 16
"""With fewer waits being timed than this, their replies cannot hold each other up for long."""
CANCELLED = "cancelled"
INTERRUPTED = "interrupted"
TAKEN_FOR_DEAD = "this process stood still for so long that another took its work over"


class Runner:
    """One process's work on a run. It claims jobs and does them, until none is left or it is stopped."""

    def __init__(
        self,
        store: Store,
        run: Run,
        runner: int,
        services: Services,
        batch: int | None = None,
        on_result: Callable[[str, Standing], None] = lambda case, standing: None,
        *,
        concurrency: int | None = None,
        stay: bool = False,
    ) -> None:
        """Works on one batch of the run's jobs, or on all of them. With `stay` it then waits for more."""
        spec = run.spec
        self._store = store
        self._batch = batch
        self._stay = stay
        self._concurrency = affordable_concurrency(concurrency or spec.concurrency)
        self._slots = Slots(self._concurrency, judges_apart=spec.origin.judges_apart)
        self._outage = OutageWatch(spec.case_count, spec.repeat)
        self._budget = Budget(spec.max_cost, runs.cost(store, run.key).known, applies=not batch)
        self._writer = Writer(store, self._slots.at_work)
        self._context = RunnerContext(
            run,
            runner,
            services,
            self._writer,
            self._budget,
            on_result,
            judging=backlog.is_judged(run, batch),
        )
        self._scope = anyio.CancelScope()
        self._changed = anyio.Event()
        """Set when the claim loop should look again."""
        self._paused = False
        self._block_watch = _block_watch(store, run, batch)
        self.stop_reason: str | None = None

    def stop(self, reason: str, *, grace: float | None = None) -> None:
        """Start nothing new. Requests in flight may finish, within `grace` seconds if given."""
        self._wind_down(reason)
        self._context.stopping = True
        if grace is not None:
            self._scope.deadline = min(self._scope.deadline, anyio.current_time() + grace)

    def _wind_down(self, reason: str) -> None:
        """Claim nothing more, but finish the cases that have started."""
        if self.stop_reason is None:
            self.stop_reason = reason
        self._changed.set()

    async def work(self) -> None:
        services = self._context.services
        _collect_garbage_rarely(self._concurrency)
        favour_the_loop()
        self._join_run()
        try:
            with self._scope:
                # Every runner asks, so that a resumed run cannot mix two builds unnoticed.
                await self._check_version(at_end=False)
                self._context.run = retries.note_failures(self._store, self._context.run)
                await backlog.mark_writes(self._store, self._context.run, services)
                await self._do_jobs()
                if self.stop_reason is None:
                    await self._check_version(at_end=True)
        finally:
            with anyio.CancelScope(shield=True):
                await services.aclose()
        await self._writer.flush()
        self._leave_run()
        await webhook.tell_verdict(services.workspace, self._store, self._context.run.key)

    def _join_run(self) -> None:
        run = self._context.run.key
        services = self._context.services
        runners.retire_dead(self._store, run)
        if services.panel:
            runs.note_judging(self._store, run, services.panel.describe(services.rubrics))

    def _leave_run(self) -> None:
        store = self._store
        run = self._context.run.key
        with store.writing():
            runners.retire(store, run, self._context.runner)
            if self.stop_reason:
                runs.set_stop_reason(store, run, self.stop_reason)
            runs.settle(store, run)
        erase_typed_values(store, run, self._context.services.workspace)
        require_readable(store, run)

    async def _check_version(self, *, at_end: bool) -> None:
        run = self._context.run
        reading = await read_version(run, self._context.services, at_end=at_end)
        if reading is None:
            return
        if reading.refusal:
            self._wind_down(reading.refusal)
        self._context.run = replace(run, versions=reading.versions)
        runs.set_versions(self._store, run.key, reading.versions)

    async def _do_jobs(self) -> None:
        run = self._context.run
        workspace = self._context.services.workspace
        async with self._context.live.listening() as address, anyio.create_task_group() as helpers:
            self._writer.submit(lambda store: live.set_address(store, self._context.runner, address))
            helpers.start_soon(self._writer.serve)
            helpers.start_soon(self._keep_in_touch)
            if webhook.is_announced(run, workspace):
                helpers.start_soon(webhook.tell_first_block, workspace, self._writer, run)
            if run.spec.origin.replays and not self._batch:
                await UnchangedCases(self._context).keep()
            async with anyio.create_task_group() as workers:
                await self._claim_jobs(workers)
            helpers.cancel_scope.cancel()
        await self._writer.flush()

    async def _claim_jobs(self, workers: TaskGroup) -> None:
        while self.stop_reason is None:
            self._changed = anyio.Event()
            if self._budget.exhausted:
                self._wind_down(f"the cost limit of {money(self._budget.limit)} was reached")
                return
            if self._claimable():
                claimed = await self._writer.commit(self._claim)
                if claimed is None:
                    return
                if claimed == "blocked":
                    self._wind_down(fail_fast.STOP_REASON)
                    return
                self._slots.add(claimed)
            await self._fill_slots(workers)
            await self._changed.wait()

    async def _fill_slots(self, workers: TaskGroup) -> None:
        """Begins a few jobs at a time, and only one a tick while the runner is behind."""
        watch = lag_watch()
        begun = 0
        while job := self._begin_next():
            workers.start_soon(self._work_in_slot, job)
            begun += 1
            if watch.is_behind():
                await anyio.sleep(LAG_TICK_SECONDS)
            elif begun % STARTS_IN_A_TICK == 0:
                await anyio.sleep(LAG_TICK_SECONDS if watch.running >= PACED_FROM else 0)

    def _claim(self, store: Store) -> list[jobs.Job] | Literal["blocked"] | None:
        """Claims a job for each free slot. Returns None once there is nothing left to wait for."""
        run = self._context.run.key
        claimed: list[jobs.Job] = []
        # A job that a retired runner claimed would never be freed.
        if not runners.beat(store, self._context.runner):
            return claimed
        if self._block_watch and jobs.remain(store, run) and self._block_watch.is_blocked(store):
            return "blocked"
        self._budget.catch_up(store, run)
        # The slots are counted again, since more jobs have ended while this waited for its commit.
        for phase, count in self._claimable().items():
            claimed += jobs.claim(store, run, self._batch, self._context.runner, count, phase)
        if claimed or self._stay or jobs.remain(store, run, self._batch):
            return claimed
        return None

    def _may_start_jobs(self) -> bool:
        return not (self._paused or self.stop_reason or self._budget.exhausted)

    def _claimable(self) -> dict[jobs.Phase | None, int]:
        return self._slots.claimable() if self._may_start_jobs() else {}

    def _begin_next(self) -> jobs.Job | None:
        return self._slots.begin_next() if self._may_start_jobs() else None

    async def _work_in_slot(self, job: jobs.Job | None) -> None:
        """Does the job, and then each job that is waiting when the slot comes free, unless the runner is behind."""
        while job:
            with suppress(StoppedError):
                await JobWork(job, self._context).do(partial(self._watch_for_outage, self._outage.reached))
            self._slots.end(job)
            self._changed.set()
            job = None if lag_watch().is_behind() else self._begin_next()
        self._writer.reconsider()

    def _watch_for_outage(self, reached_at_start: int, found: Finding) -> None:
        if reason := self._outage.note(found, reached_at_start):
            self._wind_down(reason)

    async def _keep_in_touch(self) -> None:
        """Shows that this runner is alive, and obeys a command to pause or cancel."""
        while True:
            command = await self._writer.commit(self._check_in)
            self._paused = command == "pause"
            if command == "cancel":
                self.stop(CANCELLED)
            if command == "leave":
                self.stop(TAKEN_FOR_DEAD)
            self._changed.set()
            idle = self._paused or (self._stay and not self._slots.at_work())
            await anyio.sleep(IDLE_TICK_SECONDS if idle else TICK_SECONDS)

    def _check_in(self, store: Store) -> runners.Command | Literal["leave"] | None:
        run = self._context.run.key
        if not runners.beat(store, self._context.runner):
            if not self._stay:
                return "leave"
            # Under a new key, so that no result is stored for a job that it has lost.
            self._context.runner = runners.register(store, run)
        if store.value("SELECT count(*) FROM runners WHERE run = ?", run) > 1:
            runners.retire_dead(store, run)
        self._budget.catch_up(store, run)
        return runners.standing_command(store, self._context.runner)


def _block_watch(store: Store, run: Run, batch: int | None) -> fail_fast.BlockWatch | None:
    """Whoever resumes a run that is already blocked wants the rest of it."""
    if batch or not run.spec.fail_fast:
        return None
    watch = fail_fast.BlockWatch(run)
    return None if watch.is_blocked(store) else watch


def _collect_garbage_rarely(concurrency: int) -> None:
    """What is loaded by now stays for good, and cases leave few cycles behind."""
    gc.freeze()
    gc.set_threshold(50_000 + 300 * concurrency, 20, 100)
