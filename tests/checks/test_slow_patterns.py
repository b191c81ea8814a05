"""A pattern that runs out of time is the scenario's error."""

import json

import pytest

from tui_eval.checks.schemas import check_against_schema
from tui_eval.model import user_patterns

ENDLESS = "^(a|aa)+$"
TEXT = "a" * 200 + "!"


@pytest.fixture(autouse=True)
def _short_limit(monkeypatch):
    monkeypatch.setattr(user_patterns, "SEARCH_SECONDS", 0.05)


@pytest.mark.parametrize(
    ("settings", "expects"),
    [({}, {"answer": {"matches": ENDLESS}}), ({"tool_error_pattern": ENDLESS}, {"tools": ["look"]})],
)
def test_in_an_answer_or_a_result(project, settings, expects):
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    messages = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": TEXT},
        {"role": "assistant", "content": TEXT},
    ]
    project.write("agent.py", f"def answer(message): return {json.dumps(messages)}")
    project.config["targets"]["agent"] = {"type": "python", "function": "agent.py:answer", **settings}
    assert project.run({"query": "hi", "expects": expects}).finding == ("ERROR", "scenario", "scenario_error")


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": ENDLESS}, TEXT),
        ({"not": {"pattern": ENDLESS}}, TEXT),
        ({"additionalProperties": False, "patternProperties": {ENDLESS: {}}}, {TEXT: 1}),
    ],
)
def test_in_a_schema(schema, value):
    assert check_against_schema("schema", "it", value, schema, None).cause == "scenario_error"


@pytest.mark.parametrize(
    ("value", "status"), [({"x1": "ok"}, "passed"), ({"x1": "no"}, "failed"), ({"y": "ok"}, "failed")]
)
def test_an_ordinary_schema_pattern_still_decides(value, status):
    schema = {"patternProperties": {"^x": {"pattern": "k$"}}, "additionalProperties": False}
    assert check_against_schema("schema", "it", value, schema, None).status == status
