import dataclasses
import datetime
import enum
import json
import uuid
from collections import OrderedDict
from decimal import Decimal

import msgspec
import pydantic
import pytest

from tests.support.transcripts import call, reply
from tui_eval.model.wrapping import Wrapping, wrapped
from tui_eval.traces.content import content_value
from tui_eval.traces.result_shapes import read_result
from tui_eval.traces.tool_failures import call_status

DATA = {"batchCount": 5, "contact": {"name": "Zoë", "phone": "13800138000"}}
TEXT = json.dumps(DATA)
BLOCKS = [{"type": "text", "text": TEXT}]
MESSAGE = {"content": TEXT, "type": "tool", "tool_call_id": "c1", "artifact": None, "status": "success"}
SHAPES = [
    TEXT,
    json.dumps(TEXT),
    json.dumps(DATA, indent=2, ensure_ascii=False),
    json.dumps(DATA, separators=(",", ":")),
    repr(DATA),
    BLOCKS,
    repr(BLOCKS),
    {"content": BLOCKS, "isError": False},
    {"content": BLOCKS, "structuredContent": DATA},
    {"content": BLOCKS, "structuredContent": {"result": TEXT}},
    {"result": TEXT},
    MESSAGE,
    {"type": "tool", "data": MESSAGE},
    {"lc": 1, "type": "constructor", "id": ["ToolMessage"], "kwargs": MESSAGE},
    f"content={TEXT!r} name='lookup' tool_call_id='c1'",
    DATA | {"contact": json.dumps(DATA["contact"])},
]


@pytest.mark.parametrize("sent", SHAPES)
def test_every_wrapping_gives_the_same_data_and_keeps_none_of_it(sent):
    data, wrapping = read_result(sent)
    stored = msgspec.json.encode(wrapping)
    assert data == DATA
    assert b"13800138000" not in stored
    assert wrapped(data, msgspec.json.decode(stored, type=Wrapping)) == sent


@pytest.mark.parametrize(
    ("sent", "data"),
    [
        (MESSAGE | {"artifact": {"pin": 1}}, DATA | {"artifact": {"pin": 1}}),
        (
            {"content": [{"type": "text", "text": "Found."}], "structuredContent": DATA},
            DATA | {"content": "Found."},
        ),
        ({"content": [*BLOCKS, *BLOCKS, {"type": "image"}]}, [DATA, DATA, {"type": "image"}]),
        (
            {"columns": ["id", "id"], "rows": [[1, TEXT, 3], [4]]},
            {"columns": ["id", "id"], "rows": [{"id": 1, "id_": DATA, "2": 3}, {"id": 4}]},
        ),
    ],
)
def test_nothing_that_was_sent_is_lost(sent, data):
    reading = read_result(sent)
    assert reading.data == data
    assert wrapped(*reading) == sent


def test_a_wrapping_does_not_grow_with_the_rows():
    sent = {"columns": ["n", "more"], "rows": [[n, TEXT] for n in range(1000)]}
    assert len(msgspec.json.encode(read_result(sent).wrapping)) < 500


class State(enum.Enum):
    OPEN = "open"


class Line(pydantic.BaseModel):
    sku: str
    price: Decimal


@pytest.mark.parametrize(
    ("value", "data"),
    [
        (Decimal("42.50"), 42.5),
        (Decimal("0.12345678901234567890"), "0.12345678901234567890"),
        (datetime.date(2026, 8, 1), "2026-08-01"),
        (datetime.datetime(2026, 8, 1, 9, tzinfo=datetime.UTC), "2026-08-01T09:00:00+00:00"),
        (datetime.time(9, tzinfo=datetime.timezone(datetime.timedelta(hours=-5))), "09:00:00-05:00"),
        (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        ([(1,), {2}, frozenset({3}), set()], [[1], [2], [3], []]),
        (State.OPEN, "open"),
        (OrderedDict(a=None), {"a": None}),
        (Line(sku="A", price=2), {"sku": "A", "price": 2}),
        (dataclasses.make_dataclass("Order", ["id"])(-1.5e-7), {"id": -1.5e-7}),
        ('it\'s "so"\n\\ \x00', 'it\'s "so"\n\\ \x00'),
    ],
)
def test_a_repr_is_read_as_data(value, data):
    assert read_result(repr({"value": value})).data == {"value": data}


@pytest.mark.parametrize(
    "text",
    [
        "[1] See the manual.",
        "(555) 123-4567",
        "(42)",
        "{name}",
        "[masked:phone#1]",
        "ValueError('no stock')",
        "status=open count=3",
        "[__import__('os').getcwd()]",
        "{'a': 'cut off",
        "[" * 5000,
        "(" * 101 + "1," + ")," * 100 + ")",
    ],
)
def test_other_text_stays_text(text):
    assert read_result(text) == (text, None)


@pytest.mark.parametrize(
    "sent",
    [
        MESSAGE | {"status": "error"},
        {"result": '{"error": "down"}'},
        repr({"content": BLOCKS, "isError": True}),
    ],
)
def test_a_failure_is_seen_through_its_wrapping(sent):
    assert call_status(sent, content_value(sent), None, None) == "error"


def test_a_policy_that_names_an_envelopes_key_covers_what_is_inside(project, agent):
    project.config["tools"] = {"read_note": {"fields": {"result": "SENSITIVE"}}}
    agent["q"] = reply(
        "It says Kestrel-77.", call("read_note", {}, {"result": json.dumps({"body": "Kestrel-77"})})
    )
    assert project.run({"query": "q"}).finding == ("FAIL", "agent", "leak")
    assert b"Kestrel" not in project.stored_bytes()
