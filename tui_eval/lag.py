"""Times a request, and says how much of that time may have been our own delay."""

import asyncio
import sys
import time
from collections import deque
from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

TICK_SECONDS = 0.01
_TIMER_NOISE = 0.002
_BEHIND_FROM = 0.004
_LONG_STALL = 0.25
_TICKS_TO_SEND = 4
_TICKS_TO_RECEIVE = 3
_HARMLESS_SECONDS = 0.05
_HARMLESS_SHARE = 0.1


def now() -> float:
    """A steady clock that also runs while the machine sleeps."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    if sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC)
    return time.perf_counter()


def distorts(stall: float, seconds: float) -> bool:
    """Whether a stall is too long for a time of `seconds` to be taken as it was measured."""
    return stall > harmless_delay(seconds)


def harmless_delay(seconds: float) -> float:
    """The longest stall that leaves a time of `seconds` as good as measured."""
    return max(_HARMLESS_SECONDS, _HARMLESS_SHARE * seconds)


def _if_long(stall: float) -> float:
    return stall if stall >= _LONG_STALL else 0


@dataclass(slots=True)
class _Tick:
    """One look at the clock."""

    late: float
    late_after: float = 0
    """How late the next few ticks were, together."""


class LagWatch:
    """How late one event loop is. It ticks only while a stopwatch runs, so an idle runner costs nothing."""

    def __init__(self) -> None:
        self.running = 0
        self.ticks = deque([_Tick(0)], maxlen=_TICKS_TO_SEND)
        self.late_in_all = 0.0
        self.long_stalls = 0.0
        """The seconds lost so far in ticks that were very late."""
        self._due: float | None = None

    def start(self) -> None:
        self.running += 1
        if self._due is None:
            self._schedule()

    def overdue(self) -> float:
        if self._due is None:
            return 0
        return max(0, now() - self._due - _TIMER_NOISE)

    def total(self) -> float:
        return self.late_in_all + self.overdue()

    def lately(self) -> float:
        """How late the last few ticks were, together."""
        return sum(tick.late for tick in list(self.ticks)[-_TICKS_TO_RECEIVE:])

    def is_behind(self) -> bool:
        """Whether more work would now delay a request that is being timed."""
        return self.running > 0 and max(self.ticks[-1].late, self.overdue()) > _BEHIND_FROM

    def _schedule(self) -> None:
        self._due = now() + TICK_SECONDS
        asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        late = self.overdue()
        self.late_in_all += late
        self.long_stalls += _if_long(late)
        for earlier in self.ticks:
            earlier.late_after += late
        self.ticks.append(_Tick(late))
        self._due = None
        if self.running:
            self._schedule()


_WATCHES = WeakKeyDictionary[asyncio.AbstractEventLoop, LagWatch]()


def lag_watch() -> LagWatch:
    """The running loop's watch."""
    loop = asyncio.get_running_loop()
    watch = _WATCHES.get(loop)
    if watch is None:
        watch = _WATCHES[loop] = LagWatch()
    return watch


class Stopwatch:
    """The time of a `with` block that waits for somebody else, who took at least `seconds - stall` of it.

    Short lags count only near either end: in between, the request is out and no reply is kept waiting.
    """

    seconds = 0.0
    stall = 0.0
    long_stall = 0.0
    """The part that also holds up a clock in another thread, as a suspension does."""
    looked_away = 0.0
    """How long the waiter chose not to look, just before it saw the end. It counts as stall."""
    _slept = 0.0

    def __enter__(self) -> Self:
        self.looked_away = 0
        self._watch = watch = lag_watch()
        watch.start()
        self._first_tick = watch.ticks[-1]
        self._overdue_before = overdue = watch.overdue()
        self._total_before = watch.late_in_all + overdue
        self._long_before = watch.long_stalls + _if_long(overdue)
        self._started_awake = time.monotonic()
        self._started = now()
        return self

    def __exit__(self, *raised: object) -> None:
        watch = self._watch
        self.seconds = now() - self._started
        self._slept = self.seconds - (time.monotonic() - self._started_awake)
        overdue = watch.overdue()
        self.long_stall = watch.long_stalls + _if_long(overdue) - self._long_before
        stall = watch.late_in_all + overdue - self._total_before
        if stall > 0:
            sending = max(0, self._first_tick.late_after - self._overdue_before)
            stall = min(stall, sending + self.long_stall + watch.lately() + overdue)
        self.stall = round(stall + self.looked_away, 4)
        watch.running -= 1

    def so_far(self) -> float:
        return now() - self._started

    def cut_short(self, limit: float) -> bool:
        """Whether a wait that ran into `limit` may have done so only because of the stall."""
        # The limit's own clock stands still in sleep, but a reply that came meanwhile is lost.
        if self._slept >= _LONG_STALL:
            return True
        return distorts(self.stall, limit) and self.seconds - self.stall < limit
