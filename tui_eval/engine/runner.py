"""The claim loop. Starting a run, resuming it and re-judging are all this."""

import asyncio
import gc
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import get_args

import anyio
from anyio.abc import TaskGroup
from msgspec.structs import replace

from tui_eval.checks.writes import write_turns
from tui_eval.engine import webhook
from tui_eval.engine.attempt import StoppedError
from tui_eval.engine.job import JobWork, RunnerContext
from tui_eval.engine.services import Dependencies, Services
from tui_eval.model.causes import CAUSES
from tui_eval.model.errors import FaultError
from tui_eval.model.result import Finding, Standing
from tui_eval.model.run import Run, Versions, is_version
from tui_eval.model.text import money
from tui_eval.scenario.model import Scenario
from tui_eval.store import jobs, runners, runs
from tui_eval.store.database import Store
from tui_eval.store.writer import Writer

TICK_SECONDS = 0.1
GIVE_UP_AFTER = 25
"""Cases in a row that could not reach the target, after which the rest are left for `resume`."""
_CLAIM_AHEAD_FROM = 32
"""From this concurrency jobs are claimed before a slot is free, or cases would move in waves, a commit apart."""
INTERRUPTED = "interrupted"
_TARGET_DOWN = ("timeout", "unreachable", "auth_failed", "evidence_unavailable", "client_error")


def dependencies_of(store: Store, run: Run, batch: int | None) -> Dependencies:
    needs = Dependencies(paths=run.spec.paths)
    for step, text in jobs.waiting(store, run.key, batch):
        scenario = Scenario.model_validate_json(text)
        if step == "attempt":
            needs.add_attempt(scenario, text)
        if _judging(run, batch):
            needs.add_judging(scenario)
    return needs


def _judging(run: Run, batch: int | None) -> bool:
    """--no-judge holds for the run's own work, not for what is asked for later."""
    return bool(batch) or not run.spec.no_judge


