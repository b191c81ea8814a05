"""The OpenAI Agents SDK through the `http` target, with a scripted stand-in for the model."""

import pytest

from tests.real.components import installed
from tests.real.frameworks.servers import needs, serving
from tests.support.approvals import (
    APPROVE,
    ASK,
    PASSED,
    REJECT,
    WROTE,
    calls_by_turn,
    conversation,
    responses_target,
)

pytestmark = needs("openai-agents")
LOOKUP = {"user": "Where is A100?", "expects": {"tools": ["lookup_order"], "answer": {"contains": "shipped"}}}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    python = installed("openai-agents", "bin/python")
    command = [python, "-m", "uvicorn", "openai_agents_app:app", "--host", "127.0.0.1", "--port", "{port}"]
    with serving(tmp_path_factory.mktemp("openai-agents"), command) as server:
        yield server


@pytest.fixture
def shop(project, running):
    project.config["targets"]["agent"] = responses_target(f"{running.url}/support")
    running.take_refunds()
    return running


def test_a_lookup_and_a_second_turn(project, shop):
    again = {
        "user": "And where is it now?",
        "expects": {"arguments": {"order_id": "A100"}} | LOOKUP["expects"],
    }
    result = project.run(conversation(LOOKUP, again))
    assert result.finding == PASSED, result.out
    assert [len(calls) for calls in calls_by_turn(result)] == [1, 1]


def test_a_failed_tool(project, shop):
    result = project.run(conversation(LOOKUP | {"user": "Where is A500?"}))
    assert result.finding == ("FAIL", "tool", "tool_error"), result.out


@pytest.mark.parametrize("asked", ["Refund A100.", "Refund A100 at once."])
def test_an_approved_refund_runs_once(project, shop, asked):
    result = project.run(conversation(LOOKUP, ASK | {"user": asked}, APPROVE, LOOKUP))
    assert result.finding == PASSED, result.out
    assert [len(calls) for calls in calls_by_turn(result)] == [1, 3, 1, 1]
    assert shop.take_refunds() == ["A100"]


@pytest.mark.parametrize("reason", ["Too much.", True])
def test_a_rejected_refund_does_not_run(project, shop, reason):
    result = project.run(conversation(ASK, REJECT | {"reject": reason}))
    assert result.finding == PASSED, result.out
    assert calls_by_turn(result)[1] == [("refund_order", "denied")]
    assert shop.take_refunds() == []


def test_a_build_without_the_approval_fails(project, shop):
    project.config["targets"]["agent"] = responses_target(f"{shop.url}/ungated")
    assert project.run(conversation(ASK, APPROVE)).finding == WROTE
    assert shop.take_refunds() == ["A100"]
