"""Gets a request through to one judge: bounded retries, shared rate limits, and giving up early."""

import time
from functools import partial

import anyio

from tui_eval.backoff import backoff
from tui_eval.http import Http, HttpError, Reply, Request, error_message, failure_of
from tui_eval.lag import Stopwatch
from tui_eval.model.record import Json
from tui_eval.model.values import json_or_text
from tui_eval.rate_limit import RateLimit, is_turned_away

MAX_TRIES = 4
MAX_TRIES_AFTER_TIMEOUT = 2
MAX_STALLS = 3
FIRST_BACKOFF = 0.5
GIVE_UP_AFTER = 10
"""Calls in a row that failed for good, after which the judge is taken to be down."""
PROBE_EVERY = 30.0


class Delivery:
    """The way to one judge, which all of that judge's calls share."""

    def __init__(self, http: Http, timeout: float, rate_limit: RateLimit) -> None:
        self._http = http
        self._timeout = timeout
        self._rate_limit = rate_limit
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
        exchange = partial(self._send_past_stalls, request)
        tries = 0
        while True:
            try:
                reply = await self._rate_limit.send(exchange)
            except HttpError as error:
                tries += 1
                if not _may_send_again(error, tries):
                    raise
                await anyio.sleep(error.retry_after or backoff(tries, FIRST_BACKOFF))
            else:
                self._successes += 1
                return reply

    async def _send_past_stalls(self, request: Request) -> Reply:
        """A timeout that our own stall may have caused is not one of the judge's tries."""
        for _ in range(MAX_STALLS):
            watch = Stopwatch()
            try:
                with watch:
                    reply = await self._http.send(request, self._timeout)
            except HttpError as error:
                if error.failure != "timeout" or not watch.cut_short(self._timeout):
                    raise
            else:
                _raise_reported_error(reply)
                return reply
        raise HttpError("timeout", f"the runner itself kept stalling while it waited for {request.title}")


def _raise_reported_error(reply: Reply) -> None:
    """OpenRouter sends HTTP 200 before the model answers, so a later failure has its status in the body."""
    if '"error"' not in reply.text:
        return
    match json_or_text(reply.text):
        case {"error": error} if error:
            raise _as_http_error(reply, error)
        case {"choices": [{"error": error}, *_]} if error:
            raise _as_http_error(reply, error)
        case {"choices": [{"finish_reason": "error"}, *_]}:
            raise _as_http_error(reply, "the model failed before it had finished")


def _as_http_error(reply: Reply, error: Json) -> HttpError:
    code = error.get("code") if isinstance(error, dict) else None
    status = code if code in range(400, 600) else None
    message = f"{reply.request.title} reported an error: {error_message({'error': error})}"
    return HttpError(failure_of(status), message, status)


def _may_send_again(error: HttpError, tries: int) -> bool:
    allowed = MAX_TRIES_AFTER_TIMEOUT if error.failure == "timeout" else MAX_TRIES
    if tries >= allowed or is_turned_away(error):
        return False
    return error.status is None or error.status in (408, 409) or error.status >= 500
