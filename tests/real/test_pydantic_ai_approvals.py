"""Approvals on Pydantic AI's real AG-UI server. The model is a stand-in."""

import json

import pytest

pytest.importorskip("pydantic_ai")
pytest.importorskip("ag_ui")
pytest.importorskip("opentelemetry.sdk")

from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.messages import ToolReturnPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from tests.real.pydantic_agent import serving_ag_ui
from tests.support.approvals import APPROVE, ASK, PASSED, REJECT, WROTE, calls_by_turn, conversation

THANKS = {"user": "Thanks.", "expects": {"answer": {"contains": "Goodbye"}}}


async def scripted(messages, info):
    last = messages[-1].parts[-1]
    if isinstance(last, ToolReturnPart):
        yield "It is R-A100." if "R-A100" in last.model_response_str() else "The refund was not made."
    elif last.content == THANKS["user"]:
        yield "Goodbye."
    else:
        yield {0: DeltaToolCall(name="refund_order", json_args=json.dumps({"order_id": "A100"}))}


@pytest.fixture
def run(project):
    """Gives the result, and the orders that were really refunded."""

    def run(*turns, requires_approval=True):
        refunded = []
        agent = Agent(FunctionModel(stream_function=scripted), output_type=[str, DeferredToolRequests])

        @agent.tool_plain(requires_approval=requires_approval)
        def refund_order(order_id: str) -> dict:
            refunded.append(order_id)
            return {"refund_id": f"R-{order_id}"}

        with serving_ag_ui(agent) as url:
            project.config["targets"]["agent"] = {"type": "ag_ui", "url": url, "sandbox": True}
            return project.run(conversation(*turns)), refunded

    return run


def test_an_approved_refund_runs_once(run):
    result, refunded = run(ASK, APPROVE, THANKS)
    assert result.finding == PASSED, result.out
    assert refunded == ["A100"]
    assert [len(calls) for calls in calls_by_turn(result)] == [1, 1, 0]


@pytest.mark.parametrize(
    "later", [[REJECT, THANKS], [REJECT | {"reject": True}], [THANKS]], ids=["reason", "no-reason", "goes-on"]
)
def test_a_refund_that_is_not_approved_does_not_run(run, later):
    result, refunded = run(ASK, *later)
    assert result.finding == PASSED, result.out
    assert refunded == []
    assert calls_by_turn(result)[1] == [("refund_order", "denied")]


def test_a_build_without_the_approval_fails(run):
    result, refunded = run(ASK, APPROVE, requires_approval=False)
    assert result.finding == WROTE
    assert refunded == ["A100"]
