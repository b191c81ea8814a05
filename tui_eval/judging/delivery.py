"""Gets a request through to one judge: bounded retries, shared rate limits, and giving up early."""

import itertools
import time

import anyio

from tui_eval.backoff import backoff
from tui_eval.http import Http, HttpError, Reply, Request
from tui_eval.judging.throttle import Throttle

MAX_TRIES = 4
MAX_TRIES_AFTER_TIMEOUT = 2
MAX_THROTTLED_SECONDS = 600.0
FIRST_BACKOFF = 0.5
GIVE_UP_AFTER = 10
"""Calls in a row that failed for good, after which the judge is taken to be down."""
PROBE_EVERY = 30.0
_PERMANENT_429 = ("spend_limit", "usage_limit_exceeded", "credit_balance_exhausted")


class Delivery:
    """The way to one judge, which all of that judge's calls share."""

    def __init__(self, http: Http, timeout: float) -> None:
        self._http = http
        self._timeout = timeout
        self._throttle = Throttle()
        self._tickets = itertools.count()
        self._successes = 0
        self._failures_in_a_row = 0
        self._last_failure: tuple[float, HttpError] | None = None

    async def send(self, request: Request) -> Reply:
        if self._failures_in_a_row >= GIVE_UP_AFTER and self._last_failure:
            at, error = self._last_failure
            if time.monotonic() - at < PROBE_EVERY:
                raise HttpError(error.failure, f"not asked, after {GIVE_UP_AFTER} failures in a row: {error}")
            self._last_failure = (time.monotonic(), error)
        successes = self._successes
        try:
            reply = await self._send_with_retries(request)
        except HttpError as error:
            # A 400 is about one package, and so is any failure while other calls got through.
            if error.status not in (400, 413, 422) and self._successes == successes:
                self._failures_in_a_row += 1
                self._last_failure = (time.monotonic(), error)
            raise
        self._failures_in_a_row = 0
        return reply

    async def _send_with_retries(self, request: Request) -> Reply:
        ticket = next(self._tickets)
        limit = self._throttle.limit
        tries = 0
        started = time.monotonic()
        successes = self._successes
        while True:
            try:
                return await self._send_in_turn(request, ticket)
            except HttpError as error:
                # A rate limit that lets other calls through is a queue, not a failure.
                moving = self._successes > successes and time.monotonic() - started < MAX_THROTTLED_SECONDS
                successes = self._successes
                tries = 1 if error.status == 429 and moving else tries + 1
                if not _may_send_again(error, tries):
                    if error.status == 429:
                        # Sending fewer did not help, so it is no reason to go on sending fewer.
                        self._throttle.limit = max(self._throttle.limit, limit)
                    raise
                wait = error.retry_after or backoff(tries, FIRST_BACKOFF)
                if error.status == 429:
                    self._throttle.slow_down(wait)
                else:
                    await anyio.sleep(wait)

    async def _send_in_turn(self, request: Request, ticket: int) -> Reply:
        await self._throttle.enter(ticket)
        try:
            reply = await self._http.send(request, self._timeout)
        finally:
            self._throttle.leave()
        self._successes += 1
        self._throttle.speed_up()
        return reply


def _may_send_again(error: HttpError, tries: int) -> bool:
    allowed = MAX_TRIES_AFTER_TIMEOUT if error.failure == "timeout" else MAX_TRIES
    if tries >= allowed:
        return False
    if error.status == 429:
        return not any(code in str(error) for code in _PERMANENT_429)
    return error.status is None or error.status in (408, 409) or error.status >= 500
