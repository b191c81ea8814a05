"""Gets a request through to one judge: bounded retries, shared rate limits, and giving up early."""

import random
import time

import anyio

from tui_eval.http import Http, HttpError, Reply, Request

MAX_TRIES = 4
MAX_THROTTLED_SECONDS = 600.0
FIRST_BACKOFF = 0.5
GIVE_UP_AFTER = 10
"""Calls in a row that failed for good, after which the judge is taken to be down."""
PROBE_EVERY = 30.0
_PERMANENT_429 = ("spend_limit", "usage_limit_exceeded", "credit_balance_exhausted")


class Delivery:
    def __init__(self, http: Http, timeout: float) -> None:
        self._http, self._timeout = http, timeout
        self._slots = anyio.CapacityLimiter(1_000_000)
        self._quiet_until = 0.0
        self._successes = 0
        self._failures_in_a_row = 0
        self._last_failure: tuple[float, HttpError] | None = None

    async def send(self, request: Request) -> Reply:
        if self._failures_in_a_row >= GIVE_UP_AFTER and self._last_failure:
            at, error = self._last_failure
            if time.monotonic() - at < PROBE_EVERY:
                raise HttpError(error.failure, f"not asked, after {GIVE_UP_AFTER} failures in a row: {error}")
            self._last_failure = (time.monotonic(), error)
        try:
            reply = await self._send_with_retries(request)
        except HttpError as error:
            # A 400 is about one package; the rest are about the judge.
            if error.status not in (400, 413, 422):
                self._failures_in_a_row += 1
                self._last_failure = (time.monotonic(), error)
            raise
        self._failures_in_a_row = 0
        return reply

    async def _send_with_retries(self, request: Request) -> Reply:
        tries, started, successes = 0, time.monotonic(), self._successes
        while True:
            try:
                return await self._send_in_turn(request)
            except HttpError as error:
                # A rate limit that lets other calls through is a queue, not a failure.
                moving = self._successes > successes and time.monotonic() - started < MAX_THROTTLED_SECONDS
                successes = self._successes
                tries = 1 if error.status == 429 and moving else tries + 1
                if tries >= (2 if error.failure == "timeout" else MAX_TRIES) or not _passing(error):
                    raise
                wait = error.retry_after or FIRST_BACKOFF * 2 ** (tries - 1) * random.uniform(0.75, 1)
                if error.status == 429:
                    self._slow_down(wait)
                else:
                    await anyio.sleep(wait)

    async def _send_in_turn(self, request: Request) -> Reply:
        async with self._slots:
            while (wait := self._quiet_until - time.monotonic()) > 0:
                await anyio.sleep(wait)
            reply = await self._http.send(request, self._timeout)
        self._successes += 1
        if self._slots.borrowed_tokens + 1 >= self._slots.total_tokens and self._successes % 4 == 0:
            self._slots.total_tokens += 1
        return reply

    def _slow_down(self, wait: float) -> None:
        """Every call waits, and half as many are then sent at once."""
        now = time.monotonic()
        if now >= self._quiet_until:
            self._slots.total_tokens = max(1, (self._slots.borrowed_tokens + 1) // 2)
        self._quiet_until = max(self._quiet_until, now + wait)


def _passing(error: HttpError) -> bool:
    if error.status == 429:
        return not any(code in str(error) for code in _PERMANENT_429)
    return error.status is None or error.status in (408, 409) or error.status >= 500
