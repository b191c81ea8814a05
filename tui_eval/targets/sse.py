"""Server-sent events, as a list of JSON objects."""

from contextlib import aclosing

import httpx
from httpx_sse import EventSource, ServerSentEvent

from tui_eval.http import HttpError, Reply, Request, Response, error_message, read_chunks, read_text
from tui_eval.model.paths import find
from tui_eval.model.record import Json
from tui_eval.model.values import json_or_text
from tui_eval.targets.endpoint_options import Stream

_EVENT_STREAM = {"content-type": "text/event-stream; charset=utf-8"}


def _as_object(event: ServerSentEvent) -> dict[str, Json]:
    data = json_or_text(event.data) if event.data.lstrip().startswith("{") else None
    return (
        {"event": event.event, **data}
        if isinstance(data, dict)
        else {"event": event.event, "data": event.data}
    )


def captured_events(text: str) -> list[Json]:
    # An editor may have trimmed the blank line that ends the last event.
    source = EventSource(httpx.Response(200, headers=_EVENT_STREAM, text=f"{text}\n\n"))
    return [_as_object(event) for event in source.iter_sse() if event.data]


async def read_stream(stream: Stream, request: Request, response: Response) -> tuple[Reply, dict[str, Json]]:
    """All events under `events`, and beside that the last value that each of their keys had."""
    if "text/event-stream" not in (kind := response.headers.get("content-type", "no content type")):
        raise HttpError(
            "bad_reply", f"{request.title} sent {kind}, not an event stream: {await read_text(response)}"
        )
    events: list[Json] = []
    limited = httpx.Response(200, headers=_EVENT_STREAM, content=read_chunks(response))
    async with aclosing(EventSource(limited).aiter_sse()) as source:
        async for sent in source:
            event = _as_object(sent)
            if stream.error and find(stream.error, event):
                said = error_message(event) or event.get("data", "")
                raise HttpError("http_error", f"{request.title} reported an error: {said}")
            last = find(stream.until, event)
            if sent.data != "[DONE]" and (sent.data or last):
                events.append(event)
            if last:
                merged = {key: value for each in events for key, value in each.items() if value is not None}
                return Reply(request, response.headers, ""), {**merged, "events": events}
    raise HttpError("bad_reply", f"{request.title} ended early: no event matched `{stream.until}`")


def streamed_text(path: str, events: list[Json]) -> str | None:
    pieces = [piece for event in events if isinstance(piece := find(path, event), str)]
    return "".join(pieces) if pieces else None