class Runner:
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
        self._concurrency = concurrency or run.spec.concurrency
        self._stay = stay
        self._store = store
        self._batch = batch
        self._active = Counter[jobs.Phase | None]()
        self._context = RunnerContext(
            run, runner, services, Writer(store, self._active.total), on_result, judging=_judging(run, batch)
        )
        self._writer = self._context.writer
        self._scope = anyio.CancelScope()
        self._wake = asyncio.Event()
        self._claimed = deque[jobs.Job]()
        self._ahead = (
            self._concurrency
            if self._concurrency >= _CLAIM_AHEAD_FROM and not run.spec.origin.judges_apart
            else 0
        )
        self._reached = self._unreachable = 0
        self._tried = 0.0
        self._paused = False
        self.stop_reason: str | None = None

    def stop(self, reason: str, *, grace: float | None = None) -> None:
        """Start nothing new. Requests in flight may finish, within `grace` seconds if given."""
        self._wind_down(reason)
        self._context.stopping = True
        if grace is not None:
            self._scope.deadline = min(self._scope.deadline, anyio.current_time() + grace)

    def _wind_down(self, reason: str) -> None:
        """Claim nothing more, but finish the cases that have started."""
        self.stop_reason = self.stop_reason or reason
        self._wake.set()

    async def work(self) -> None:
        store = self._store
        run = self._context.run
        workspace = self._context.services.workspace
        # What is loaded by now stays for good, and cases leave few cycles behind.
        gc.freeze()
        gc.set_threshold(50_000 + 300 * self._concurrency, 20, 100)
        self._context.spent = runs.cost(store, run.key).known
        runners.retire_dead(store, run.key)
        if panel := self._context.services.panel:
            runs.note_judging(store, run.key, panel.describe(self._context.services.rubrics))
        try:
            with self._scope:
                await self._read_version(at_end=False)
                await self._learn_writes()
                async with anyio.create_task_group() as helpers:
                    helpers.start_soon(self._writer.serve)
                    helpers.start_soon(self._keep_in_touch)
                    if webhook.is_announced(run, workspace):
                        helpers.start_soon(
                            webhook.tell_first_block, workspace, self._writer, self._context.run
                        )
                    async with anyio.create_task_group() as workers:
                        await self._claim(workers)
                    helpers.cancel_scope.cancel()
                await self._writer.flush()
                await self._read_version(at_end=True)
        finally:
            with anyio.CancelScope(shield=True):
                await self._context.services.aclose()
        await self._writer.flush()
        with store.writing():
            runners.retire(store, run.key, self._context.runner)
            if self.stop_reason:
                runs.set_stop_reason(store, run.key, self.stop_reason)
            runs.settle(store, run.key)
        await webhook.tell_verdict(workspace, store, run.key)

    async def _claim(self, workers: TaskGroup) -> None:
        run = self._context.run
        runner = self._context.runner

        def take(store: Store) -> tuple[list[jobs.Job], bool]:
            # Counted now, since more jobs have ended while this waited for its commit.
            free = {} if self.stop_reason or self._over_budget() else self._free_slots()
            claimed = [
                job
                for step, count in free.items()
                for job in jobs.claim(store, run.key, self._batch, runner, count, step)
            ]
            return claimed, bool(claimed) or self._stay or jobs.remain(store, run.key, self._batch)

        while self.stop_reason is None:
            self._wake.clear()
            if self._over_budget():
                self._wind_down(f"the cost limit of {money(run.spec.max_cost)} was reached")
            elif self._free_slots():
                claimed, more = await self._writer.commit(take)
                if not more:
                    break
                self._claimed.extend(claimed)
            while self._may_go_on() and (
                run.spec.origin.judges_apart or self._active.total() < self._concurrency
            ):
                workers.start_soon(self._do, self._begin())
            await self._wake.wait()

    def _may_go_on(self) -> bool:
        return bool(self._claimed) and not (self._paused or self.stop_reason or self._over_budget())

    def _begin(self) -> jobs.Job:
        job = self._claimed.popleft()
        self._active[job.step] += 1
        return job

    def _free_slots(self) -> dict[jobs.Phase | None, int]:
        """A queue has as many for judging as for scoring. A run shares them between its steps."""
        busy: dict[jobs.Phase | None, int] = {None: self._active.total() + len(self._claimed) - self._ahead}
        if self._context.run.spec.origin.judges_apart:
            busy = {step: self._active[step] + len(self._claimed) for step in get_args(jobs.Phase)}
        return {
            step: self._concurrency - count
            for step, count in busy.items()
            if count < self._concurrency and not self._paused
        }

    def _over_budget(self) -> bool:
        limit = self._context.run.spec.max_cost
        return not self._batch and limit is not None and self._context.spent >= limit

    async def _do(self, job: jobs.Job) -> None:
        while True:
            with suppress(StoppedError):
                await JobWork(job, self._context).do(partial(self._watch_target, self._reached))
            self._active[job.step] -= 1
            self._wake.set()
            if not self._may_go_on():
                break
            job = self._begin()
        self._writer.reconsider()

    def _watch_target(self, reached_before: int, found: Finding) -> None:
        """A case that failed while others got through says nothing about the target as a whole."""
        self._tried += 1 / self._context.run.spec.repeat
        cause = found.causes[0] if found.causes else None
        if cause not in _TARGET_DOWN:
            self._reached = self._reached + 1
            self._unreachable = 0
        elif self._reached == reached_before:
            self._unreachable += 1
        # The last few are tried regardless, so that a small suite always ends with a whole report.
        left = self._context.run.spec.case_count - self._tried
        if cause and self._unreachable >= GIVE_UP_AFTER and (left > GIVE_UP_AFTER or cause == "timeout"):
            self._wind_down(f"{GIVE_UP_AFTER} cases in a row ended with: {CAUSES[cause].label.lower()}")

    async def _keep_in_touch(self) -> None:
        def check_in(store: Store) -> runners.Command | None:
            if store.value("SELECT count(*) FROM runners WHERE run = ?", self._context.run.key) > 1:
                runners.retire_dead(store, self._context.run.key)
            return runners.beat(store, self._context.runner)

        while True:
            command = await self._writer.commit(check_in)
            self._paused = command == "pause"
            if command == "cancel":
                self.stop("cancelled")
            self._wake.set()
            await anyio.sleep(
                TICK_SECONDS * (5 if self._paused or (self._stay and not self._active.total()) else 1)
            )

    async def _learn_writes(self) -> None:
        """Writes run apart from reads, and a server's catalog may be what tells the two apart."""
        services = self._context.services
        run = self._context.run.key
        for kind in filter(services.has_catalog, services.targets):
            with suppress(FaultError):  # Each case asks again, and reports it.
                tools = (await services.config_for(kind))[0].tools
                waiting = (Scenario.model_validate_json(text) for _, text in jobs.waiting(self._store, run))
                writes = [(bool(write_turns(each, tools)), each.id) for each in waiting if each.kind == kind]
                with self._store.writing():
                    jobs.set_writes(self._store, run, writes)

    async def _read_version(self, *, at_end: bool) -> None:
        """Whenever the agent is asked, so that a resumed run cannot mix two builds unnoticed."""
        run = self._context.run
        services = self._context.services
        target = next((each for each in services.targets.values() if each.options.version), None)
        if target is None or (at_end and self.stop_reason):
            return
        seen = run.versions.seen
        error = None
        try:
            seen = tuple(dict.fromkeys((*seen, services.masker.message(await target.version(), 100))))
        except FaultError as fault:
            error = services.masker.message(fault.detail)
        expected = run.spec.expect_version
        if expected is not None and not at_end and (error or not is_version(expected, seen[-1])):
            self._wind_down(
                f"the version cannot be read: {error}" if error else f"the target is version {seen[-1]}"
            )
            # Nothing has run against this build, so it does not taint a later `resume`.
            seen, error = run.versions.seen, error or f"the target is version {seen[-1]}"
        versions = Versions(seen=seen, confirmed_at_end=at_end and error is None, error=error)
        self._context.run = replace(run, versions=versions)
        runs.set_versions(self._store, run.key, versions)
