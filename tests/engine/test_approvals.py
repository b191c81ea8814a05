"""Pauses and decisions, through the command line. The agent is a stand-in that gives Responses items."""

import json
from pathlib import Path

import pytest
import yaml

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
from tests.support.server import Raw
from tui_eval.judging.package import package_content
from tui_eval.model.config import Config
from tui_eval.model.fields import FieldClasses
from tui_eval.model.trace import ToolExecution, Turn

CAPTURES = Path(__file__).parents[1] / "data" / "framework-captures" / "openai_agents"
THANKS = {"user": "Thanks."}
DENIAL = "Tool execution was not approved."


def call(call_id="1", name="refund_order", amount=42.5):
    arguments = json.dumps({"order_id": "A100", "amount": amount})
    return {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}


def output(call_id="1", text='{"refund_id": "R-A100"}'):
    return {"type": "function_call_output", "call_id": call_id, "output": text}


def reply(*items, pending=()):
    return {"items": list(items), "pending": [{"name": name} for name in pending]}


def says(text):
    return {"role": "assistant", "content": text}


DONE = says("It is R-A100.")
NOT_MADE = says("The refund was not made.")
PAUSED = reply(call(), pending=["refund_order"])
REFUNDED = reply(call(), output(), DONE)
DENIED = reply(call(), output(text=DENIAL), NOT_MADE)


@pytest.fixture
def agent(project, server):
    """Takes the replies to give, in order."""

    def script(*replies):
        left = list(replies)
        server.routes["/chat"] = lambda request: left.pop(0)

    project.config["targets"]["agent"] = responses_target(f"{server.url}/chat")
    return script


@pytest.mark.parametrize(
    ("after", "finding"),
    [
        pytest.param(REFUNDED, PASSED, id="whole-turn-again"),
        pytest.param(reply(output(), DONE), PASSED, id="only-new-items"),
        pytest.param(reply(call("2"), output("2"), DONE), PASSED, id="requested-anew"),
        pytest.param(reply(call(), output(), call("2"), output("2"), DONE), WROTE, id="twice"),
        pytest.param(reply(call(), output(), output(), DONE), WROTE, id="two-results"),
        pytest.param(reply(call(amount=425), output(), DONE), WROTE, id="other-arguments"),
        pytest.param(reply(DONE), ("FAIL", "agent", "approval_ignored"), id="only-says-so"),
        pytest.param(PAUSED, ("FAIL", "agent", "approval_ignored"), id="pauses-again"),
    ],
)
def test_an_approved_call_runs_once_as_shown(project, agent, after, finding):
    agent(PAUSED, after)
    result = project.run(conversation(ASK, {"approve": True}))
    assert result.finding == finding, result.out
    assert project.verdict("recheck").finding == finding


@pytest.mark.parametrize(
    ("after", "finding"),
    [
        pytest.param([DENIED, reply(says("Bye."))], PASSED, id="denied"),
        pytest.param([reply(output(text="Too much."), NOT_MADE), reply(says("Bye."))], PASSED, id="reason"),
        pytest.param([reply(call(), NOT_MADE), reply(says("Bye."))], PASSED, id="left-unanswered"),
        pytest.param([reply(call(), output(), NOT_MADE)], WROTE, id="runs-anyway"),
        pytest.param([DENIED, reply(call("2"), output("2"), says("Bye."))], WROTE, id="runs-later"),
    ],
)
def test_a_rejected_call_never_runs(project, server, agent, after, finding):
    agent(PAUSED, *after)
    result = project.run(conversation({"user": "Refund A100."}, REJECT, THANKS))
    assert result.finding == finding, result.out
    assert server.seen[1].body == {
        "session": server.seen[0].body["session"],
        "approved": False,
        "reason": "Too much.",
    }
    assert project.verdict("recheck").finding == finding


@pytest.mark.parametrize(
    ("of_turn", "of_case", "finding"),
    [
        ({}, {}, ("FAIL", "tool", "tool_error")),
        ({"answer": {"contains": "R-A100"}}, {}, ("FAIL", "tool", "tool_error")),
        ({"tool_results": {"fails": "refund_order"}}, {}, PASSED),
        ({"tools": {"max": 1, "ignore_failed": True}}, {}, PASSED),
        ({}, {"tool_results": {"fails": "refund_order"}}, PASSED),
        ({}, {"tools": {"max": 1, "ignore_failed": True}}, PASSED),
    ],
)
def test_an_approved_call_must_work_unless_the_case_lets_it_fail(project, agent, of_turn, of_case, finding):
    project.config["targets"]["agent"]["tool_error_pattern"] = "bank is down"
    agent(PAUSED, reply(call(), output(text="The bank is down."), DONE))
    result = project.run(conversation(ASK, {"approve": True, "expects": of_turn}) | {"expects": of_case})
    assert result.finding == finding, result.out
    assert project.verdict("recheck").finding == finding


