"""The `langgraph` and `adk` targets. The server is a stand-in that replays what the real ones sent."""

import json
from pathlib import Path

import pytest

from tests.support.conversations import APPROVE, REJECT, calls_of, converse
from tests.support.server import Raw, in_turn
from tui_eval.model.errors import FaultError

CAPTURES = Path(__file__).parents[1] / "data" / "framework-captures"
EVENT_STREAM = {"Content-Type": "text/event-stream"}
EXPECTS = {"tools": ["lookup_order"], "answer": {"contains": "shipped"}}


def replayed(name):
    return Raw((CAPTURES / name).read_bytes(), headers=EVENT_STREAM if name.endswith(".sse") else {})


def langgraph(server, *replies, **settings):
    server.routes = {"/threads": {"thread_id": "t1"}, "/threads/t1/runs": in_turn(*replies)}
    return {"type": "langgraph", "url": server.url, "assistant": "agent", **settings}


def adk(server, *replies, **settings):
    server.routes = {"/apps/support/users/": {"id": "s1"}, "/run": in_turn(*replies)}
    return {"type": "adk", "url": server.url, "app": "support", **settings}


@pytest.mark.parametrize(
    ("target", "name"), [(langgraph, "langgraph/stream_values.sse"), (adk, "adk/run_sse_lookup.sse")]
)
def test_a_lookup_passes_with_the_keys_of_http(project, server, target, name):
    settings = target(server, replayed(name), headers={"X-Team": "shop"}, body={"extra": "${case_id}"})
    project.config["targets"]["shop"] = settings
    assert project.run({"query": "Where is A100?", "expects": EXPECTS}).case["outcome"] == "PASS"
    assert [request.headers["x-team"] for request in server.seen] == ["shop", "shop"]
    assert server.seen[1].body["extra"] == "c1"
    assert "Where is A100?" in json.dumps(server.seen[1].body)


@pytest.mark.parametrize(
    ("target", "name"), [(langgraph, "langgraph/stream_values.sse"), (adk, "adk/run_sse_lookup.sse")]
)
def test_a_stream_that_closes_before_the_answer_is_an_error(project, server, target, name):
    *events, _last = (CAPTURES / name).read_text().strip().split("\n\n")
    project.config["targets"]["shop"] = target(server, Raw("\n\n".join([*events, ""]), headers=EVENT_STREAM))
    result = project.run({"query": "Where is A100?", "expects": {"tools": ["lookup_order"]}})
    assert result.case["outcome"] == "ERROR"


def test_steps_are_shown_before_the_stream_ends(server):
    slow = replayed("adk/run_sse_lookup.sse")
    slow.piece = slow.body.index(b"\n\n", slow.body.index(b"functionCall")) + 2
    slow.pause = 0.3
    heard = []
    converse(adk(server, slow), "Where is A100?", on_step=heard.append)
    assert [each.step.call.status for each in heard if each.position == 1] == ["incomplete", "success"]


def test_a_thread_is_resumed_and_only_its_new_messages_count(server):
    replies = [replayed(f"langgraph/wait_{name}.json") for name in ("turn2_interrupt", "turn2_approved")]
    _, approved = converse(langgraph(server, *replies, stream=None), "Refund it", APPROVE).turns
    assert calls_of(approved) == [("refund_order", "success")]
    assert approved.usage.total_tokens == 110
    assert server.seen[-1].body["input"] is None
    assert list(server.seen[-1].body["command"]["resume"].values()) == [{"decisions": [{"type": "approve"}]}]


def test_a_confirmation_is_answered_by_its_own_id(server):
    replies = [replayed(f"adk/run_turn2_{name}.json") for name in ("confirmation", "approved")]
    _, rejected = converse(adk(server, *replies, stream=None), "Refund it", REJECT).turns
    [part] = server.seen[-1].body["newMessage"]["parts"]
    assert part["functionResponse"]["id"] == "adk-ae3fab40-c7e3-4866-bb3a-8aebf09761b2"
    assert part["functionResponse"]["response"] == {"confirmed": False}
    # This server refunded all the same.
    assert calls_of(rejected) == [("refund_order", "success")]


def test_an_approval_request_replaces_the_protocol_s_own(server):
    replies = [replayed(f"adk/run_turn2_{name}.json") for name in ("confirmation", "approved")]
    approval = {"url": f"{server.url}/run/decide", "body": {"ok": "${approved}"}}
    _, approved = converse(adk(server, *replies, stream=None, approval=approval), "Refund it", APPROVE).turns
    assert server.seen[-1].body == {"ok": True}
    assert calls_of(approved) == [("refund_order", "success")]


def test_no_decision_is_sent_to_an_agent_that_has_not_paused(server):
    with pytest.raises(FaultError, match="not waiting"):
        converse(adk(server, replayed("adk/run_sse_lookup.sse")), "Where is A100?", APPROVE)
    assert len(server.to("/run")) == 1


