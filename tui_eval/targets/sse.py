"""Server-sent events, as a list of JSON objects."""

import asyncio
from collections.abc import Callable
from itertools import starmap

from tui_eval.http import HttpError, Reply, Request, Response, error_message, next_chunk, read_text
from tui_eval.lag import Stopwatch, harmless_delay
from tui_eval.model.paths import Condition
from tui_eval.model.record import Json
from tui_eval.model.values import parse_json
from tui_eval.targets.endpoint_options import Stream
from tui_eval.targets.sse_parser import EventParser

_SHORTEST_GATHERING = 0.003
_LONGEST_GATHERING = 0.1
_SHARE_OF_HARMLESS_DELAY = 0.4
"""The rest is left for a runner that is busy."""
_GATHER_BELOW_BYTES = 32_768

EventListener = Callable[[dict[str, Json]], None]


def _as_object(name: str, data: str) -> dict[str, Json]:
    if data.lstrip().startswith("{"):
        try:
            return {"event": name, **parse_json(data)}
        except ValueError:
            pass
    return {"event": name, "data": data}


def captured_events(text: str) -> list[Json]:
    # An editor may have trimmed the blank line that ends the last event.
    events = EventParser().feed(f"{text}\n\n".encode())
    return [_as_object(name, data) for name, data in events if data]


async def read_stream(
    stream: Stream,
    watch: Stopwatch,
    request: Request,
    response: Response,
    on_event: EventListener | None = None,
) -> tuple[Reply, dict[str, Json]]:
    """Returns all events under `events`, and beside that the last value that each of their keys had.

    `on_event` is called with each of those events as it arrives. `watch` is timing the request.
    """
    kind = response.headers.get("content-type", "no content type")
    if "text/event-stream" not in kind:
        text = await read_text(response)
        raise HttpError("bad_reply", f"{request.title} sent {kind}, not an event stream: {text}")
    events: list[dict[str, Json]] = []
    parser = EventParser(response.charset)
    failure = Condition(stream.error) if stream.error else None
    end = Condition(stream.until) if stream.until else None
    while chunk := await next_chunk(response):
        arrived = parser.feed(chunk)
        objects = list(starmap(_as_object, arrived))
        last = end.first_in(objects) if end else None
        if last is not None:
            del objects[last + 1 :]
        failed = failure.first_in(objects) if failure else None
        for position, event in enumerate(objects[:failed]):
            _, data = arrived[position]
            if data != "[DONE]" and (data or position == last):
                events.append(event)
                if on_event:
                    on_event(event)
        if failed is not None:
            said = error_message(objects[failed]) or objects[failed].get("data", "")
            raise HttpError("http_error", f"{request.title} reported an error: {said}")
        if last is not None:
            return _whole(request, response, events)
        watch.looked_away = 0
        if len(chunk) < _GATHER_BELOW_BYTES:
            await _let_events_gather(response, watch)
    if end is None:
        return _whole(request, response, events)
    raise HttpError(
        "bad_reply",
        f"{request.title} ended early: no event matched `{stream.until}`; "
        "if its streams end by closing, set `stream.until` to null",
    )


def _whole(
    request: Request, response: Response, events: list[dict[str, Json]]
) -> tuple[Reply, dict[str, Json]]:
    return Reply(request, response.headers, ""), {**_last_values(events), "events": events}


async def _let_events_gather(response: Response, watch: Stopwatch) -> None:
    """Waking up costs far more than reading a token, so the system collects the next few.

    The longer a stream has lasted, the less a late look at its end matters.
    """
    transport = response.connection.transport if response.connection else None
    if transport is None or not transport.is_reading():
        return
    lasted = watch.so_far()
    seconds = min(lasted / 2, _SHARE_OF_HARMLESS_DELAY * harmless_delay(lasted), _LONGEST_GATHERING)
    watch.looked_away = max(seconds, _SHORTEST_GATHERING)
    transport.pause_reading()
    try:
        await asyncio.sleep(watch.looked_away)
    finally:
        transport.resume_reading()


def _last_values(events: list[dict[str, Json]]) -> dict[str, Json]:
    return {key: value for event in events for key, value in event.items() if value is not None}
