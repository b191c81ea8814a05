import asyncio
import itertools
from contextlib import aclosing
from functools import partial

import pytest

from tests.support.server import Raw
from tui_eval.http import Http, HttpError, Request
from tui_eval.model.paths import Condition, find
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
        read = partial(read_stream, Stream(), on_event=heard.append)
        async with aclosing(Http()) as http:
            await http.exchange(Request("GET", f"{server.url}/chat", {}), 30, None, read)

    with pytest.raises(HttpError, match="ended early"):
        asyncio.run(listen())
    assert heard == [{"event": "message", "delta": "a"}, {"event": "note", "data": "b"}]