@pytest.mark.parametrize(
    ("format", "name"), [("langchain", "langgraph/stream_values.sse"), ("adk", "adk/run_sse_lookup.sse")]
)
def test_a_captured_stream_is_a_recording(project, format, name):
    project.config["targets"]["saved"] = {"type": "recorded", "format": format}
    project.write("run.sse", (CAPTURES / name).read_bytes())
    assert project.run({"input": {"recording": "run.sse"}, "expects": EXPECTS}).case["outcome"] == "PASS"


@pytest.mark.parametrize(
    ("format", "name"), [("langchain", "langgraph/wait_lookup.json"), ("adk", "adk/run_lookup.json")]
)
def test_a_function_may_return_the_format(project, format, name):
    project.config["targets"]["own"] = {"type": "python", "function": "agent.py:ask", "format": format}
    project.write(
        "agent.py", f"def ask(message):\n    return {json.loads((CAPTURES / name).read_text())!r}\n"
    )
    assert project.run({"query": "Where is A100?", "expects": EXPECTS}).case["outcome"] == "PASS"


@pytest.mark.parametrize(("until", "outcome"), [({"until": None}, "PASS"), ({}, "ERROR")])
def test_a_stream_may_end_by_closing_only_if_the_target_says_so(project, server, until, outcome):
    server.routes["/"] = Raw('data: {"t": "It is "}\n\ndata: {"t": "shipped."}\n\n', headers=EVENT_STREAM)
    project.config["targets"]["shop"] = {"type": "http", "url": server.url, "stream": {"text": "t", **until}}
    result = project.run({"query": "Where?", "expects": {"answer": {"contains": "is shipped"}}})
    assert result.case["outcome"] == outcome


def test_a_login_may_send_a_form(project, server, monkeypatch):
    monkeypatch.setenv("CLIENT_SECRET", "s3cret&scope=all é")
    login = {
        "url": f"{server.url}/token",
        "headers": {"Content-Type": "application/x-www-form-urlencoded"},
        "body": {"grant_type": "client_credentials", "client_secret": "${env.CLIENT_SECRET}"},
        "token_path": "access_token",
    }
    headers = {"Authorization": "Bearer ${token}"}
    project.config["targets"]["shop"] = adk(
        server, replayed("adk/run_sse_lookup.sse"), login=login, headers=headers
    )
    server.routes["/token"] = {"access_token": "token-of-the-day"}
    assert project.run({"query": "Where is A100?", "expects": EXPECTS}).case["outcome"] == "PASS"
    assert server.seen[0].body == {
        "grant_type": ["client_credentials"],
        "client_secret": ["s3cret&scope=all é"],
    }
    assert server.seen[-1].headers["authorization"] == "Bearer token-of-the-day"


@pytest.mark.parametrize(
    ("name", "expected", "tools", "cause"),
    [
        ("run_agent_tool", {"forbidden": "refund_order"}, {}, "not_observable"),
        ("run_agent_tool", {"names": ["support"]}, {}, None),
        ("run_agent_tool", {"forbidden": "cancel_order"}, {"support": {"effect": "read"}}, None),
        ("run_agent_tool", {"forbidden": "lookup_order"}, {"support": {"effect": "read"}}, "not_observable"),
        ("run_inline_sub_agent", {"forbidden": "refund_order"}, {}, "forbidden_tool"),
        ("run_inline_sub_agent", {"names": ["refund_order"], "forbidden": "cancel_order"}, {}, None),
    ],
)
def test_forbidden_does_not_pass_on_the_unseen_calls_of_an_agent_tool(
    project, server, name, expected, tools, cause
):
    project.config["targets"]["shop"] = adk(server, replayed(f"adk/{name}.json"), stream=None, sandbox=True)
    project.config["tools"] = tools
    assert project.run({"query": "Refund A100", "expects": {"tools": expected}}).finding[2] == cause
    assert project.verdict("recheck").finding[2] == cause


@pytest.mark.parametrize("second_target", [False, True])
@pytest.mark.parametrize(
    ("turns", "message"),
    [
        ([{"user": "Refund A100."}, {"approve": True}], "a decision does not work with `transcript.request`"),
        ([{"user": "Refund A100.", "expects": {"pauses_before": "refund_order"}}], "does not work on spans"),
    ],
)
def test_approvals_are_refused_if_the_transcript_is_elsewhere(project, server, turns, message, second_target):
    transcript = {"format": "otel", "request": {"url": server.url}}
    project.config["targets"]["shop"] = adk(server, transcript=transcript, sandbox=True)
    if second_target:
        project.config["targets"]["other"] = adk(server)
    result = project.run({"input": {"turns": turns}})
    assert message in " ".join((result.out if second_target else result.err).split())
    assert server.seen == []
