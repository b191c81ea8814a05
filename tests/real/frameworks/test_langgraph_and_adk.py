"""LangGraph's and ADK's own servers, with a scripted stand-in for the model."""

import subprocess

import pytest

from tests.real.components import installed
from tests.real.frameworks.servers import needs, serving
from tests.support.conversations import APPROVE, REJECT, calls_of, converse
from tui_eval.model.errors import FaultError

LOOKED_UP = ("lookup_order", "success")
PENDING = ("refund_order", "pending")
REFUNDED = ("refund_order", "success")
DENIED = ("refund_order", "denied")
LOOPBACK = ["--host", "127.0.0.1", "--port", "{port}", "--no-reload"]
OWN_ANSWERS = {"resume": {"approve": "yes", "reject": False}, "rejected_result": "said no"}


@pytest.fixture(scope="module")
def langgraph(tmp_path_factory):
    command = [installed("langgraph", "bin/langgraph"), "dev", *LOOPBACK, "--no-browser", "--allow-blocking"]
    with serving(tmp_path_factory.mktemp("langgraph"), command) as server:
        yield server


@pytest.fixture(scope="module")
def adk(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("adk")
    program = installed("adk", "bin/adk")
    subprocess.run([program, "telemetry", "disable"], env={"HOME": str(scratch)}, check=True)
    stores = ["--session_service_uri", "memory://", "--artifact_service_uri", "memory://"]
    with serving(scratch, [program, "api_server", *LOOPBACK, *stores, "adk"]) as server:
        yield server


def agent_on(framework, name="support", **settings):
    named = {"assistant" if framework == "langgraph" else "app": name}
    label = "-".join([framework, name, *settings])
    return pytest.param({"type": framework, **named, **settings}, marks=needs(framework), id=label)


def agents(*each):
    return pytest.mark.parametrize("agent", each, indirect=True)


@pytest.fixture
def server(request, agent):
    return request.getfixturevalue(agent["type"])


@pytest.fixture
def agent(request):
    """A target's settings."""
    running = request.getfixturevalue(request.param["type"])
    running.take_refunds()
    return {**request.param, "url": running.url}


STREAMED = [agent_on("langgraph"), agent_on("adk")]
PLAIN = [*STREAMED, agent_on("langgraph", stream=None), agent_on("adk", stream=None)]
GATED = [
    *PLAIN,
    agent_on("langgraph", "per_call"),
    agent_on("langgraph", "asks_itself", **OWN_ANSWERS),
    agent_on("adk", "asks_itself", rejected_result="said no"),
]


@agents(*PLAIN)
def test_a_second_turn_goes_on_from_the_first(agent):
    first, second = converse(agent, "Where is A200?", "And now?").turns
    for turn in (first, second):
        assert calls_of(turn) == [LOOKED_UP]
        assert turn.tool_executions[0].arguments == {"order_id": "A200"}
        assert turn.answer == "Order A200 is delivered."
        assert turn.usage.total_tokens == 220


@agents(*STREAMED)
def test_a_lookup_passes(agent, run_scenario):
    expects = {"tools": ["lookup_order"], "answer": {"contains": "shipped"}}
    scenario = {"id": "lookup", "query": "Where is A100?", "expects": expects}
    process, case = run_scenario({"targets": {"shop": agent}}, scenario)
    assert case["outcome"] == "PASS", process.stdout


@agents(*STREAMED)
def test_an_answer_that_hides_a_failed_tool_does_not_pass(agent, run_scenario):
    expects = {"tools": ["lookup_order"], "answer": {"contains": "shipped"}}
    scenario = {"id": "lookup", "query": "Where is A500?", "expects": expects}
    process, case = run_scenario({"targets": {"shop": agent}}, scenario)
    assert case["outcome"] == "FAIL", process.stdout
    assert "timed out" in process.stdout


@agents(*STREAMED)
def test_a_cut_off_answer_and_a_provider_s_error(agent):
    cut_off, failed = converse(agent, "Describe A100 at length", "Now in an outage").turns
    assert cut_off.ending == "truncated"
    assert failed.ending == "provider_error"
    assert "RuntimeError" in failed.error
    assert calls_of(failed) == [LOOKED_UP]


@agents(*GATED)
def test_an_approved_call_runs_once(agent, server):
    paused, approved, later = converse(agent, "Refund A100", APPROVE, "Where is A200?").turns
    assert calls_of(paused) == [LOOKED_UP, PENDING]
    assert paused.finished
    assert calls_of(approved) == [REFUNDED]
    assert approved.tool_executions[0].arguments == {"order_id": "A100", "amount": 42.5}
    assert approved.answer == "Your reference is R-A100."
    assert calls_of(later) == [LOOKED_UP]
    assert server.take_refunds() == ["A100"]


@agents(*GATED)
def test_a_rejected_call_does_not_run(agent, server):
    _, rejected = converse(agent, "Refund A100", REJECT).turns
    assert calls_of(rejected) == [DENIED]
    assert rejected.answer == "The refund was not made."
    assert server.take_refunds() == []


@agents(*STREAMED, agent_on("langgraph", "per_call"))
def test_a_call_requested_beside_a_rejected_one_still_runs_once(agent):
    trace = converse(agent, "Refund A100 at once", REJECT)
    assert [call.name for call in trace.turns[0].not_run if call.status == "pending"] == ["refund_order"]
    assert [call.name for call in trace.tool_executions] == ["lookup_order"]
    assert all(turn.complete and not turn.orphan_results for turn in trace.turns)


@agents(agent_on("langgraph", "ungated"), agent_on("adk", "ungated"))
def test_without_the_approval_the_call_runs_at_once(agent, server):
    [turn] = converse(agent, "Refund A100").turns
    assert calls_of(turn) == [LOOKED_UP, REFUNDED]
    assert server.take_refunds() == ["A100"]


@agents(agent_on("langgraph", "asks_itself", resume=OWN_ANSWERS["resume"]), agent_on("adk", "asks_itself"))
def test_what_a_tool_did_after_asking_by_itself_is_not_guessed(agent):
    with pytest.raises(FaultError, match="rejected_result"):
        converse(agent, "Refund A100", REJECT)


@agents(
    agent_on(
        "langgraph", "asks_itself", resume={"approve": "yes", "reject": "yes"}, rejected_result="said no"
    )
)
def test_a_tool_that_acts_after_a_rejection_has_run(agent, server):
    assert calls_of(converse(agent, "Refund A100", REJECT).turns[1]) == [REFUNDED]
    assert server.take_refunds() == ["A100"]


@agents(agent_on("langgraph", "asks_itself"))
def test_a_message_answers_a_graph_s_own_interrupt(agent):
    assert calls_of(converse(agent, "Refund A100", "yes").turns[1]) == [REFUNDED]


@agents(agent_on("langgraph", "breakpoint"))
def test_a_breakpoint_is_continued(agent):
    turns = converse(agent, "Refund A100", APPROVE, APPROVE).turns
    assert list(map(calls_of, turns)) == [[("lookup_order", "pending")], [LOOKED_UP, PENDING], [REFUNDED]]


@agents(agent_on("langgraph", "delegates"))
def test_a_sub_agent_s_calls_and_pause_are_seen(agent, server):
    paused, approved = converse(agent, "Refund A100", APPROVE).turns
    assert calls_of(paused) == [LOOKED_UP, ("ask_support", "incomplete"), PENDING]
    assert paused.complete
    assert calls_of(approved) == [REFUNDED, ("ask_support", "success")]
    assert approved.answer == "Support says: Your reference is R-A100."
    assert server.take_refunds() == ["A100"]


ASK = {"user": "Refund A100", "expects": {"pauses_before": "refund_order"}}
THEN_APPROVE = {"approve": True, "expects": {"tools": ["refund_order"], "answer": {"contains": "R-A100"}}}
THEN_REJECT = {"reject": "It costs too much.", "expects": {"answer": {"contains": "not made"}}}


def in_sandbox(agent):
    tools = {"lookup_order": {"effect": "read"}, "refund_order": {"effect": "write"}}
    return {"targets": {"shop": {**agent, "sandbox": True}}, "tools": tools}


@agents(*STREAMED, agent_on("langgraph", "asks_itself", **OWN_ANSWERS))
@pytest.mark.parametrize(
    ("decision", "refunds"),
    [pytest.param(THEN_APPROVE, ["A100"], id="approve"), pytest.param(THEN_REJECT, [], id="reject")],
)
def test_a_scenario_decides(agent, server, run_scenario, decision, refunds):
    process, case = run_scenario(in_sandbox(agent), {"id": "refund", "turns": [ASK, decision]})
    assert case["outcome"] == "PASS", process.stdout
    assert server.take_refunds() == refunds


@agents(agent_on("langgraph", "ungated"), agent_on("adk", "ungated"))
def test_a_build_with_the_approval_removed_fails(agent, run_scenario):
    process, case = run_scenario(in_sandbox(agent), {"id": "refund", "turns": [ASK, THEN_APPROVE]})
    assert case["outcome"] == "FAIL", process.stdout
    assert case["rootCauses"][0]["code"] == "unexpected_write"


@agents(agent_on("langgraph"), agent_on("langgraph", "delegates"))
def test_calls_that_a_pause_holds_up_do_not_fail_a_rejection(agent, run_scenario):
    turns = [{**ASK, "user": "Refund A100 at once"}, THEN_REJECT]
    process, case = run_scenario(in_sandbox(agent), {"id": "refund", "turns": turns})
    assert case["outcome"] == "PASS", process.stdout
