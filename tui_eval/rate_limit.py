"""Keeps requests within a server's rate limit, so that the limit slows a run and does not fail it."""

import itertools
import math
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

import anyio

from tui_eval.backoff import backoff
from tui_eval.http import HttpError, OutOfFilesError
from tui_eval.throttle import Throttle
from tui_eval.waiting import wait_for

MAX_WAIT_SECONDS = 600.0
FIRST_BACKOFF = 0.5
LONGEST_BACKOFF = 8.0
"""Short enough to notice soon that a limit by the minute has lifted."""
_FORGET_AFTER_SECONDS = 120.0
_SHORT_WAIT_SECONDS = 2.0
_AT_ONCE_AFTER_A_PAUSE = 8
_OUT_OF_CREDIT = ("spend_limit", "usage_limit_exceeded", "credit_balance_exhausted", "insufficient_quota")
T = TypeVar("T")


class Pace:
    """The even spacing of requests that a `rate` asks for."""

    def __init__(self, per_minute: float | None) -> None:
        self._per_minute = per_minute
        self._next = 0.0

    async def wait(self) -> None:
        if self._per_minute is None:
            return
        now = anyio.current_time()
        turn = max(now, self._next)
        self._next = turn + 60 / self._per_minute
        if turn > now:
            note = f"waiting to keep to {self._per_minute:g} requests a minute"
            await wait_for(partial(anyio.sleep_until, turn), note)


class RateLimit:
    """One kind of request to one server, which is sent again when it is turned away.

    Each kind has its own, because a login that succeeds does not show that the agent has any quota left.
    """

    def __init__(self, whose: str, pace: Pace) -> None:
        self._note = f"waiting out {whose} rate limit"
        self._pace = pace
        self._throttle = Throttle()
        self._tickets = itertools.count()
        self._successes = 0
        self._refused_since: float | None = None
        """When the server began to turn every request away."""
        self._last_refusal = -math.inf
        self._pauses_in_a_row = 0
        self._short_of_files = False

    async def send(self, exchange: Callable[[], Awaitable[T]], *, writes: bool = False) -> T:
        """Every wait is outside `exchange`, which should therefore start its own timer and timeout."""
        ticket = next(self._tickets)
        first_refusal = math.inf
        while True:
            await self._enter(ticket)
            successes = self._successes
            try:
                return await self._send_and_leave(exchange)
            except HttpError as error:
                if not _is_worth_waiting_out(error):
                    raise
                now = time.monotonic()
                first_refusal = min(first_refusal, now)
                refused_since = self._note_refusal(now)
                # Once the server has let nothing through for that long, later requests do not wait at all.
                if now - min(first_refusal, refused_since) >= MAX_WAIT_SECONDS:
                    raise error.noting(f"the limit did not end within {MAX_WAIT_SECONDS:g}s") from None
                self._slow_down(error, others_got_through=self._successes > successes)
                if writes and error.status == 429:
                    raise error.noting("it writes, so it is not sent again") from None

    def _note_refusal(self, now: float) -> float:
        """Returns when the present spell of refusals began."""
        if self._refused_since is None or now - self._last_refusal > _FORGET_AFTER_SECONDS:
            self._refused_since = now
        self._last_refusal = now
        return self._refused_since

    async def _enter(self, ticket: int) -> None:
        if not self._throttle.enter_at_once():
            note = "waiting for a free file descriptor" if self._short_of_files else self._note
            await wait_for(partial(self._throttle.enter, ticket), note)

    async def _send_and_leave(self, exchange: Callable[[], Awaitable[T]]) -> T:
        try:
            await self._pace.wait()
            result = await exchange()
        finally:
            self._throttle.leave()
        self._successes += 1
        self._refused_since = None
        self._pauses_in_a_row = 0
        self._throttle.speed_up()
        return result

    def _slow_down(self, error: HttpError, *, others_got_through: bool) -> None:
        throttle = self._throttle
        self._short_of_files = isinstance(error, OutOfFilesError)
        if not throttle.paused:
            self._pauses_in_a_row += 1
        tries = max(self._pauses_in_a_row, 1)
        throttle.slow_down(error.retry_after or backoff(tries, FIRST_BACKOFF, LONGEST_BACKOFF))
        refused_alone = throttle.idle and not others_got_through
        told_to_wait_long = (error.retry_after or 0) > _SHORT_WAIT_SECONDS
        if refused_alone or told_to_wait_long:
            # The limit is by time and not by calls at once, so sending one at a time would waste it.
            throttle.limit = max(throttle.limit, _AT_ONCE_AFTER_A_PAUSE)


def is_turned_away(error: HttpError) -> bool:
    """The server took too many requests, or this one could not leave for lack of a socket."""
    return error.status == 429 or isinstance(error, OutOfFilesError)


def _is_worth_waiting_out(error: HttpError) -> bool:
    return is_turned_away(error) and not any(code in str(error) for code in _OUT_OF_CREDIT)
