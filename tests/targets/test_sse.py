import asyncio
import itertools
from contextlib import aclosing
from functools import partial

import jmespath
import pytest
from aiohttp import test_utils, web

from tests.support.server import Raw
from tui_eval.http import Http, HttpError, Request
from tui_eval.lag import Stopwatch
from tui_eval.model.paths import Condition, find, find_in_each
from tui_eval.targets.endpoint_options import Stream
from tui_eval.targets.sse import read_stream
from tui_eval.targets.sse_parser import EventParser


@pytest.mark.parametrize(
    ("sent", "events"),
    [
        pytest.param("data: a\n\ndata: b\n\n", [("message", "a"), ("message", "b")], id="two-events"),
        pytest.param("data: a\r\ndata: b\r\n\r\n", [("message", "a\nb")], id="crlf"),
        pytest.param("data: a\rdata: b\r\r", [("message", "a\nb")], id="cr"),
        pytest.param("data: a\r\n\n", [("message", "a")], id="mixed-line-ends"),
        pytest.param("\ufeffdata: 炉\u2028次\n\n", [("message", "炉\u2028次")], id="byte-order-mark"),
        pytest.param("data:a: b\n\ndata:  c\n\n", [("message", "a: b"), ("message", " c")], id="one-space"),
        pytest.param("event: x\ndata: a\n\ndata\n\n", [("x", "a"), ("message", "")], id="name-is-reset"),
        pytest.param("event: done\n\n", [("done", "")], id="name-alone"),
        pytest.param(": ping\n\nid: 1\nretry: 5\n\n\n", [], id="no-data"),
        pytest.param("data: a\n\ndata: b\n", [("message", "a")], id="cut-off"),
    ],
)
def test_events_are_the_same_wherever_the_bytes_are_cut(sent, events):
    raw = sent.encode()
    for size in range(1, len(raw) + 1):
        parser = EventParser()
        chunks = [raw[start : start + size] for start in range(0, len(raw), size)]
        assert [event for chunk in chunks for event in parser.feed(chunk)] == events


@pytest.mark.parametrize(
    "path",
    [
        Stream().error,
        Stream().until,
        "done == `true`",
        "a.done",
        "!done",
        "contains(keys(@), 'done')",
        "*.done",
    ],
)
def test_a_condition_is_not_misled_by_the_event_before(path):
    events = [
        {},
        {"error": None},
        {"error": "overloaded"},
        {"type": "text"},
        {"type": "error"},
        {"data": "[DONE]"},
        {"done": None},
        {"done": 1},
        {"done": True},
        {"a": {"done": False}},
        {"a": {"done": True}},
    ]
    for pair in itertools.product(events, repeat=2):
        condition = Condition(path)
        assert [condition.holds(event) for event in pair] == [bool(find(path, event)) for event in pair]


def test_a_listener_hears_the_events_of_a_stream_that_never_finishes(server):
    body = 'data: {"delta": "a"}\n\n: ping\n\nevent: note\ndata: b\n\n'
    server.routes["/chat"] = Raw(body, headers={"Content-Type": "text/event-stream"})
    heard = []

    async def listen():
        async with aclosing(Http()) as http:
            with Stopwatch() as watch:
                read = partial(read_stream, Stream(), watch, on_event=heard.append)
                await http.exchange(Request("GET", f"{server.url}/chat", {}), 30, None, read)

    with pytest.raises(HttpError, match="ended early"):
        asyncio.run(listen())
    assert heard == [{"event": "message", "delta": "a"}, {"event": "note", "data": "b"}]


@pytest.mark.parametrize("path", ["a", "a.b", "a[0]", "a[-2].b", "a[1].b", "[0]", "a[*].b"])
def test_a_path_finds_in_many_events_what_it_finds_in_each(path):
    events = [None, "text", [1], {}, {"a": "text"}, {"a": {"b": 0}}, {"a": []}, {"a": [{"b": 1}, {"b": 2}]}]
    assert find_in_each(path, events) == [jmespath.search(path, event) for event in events]


def test_time_spent_letting_tokens_gather_is_not_held_against_the_agent():
    async def stream(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b"data: a\n\n")
        await heard.wait()
        await response.write(b"data: [DONE]\n\n")
        return response

    async def listen():
        app = web.Application()
        app.add_routes([web.get("/", stream)])
        async with test_utils.TestServer(app) as server, aclosing(Http()) as http:
            with Stopwatch() as watch:
                read = partial(read_stream, Stream(), watch, on_event=lambda event: heard.set())
                await http.exchange(Request("GET", str(server.make_url("/")), {}), 30, None, read)
        return watch

    heard = asyncio.Event()
    watch = asyncio.run(listen())
    assert 0 < round(watch.looked_away, 4) <= watch.stall
