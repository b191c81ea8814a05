"""Steps from a recording, through the database, to the JSON report."""

import json

import pytest

from tests.traces.test_steps import DATA


@pytest.fixture
def rejected(project):
    """A real capture: a handoff, a lookup, and a refund that a person rejected."""
    capture = json.loads((DATA / "framework-captures/openai_agents/rejected.json").read_text())
    project.config["targets"]["agent"] = {"type": "recorded", "format": "responses"}
    project.write("rejected.json", capture["items"])
    return {"input": {"recording": "rejected.json"}}


def test_the_report_has_each_step_and_each_call_s_data_once(project, rejected):
    result = project.run(rejected | {"expects": {"tools": ["transfer_to_billing", "lookup_order"]}})
    assert result.finding == ("PASS", None, None)
    trace = project.report().case["trace"]
    (turn,) = trace["turns"]
    assert turn["complete"]
    assert [step["kind"] for step in turn["steps"]] == ["reply", "call"] * 3 + ["reply"]
    _, handoff, asking, lookup, _, refund, answering = turn["steps"]
    assert (handoff["handoff"], asking["agent"]) == (True, "billing")
    assert asking["narration"] == "Let me check the order first."
    assert (asking["requestedSteps"], lookup["requestedByStep"]) == ([lookup["number"]], asking["number"])
    assert trace["toolExecutions"][lookup["toolExecutionIndex"]]["arguments"] == {"order_id": "A100"}
    assert (lookup["uncountedCall"], lookup["start"]) == (None, None)
    assert (refund["role"], refund["status"], refund["toolExecutionIndex"]) == ("not_run", "denied", None)
    assert refund["uncountedCall"]["arguments"]["amount"] == 42.5
    assert answering["gaveAnswer"]
