"""Calls a workspace's function away from the runner's event loop, which it could otherwise block or end."""

import asyncio
import inspect
import math
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import anyio
import anyio.to_thread

from tui_eval.lag import LagWatch
from tui_eval.model.record import Json

_MOST_THREADS = 10_000


@dataclass(frozen=True)
class Ending:
    """How a call ended. It is timed where it ran, so the runner's delays are no part of `seconds`."""

    seconds: float
    returned: Json = None
    raised: BaseException | None = None
    on_spare_loop: bool = False
    cpu: float | None = None
    """The CPU time of a call that had a thread to itself."""
    interleaved: bool = False
    """Whether another case used the shared loop meanwhile."""


class _AgentLoop:
    """An event loop on a thread of its own. Cases share it, because an agent's clients are bound to one."""

    def __init__(self, *, spare: bool) -> None:
        self._spare = spare
        self.calls_begun = 0
        self.watch = LagWatch()
        self.loop = asyncio.new_event_loop()
        # With the default pool, `asyncio.to_thread` in one case would queue behind other cases.
        self.loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
        threading.Thread(target=self._serve, name="python-agent", daemon=True).start()

    async def call(
        self, function: Callable[[], Awaitable[Json]], start: Future[None], end: Future[Ending], spent: float
    ) -> None:
        """A task's own result would be handed over a round later, after other cases have blocked the loop."""
        if not start.set_running_or_notify_cancel():
            return
        self.calls_begun += 1
        start.set_result(None)
        started = time.perf_counter() - spent
        begun = self.calls_begun
        joins_others = self.watch.running > 0
        self.watch.start()
        try:
            returned = await function()
            ending = Ending(time.perf_counter() - started, returned)
        except BaseException as error:
            ending = Ending(time.perf_counter() - started, raised=error, on_spare_loop=self._spare)
        self.watch.running -= 1
        if end.set_running_or_notify_cancel():
            end.set_result(replace(ending, interleaved=joins_others or self.calls_begun > begun))

    def _serve(self) -> None:
        while not self.loop.is_closed():
            # A task that raises SystemExit stops its loop. Whoever awaits that task is told on the next round.
            with suppress(BaseException):
                self.loop.run_forever()


@cache
def _shared_loops() -> list[_AgentLoop]:
    """The last is in use. They last as long as the process, as do the modules that hold an agent's clients."""
    return [_AgentLoop(spare=False)]


def loop_lag_meter() -> Callable[[], float]:
    """Gives how long the shared loop has been blocked since now."""
    watch = _shared_loops()[-1].watch
    before = watch.total()
    return lambda: watch.total() - before


async def call_within(function: Callable[[], Json], timeout: float) -> Ending | None:
    """Returns None if the time ran out. A call that cannot be cancelled is left running."""
    if inspect.iscoroutinefunction(function):
        return await _await_on_shared_loop(function, timeout, 0)
    ending = None
    with anyio.move_on_after(timeout):
        ending = await anyio.to_thread.run_sync(
            _call, function, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(math.inf)
        )
    if ending and inspect.isawaitable(awaitable := ending.returned):
        return await _await_on_shared_loop(lambda: awaitable, timeout, ending.seconds)
    return ending


def _call(function: Callable[[], Json]) -> Ending:
    started = time.perf_counter()
    cpu_before = time.thread_time()
    try:
        returned = function()
    except BaseException as error:
        return Ending(time.perf_counter() - started, raised=error)
    return Ending(time.perf_counter() - started, returned, cpu=time.thread_time() - cpu_before)


async def _await_on_shared_loop(
    function: Callable[[], Awaitable[Json]], timeout: float, spent: float
) -> Ending | None:
    """The call's time begins when the loop takes it up. A loop that stays blocked gives way to a spare one."""
    loops = _shared_loops()
    while True:
        shared = loops[-1]
        begun_before = shared.calls_begun
        start: Future[None] = Future()
        end: Future[Ending] = Future()
        task = asyncio.run_coroutine_threadsafe(shared.call(function, start, end, spent), shared.loop)
        try:
            with anyio.move_on_after(timeout):
                await asyncio.wrap_future(start)
            never_started = start.cancel()
            if not never_started:
                with anyio.move_on_after(timeout - spent):
                    return await asyncio.wrap_future(end)
                return None
        finally:
            task.cancel()
        if loops[-1] is shared and shared.calls_begun == begun_before:
            loops.append(_AgentLoop(spare=True))