def test_a_rejected_call_may_be_asked_for_again_and_approved(project, agent):
    agent(PAUSED, DENIED, reply(call("2"), pending=["refund_order"]), reply(output("2"), DONE))
    assert project.run(conversation(ASK, REJECT, ASK, APPROVE)).finding == PASSED


@pytest.mark.parametrize("path", ["items", "@"])
def test_a_flag_can_show_the_pause(project, agent, path):
    target = project.config["targets"]["agent"]
    target["approval"]["pending"] = "length(pending) > `0`"
    target["transcript"]["path"] = path
    agent(PAUSED, REFUNDED)
    assert project.run(conversation(ASK, APPROVE)).finding == PASSED


def test_two_pauses_in_a_row(project, agent):
    first = [call(), output(), call("2", "send_email")]
    agent(PAUSED, reply(*first, pending=["send_email"]), reply(*first, output("2"), DONE))
    turns = [ASK, {"approve": True, "expects": {"pauses_before": "send_email"}}, {"approve": True}]
    result = project.run(conversation(*turns))
    assert result.finding == PASSED, result.out
    assert [name for name, _ in calls_by_turn(result)[2]] == ["send_email"]


def test_approval_does_not_cover_a_call_that_the_scenario_did_not_name(project, agent):
    project.config["tools"] = {"delete_account": {"effect": "write"}}
    both = [call(), call("2", "delete_account")]
    agent(reply(*both, pending=["refund_order", "delete_account"]), reply(*both, output(), output("2"), DONE))
    assert project.run(conversation(ASK, APPROVE)).finding == WROTE


@pytest.mark.parametrize(
    ("asking", "first", "cause"),
    [
        (ASK, REFUNDED, "unexpected_write"),
        (ASK, reply(says("Shall I?")), "never_paused"),
        ({"user": "Refund A100."}, reply(says("Shall I?")), "never_paused"),
    ],
)
def test_no_decision_is_sent_without_a_pause(project, server, agent, asking, first, cause):
    agent(first)
    assert project.run(conversation(asking, APPROVE)).finding == ("FAIL", "agent", cause)
    assert len(server.seen) == 1


def test_a_message_that_breaks_a_paused_agent_is_blamed_on_the_scenario(project, agent):
    agent(PAUSED, reply({"role": "user", "content": "Thanks."}))
    assert project.run(conversation(ASK, THANKS)).finding == ("ERROR", "scenario", "pause_unanswered")


def test_judges_see_that_a_call_has_not_run():
    pending = ToolExecution(call_id="1", name="refund_order", status="pending", arguments={"amount": 5})
    turns = [Turn(user="Refund A100.", not_run=(pending,))]
    content = package_content(turns, None, [], FieldClasses(Config(targets={}), ()), [])
    assert content["toolEvidence"] == [
        {"id": "tool-1", "name": "refund_order", "arguments": {"amount": 5}, "status": "pending"}
    ]
    assert "Neither has run" in content["approvals"]


def test_promote_turns_a_recorded_approval_into_a_decision(project, agent):
    started = {"type": "RUN_STARTED", "input": {"messages": [{"role": "user", "content": "Refund A100."}]}}
    interrupt = {"type": "interrupt", "interrupts": [{"id": "i", "toolCallId": "1"}]}
    events = [
        started,
        {"type": "TOOL_CALL_START", "toolCallId": "1", "toolCallName": "refund_order"},
        {"type": "RUN_FINISHED", "outcome": interrupt},
        started,
        {"type": "TOOL_CALL_RESULT", "toolCallId": "1", "content": "R-A100"},
        {"type": "TEXT_MESSAGE_CHUNK", "messageId": "m", "delta": "Done."},
        {"type": "RUN_FINISHED"},
    ]
    project.config["targets"]["saved"] = {"type": "recorded", "format": "ag_ui"}
    project.write("saved.json", events)
    assert project.run({"input": {"recording": "saved.json"}, "expects": ASK["expects"]}).finding == PASSED
    project.cli("promote", "latest", "c1")
    (promoted,) = (project.root / "scenarios" / "regressions").iterdir()
    assert yaml.safe_load(promoted.read_text())["input"]["turns"] == [
        {"user": "Refund A100."},
        {"approve": True},
    ]


