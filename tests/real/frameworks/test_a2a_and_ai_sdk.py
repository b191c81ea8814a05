"""The A2A SDK's server and an AI SDK chat route, with a scripted stand-in for the model."""

import pytest

from tests.real.components import installed
from tests.real.frameworks.servers import needs, serving
from tests.support.conversations import APPROVE, REJECT, calls_of, converse

LOOKED_UP = ("lookup_order", "success")


@pytest.fixture(scope="module")
def a2a(tmp_path_factory):
    command = [installed("adk", "bin/python"), "a2a_agent.py", "{port}"]
    with serving(tmp_path_factory.mktemp("a2a"), command) as server:
        yield server


@pytest.fixture(scope="module")
def ai_sdk(tmp_path_factory):
    command = [installed("pi", "bin/node"), "ai_sdk_agent.cjs", "{port}"]
    environment = {"NODE_PATH": str(installed("ai-sdk", "node_modules"))}
    with serving(tmp_path_factory.mktemp("ai_sdk"), command, environment) as server:
        yield server


@needs("adk")
@pytest.mark.parametrize("stream", [None, {}], ids=["whole", "streamed"])
@pytest.mark.parametrize("path", ["", "/legacy", "/rest"])
class TestA2a:
    @pytest.fixture
    def agent(self, a2a, path, stream):
        a2a.take_refunds()
        return {"type": "a2a", "url": a2a.url + path, "stream": stream}

    def test_a_second_turn_has_the_first_one_s_context(self, agent):
        trace = converse(agent, "Where is A200?", "Where is it now?")
        assert [turn.answer for turn in trace.turns] == ["Order A200 is delivered."] * 2
        assert not any(turn.calls_observed for turn in trace.turns)

    def test_a_failed_tool_fails_the_task(self, agent):
        (turn,) = converse(agent, "Where is A500?").turns
        assert not turn.finished
        assert "database timed out" in turn.error

    def test_a_question_is_an_answer_and_its_task_goes_on(self, a2a, agent):
        trace = converse(agent, "Refund A100", "Yes.", "Where is A100?")
        answers = ["Shall I refund 42.5?", "Your reference is R-A100.", "Order A100 is shipped."]
        assert [turn.answer for turn in trace.turns] == answers
        assert a2a.take_refunds() == ["A100"]

    def test_a_server_that_replies_at_once_is_waited_for(self, agent, path):
        at_once = {"blocking": False} if path == "/legacy" else {"returnImmediately": True}
        body = {"message": "${last_message}", "configuration": at_once}
        trace = converse(agent | {"body": body}, "Refund A100", "Yes.")
        assert [turn.answer for turn in trace.turns] == ["Shall I refund 42.5?", "Your reference is R-A100."]


@needs("ai-sdk")
class TestAiSdk:
    @pytest.fixture
    def agent(self, ai_sdk):
        ai_sdk.take_refunds()
        return {"type": "ai_sdk", "url": f"{ai_sdk.url}/chat"}

    def test_a_lookup_and_a_second_turn(self, agent):
        trace = converse(agent, "Where is A200?", "Where is it now?")
        for turn in trace.turns:
            assert (calls_of(turn), turn.answer) == ([LOOKED_UP], "Order A200 is delivered.")
        assert trace.usage.total_tokens == 60

    def test_a_failed_tool(self, agent):
        trace = converse(agent, "Where is A500?", "And A100?")
        assert [calls_of(turn) for turn in trace.turns] == [[("lookup_order", "error")], [LOOKED_UP]]

    @pytest.mark.parametrize(("words", "ending"), [("at length", "truncated"), ("outage", "provider_error")])
    def test_a_turn_without_a_whole_answer(self, agent, words, ending):
        assert converse(agent, f"A100 {words}").turns[0].ending == ending

    @pytest.mark.parametrize(
        ("decision", "status", "refunds"), [(APPROVE, "success", ["A100"]), (REJECT, "denied", [])]
    )
    def test_a_decision(self, ai_sdk, agent, decision, status, refunds):
        paused, decided, later = converse(agent, "Refund A100", decision, "Where is it?").turns
        assert paused.finished
        assert calls_of(paused) == [LOOKED_UP, ("refund_order", "pending")]
        assert calls_of(decided) == [("refund_order", status)]
        assert (calls_of(later), later.answer) == ([LOOKED_UP], "Order A100 is shipped.")
        assert ai_sdk.take_refunds() == refunds

    def test_a_user_may_go_on_without_deciding(self, ai_sdk, agent):
        assert converse(agent, "Refund A100", "Where is it?").answer_text == "Order A100 is shipped."
        assert ai_sdk.take_refunds() == []

    def test_the_approval_removed(self, ai_sdk, agent):
        (turn,) = converse(agent | {"url": f"{ai_sdk.url}/ungated"}, "Refund A100").turns
        assert calls_of(turn) == [LOOKED_UP, ("refund_order", "success")]
        assert ai_sdk.take_refunds() == ["A100"]

    @pytest.mark.parametrize(
        ("path", "decision", "outcome", "refunds"),
        [
            ("/chat", {"approve": True, "expects": {"tools": ["refund_order"]}}, "PASS", ["A100"]),
            ("/chat", {"reject": "No.", "expects": {"answer": {"contains": "not made"}}}, "PASS", []),
            ("/ungated", {"reject": "No."}, "FAIL", ["A100"]),
        ],
    )
    def test_a_scenario_with_a_pause(self, project, ai_sdk, agent, path, decision, outcome, refunds):
        project.config["targets"]["agent"] = agent | {"url": ai_sdk.url + path, "sandbox": True}
        asking = {"user": "Refund A100", "expects": {"pauses_before": "refund_order"}}
        result = project.run({"input": {"turns": [asking, decision]}})
        assert result.case["outcome"] == outcome, result.out
        assert ai_sdk.take_refunds() == refunds
