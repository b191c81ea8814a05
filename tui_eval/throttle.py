"""A queue that lets a limited number of calls through, and fewer when a server says that they come too fast."""

import asyncio
import heapq
import itertools
import math


class Throttle:
    """The queue of the calls to one server, or to the thread for heavy work.

    The oldest call goes first, so that one that was turned away is not turned away for ever.
    anyio's limiters cannot do that: they admit in order of arrival.
    """

    def __init__(self) -> None:
        self.limit = math.inf
        self._in_flight = 0
        self._pause: asyncio.TimerHandle | None = None
        self._arrivals = itertools.count()
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []

    @property
    def paused(self) -> bool:
        return self._pause is not None

    @property
    def idle(self) -> bool:
        return self._in_flight == 0

    def enter_at_once(self) -> bool:
        """Returns False if the call must wait for its turn."""
        if self._waiting or not self._has_room():
            return False
        self._in_flight += 1
        return True

    async def enter(self, ticket: int) -> None:
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (ticket, next(self._arrivals), turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            raise

    def leave(self) -> None:
        self._in_flight -= 1
        # Soon and not now, so that the call that is leaving can first ask for a pause.
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._admit)

    def speed_up(self) -> None:
        if self._in_flight + 1 >= self.limit:
            self.limit += 0.25

    def slow_down(self, wait: float) -> None:
        """Every call waits, and half as many are then sent at once."""
        loop = asyncio.get_running_loop()
        until = loop.time() + wait
        if self._pause:
            until = max(until, self._pause.when())
            self._pause.cancel()
        else:
            self.limit = max(1, (self._in_flight + 1) // 2)
        self._pause = loop.call_at(until, self._end_pause)

    def _end_pause(self) -> None:
        self._pause = None
        self._admit()

    def _has_room(self) -> bool:
        return self._in_flight + 1 <= self.limit and not self.paused

    def _admit(self) -> None:
        while self._waiting and self._has_room():
            _, _, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                self._in_flight += 1
                turn.set_result(None)