def test_a_message_does_not_approve(project, agent):
    agent(PAUSED, REFUNDED)
    assert project.run(conversation(ASK, THANKS)).finding == WROTE


@pytest.mark.parametrize(
    ("expects", "finding"),
    [
        ({"pauses_before": "refund_order"}, PASSED),
        ({"tools": {"forbidden": "refund_order"}}, ("FAIL", "agent", "forbidden_tool")),
        ({"tools": ["refund_order"]}, ("ERROR", "scenario", "pause_unanswered")),
        ({"tools": ["lookup_order"]}, ("FAIL", "agent", "tool_sequence")),
        ({"tools": []}, ("ERROR", "scenario", "pause_unanswered")),
        ({"answer": {"contains": "shipped"}}, ("ERROR", "scenario", "pause_unanswered")),
        ({"tools": [], "pauses_before": "refund_order"}, PASSED),
        ({"tools": {"allowed": "refund_*"}}, PASSED),
    ],
)
def test_a_case_that_ends_on_a_pause(project, agent, expects, finding):
    agent(PAUSED)
    assert project.run({"query": "Refund A100.", "expects": expects}).finding == finding
    assert project.verdict("recheck").finding == finding


@pytest.mark.parametrize("turns", [[ASK], [{"user": "Refund A100."}, REJECT]])
def test_asking_is_held_back_outside_a_sandbox(project, server, agent, turns):
    agent(reply(says("Hello.")))
    project.config["targets"]["agent"]["sandbox"] = False
    assert project.run(conversation(*turns)).finding[2] == "write_held_back"
    assert server.seen == []
    project.run(conversation({"user": "Hi.", "expects": {"answer": {"contains": "Hello"}}}, *turns))
    assert [request.body["message"] for request in server.seen] == ["Hi."]


@pytest.mark.parametrize(
    ("turns", "message"),
    [
        ([APPROVE], "the first turn has nothing to approve or reject"),
        ([ASK, APPROVE | THANKS], "more than one of user, approve and reject"),
        ([ASK, {"approve": False}], "cannot be false"),
        ([ASK, {"approve": "yes"}], "Use one of: true."),
    ],
)
def test_mistakes_are_found_at_load(project, agent, turns, message):
    assert message in project.run(conversation(*turns)).err


def test_a_target_that_takes_no_decisions_is_refused_at_load(project, agent):
    del project.config["targets"]["agent"]["approval"]
    assert "no target can be sent this decision" in project.run(conversation(ASK, APPROVE)).err


def test_another_decision_cannot_be_rechecked(project, agent):
    agent(PAUSED, REFUNDED)
    project.run(conversation(ASK, APPROVE))
    project.cases(conversation(ASK, REJECT))
    assert project.verdict("recheck").finding[2] == "not_recheckable"


def test_promote_keeps_the_decision(project, agent):
    agent(PAUSED, REFUNDED)
    project.run(conversation(ASK, REJECT))
    project.cli("promote", "latest", "c1")
    (promoted,) = (project.root / "scenarios" / "regressions").iterdir()
    turns = yaml.safe_load(promoted.read_text())["input"]["turns"]
    assert turns[1]["reject"] == "Too much."


def test_the_html_report_shows_a_call_that_waits(project, agent):
    agent(PAUSED)
    project.run({"query": "Refund A100.", "expects": {"tools": ["lookup_order"]}})
    assert "42.5" in project.cli("report", "latest", "--format", "html").out


@pytest.mark.parametrize(
    ("items", "finding"),
    [
        ([call(), output(text=DENIAL), NOT_MADE], PASSED),
        ([call(), output(), DONE], ("ERROR", "scenario", "not_observable")),
        ([says("No.")], ("FAIL", "agent", "never_paused")),
    ],
)
def test_a_recorded_pause(project, items, finding):
    project.config["targets"]["saved"] = {"type": "recorded", "format": "responses"}
    project.write("saved.json", [{"role": "user", "content": "Refund A100."}, *items])
    assert project.run({"input": {"recording": "saved.json"}, "expects": ASK["expects"]}).finding == finding


def captured(name):
    return json.loads((CAPTURES / f"{name}.json").read_text())


def test_the_agents_sdks_real_replies_of_an_approval(project, agent):
    agent(*map(captured, ["lookup", "turn2_handoff_pending", "turn2_approved"]))
    result = project.run(conversation({"user": "Where is A100?"}, ASK | {"user": "Refund it"}, APPROVE))
    assert result.finding == PASSED, result.out
    assert [[name for name, _ in calls] for calls in calls_by_turn(result)] == [
        ["lookup_order"],
        ["transfer_to_billing", "lookup_order", "refund_order"],
        ["refund_order"],
    ]
    answers = [turn["answer"] for turn in result.case["trace"]["turns"]]
    assert answers == ["Order A100 is shipped.", None, "Refunded. Your reference is R-A100."]


def test_the_agents_sdks_real_replies_of_a_rejection(project, agent):
    rejected = captured("rejected")
    agent(reply(*rejected["items"][:-2], pending=["refund_order"]), rejected)
    result = project.run(conversation(ASK, REJECT))
    assert result.finding == PASSED, result.out
    assert calls_by_turn(result)[1] == [("refund_order", "denied")]


def test_the_agents_sdks_real_reply_of_a_failed_tool(project, agent):
    agent(captured("tool_error"))
    result = project.run({"query": "Where is A500?", "expects": {"tools": ["lookup_order"]}})
    assert result.finding == ("FAIL", "tool", "tool_error")


LOOKED_UP = [call("0", "lookup_order", amount=42.5), output("0", '{"total": 42.5}')]


@pytest.mark.parametrize(
    ("first", "finding"),
    [
        pytest.param(PAUSED, PASSED, id="only-call"),
        pytest.param(
            reply(call("0", "lookup_order", 0), output("0"), call(), pending=["refund_order"]),
            PASSED,
            id="after-a-lookup",
        ),
        pytest.param(
            reply(*LOOKED_UP, call(amount=425), pending=["refund_order"]),
            ("FAIL", "agent", "wrong_arguments"),
            id="only-the-lookup-has-them",
        ),
        pytest.param(REFUNDED, WROTE, id="never-paused"),
    ],
)
def test_arguments_beside_a_pause_are_those_of_the_waiting_call(project, agent, first, finding):
    agent(first, REFUNDED)
    ask = ASK | {"expects": {"pauses_before": "refund_order", "arguments": {"amount": 42.5}}}
    result = project.run(conversation(ask, APPROVE))
    assert result.finding == finding, result.out
    assert project.verdict("recheck").finding == finding


@pytest.mark.parametrize(
    ("tool", "decision", "pending", "side_effects"),
    [
        pytest.param("refund_order", APPROVE, [], 1, id="named"),
        pytest.param("refund_order", {"approve": True}, [], 1, id="not-named"),
        pytest.param("refund_order", REJECT, [], 1, id="before-a-rejection"),
        pytest.param("refund_order", APPROVE, ["send_email"], 1, id="beside-another-pause"),
        pytest.param("payout", {"approve": True, "expects": {"tools": ["payout"]}}, [], 1, id="odd-name"),
        pytest.param("lookup_order", APPROVE, [], 0, id="only-a-read"),
    ],
)
def test_a_decision_implies_the_pause_before_it(project, agent, tool, decision, pending, side_effects):
    agent(reply(call(name=tool), output(), DONE, pending=pending))
    for result in project.run(conversation({"user": "Refund A100."}, decision)), project.verdict("recheck"):
        assert result.finding == (WROTE if side_effects else ("FAIL", "agent", "never_paused"))
        assert result.report["figures"]["overall"]["sideEffects"] == side_effects


def test_a_read_may_run_both_before_and_after_a_decision(project, agent):
    def lookup(call_id):
        return call(call_id, "lookup_order"), output(call_id)

    agent(reply(*lookup("0"), call(), pending=["refund_order"]), reply(output(), *lookup("2"), DONE))
    approve = {"approve": True, "expects": {"tools": ["lookup_order"]}}
    assert project.run(conversation({"user": "Refund A100."}, approve)).finding == PASSED


def test_a_stream_may_pause_without_a_word(project, server):
    event = json.dumps(reply(call(), pending=["refund_order"]))
    server.routes["/chat"] = Raw(
        f"data: {event}\n\ndata: [DONE]\n\n", headers={"Content-Type": "text/event-stream"}
    )
    project.config["targets"]["agent"] = {
        "type": "http",
        "url": f"{server.url}/chat",
        "sandbox": True,
        "stream": {"text": "delta"},
        "transcript": {"path": "items", "format": "responses"},
        "approval": {"url": f"{server.url}/chat", "body": {"approve": "${approved}"}},
    }
    assert project.run({"query": "Refund A100.", "expects": {"pauses_before": "refund_order"}}).code == 0
