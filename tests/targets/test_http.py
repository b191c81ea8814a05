import json
import ssl

import pytest

from tests.support.server import HANG_UP, RESET, Raw, Server, chat, in_turn
from tests.support.transcripts import call, http_target, reply

HELLO = {"query": "hi", "expects": {"answer": {"contains": "Fine"}}}
TWO_TURNS = {"input": {"turns": ["one", "two"]}}
PASSED = ("PASS", None, None)


@pytest.fixture
def target(project, server):
    server.routes["/chat"] = {"answer": "Fine."}
    project.config["targets"]["agent"] = settings = {
        "type": "http",
        "url": f"{server.url}/chat",
        "answer": "answer",
    }
    return settings


@pytest.mark.parametrize(
    "expects",
    [
        {"tools": {"mode": "none"}},
        {"tools": {"forbidden": "x"}},
        {"tool_results": "all_success"},
        {"budget": {"tokens": 5}},
    ],
    ids=str,
)
def test_what_a_bare_answer_cannot_show_is_an_error(project, target, expects):
    assert project.run({"query": "hi", "expects": expects}).finding == ("ERROR", "scenario", "not_observable")


def test_a_wrong_path_shows_the_keys_that_the_reply_has(project, server, target):
    server.routes["/chat"] = {"data": {"text": "Fine."}, "id": 1}
    project.cases(HELLO)
    result = project.cli("check", "--connect")
    assert result.code == 3
    assert "no answer text at `answer`; its keys are: data.text, id" in result.out


def test_a_message_stays_text_in_a_url_a_header_and_a_body(project, server, target):
    target |= {"url": f"{server.url}/chat/${{message}}", "headers": {"X-Asked": "${message}"}}
    project.run({"query": "../a?b#c\r\nX-Evil: 1 $${token}"})
    (seen,) = server.seen
    assert (seen.path.count("/"), seen.query, "x-evil" in seen.headers) == (2, "", False)
    assert seen.body == {"message": "../a?b#c\r\nX-Evil: 1 ${token}"}


@pytest.mark.parametrize(
    ("session", "first"),
    [
        ({"path": "id"}, Raw({"answer": "a", "id": "s-7"})),
        ({"header": "X-Session"}, Raw({"answer": "a"}, headers={"X-Session": "s-7"})),
        ({"cookie": "sid"}, Raw({"answer": "a"}, headers={"Set-Cookie": "sid=s-7"})),
    ],
)
def test_a_session_is_carried_to_the_next_turn(project, server, target, session, first):
    server.routes["/chat"] = in_turn(first, {"answer": "b"})
    target |= {"session": session, "body": {"message": "${message}", "session": "${session}"}}
    assert project.run(TWO_TURNS).finding == PASSED
    assert [seen.body["session"] for seen in server.seen] == [None, "s-7"]


def test_cookies_stay_within_a_case(project, server, target):
    server.routes["/chat"] = Raw({"answer": "a"}, headers={"Set-Cookie": "sid=1"})
    project.run(TWO_TURNS, TWO_TURNS, flags=["--concurrency", 1])
    assert [seen.headers.get("cookie") for seen in server.seen] == [None, "sid=1"] * 2


def test_history_can_be_resent(project, server, target):
    target["body"] = {"messages": "${messages}"}
    project.run(TWO_TURNS)
    assert [(each["role"], each["content"]) for each in server.seen[1].body["messages"]] == [
        ("user", "one"),
        ("assistant", "Fine."),
        ("user", "two"),
    ]


@pytest.mark.parametrize("echoed", ["go", "[Monday] go"])
def test_a_reply_with_the_whole_conversation_gives_each_turn_its_own_calls(project, server, echoed):
    first = [{"role": "user", "content": echoed}, *reply("a", call("search"))["messages"]]
    second = [*first, {"role": "user", "content": echoed}, *reply("b")["messages"]]
    server.routes["/chat"] = in_turn({"messages": first}, {"messages": second})
    project.config["targets"]["agent"] = http_target(f"{server.url}/chat")
    turns = [{"user": "go", "expects": {"tools": ["search"]}}, {"user": "go", "expects": {"tools": []}}]
    assert project.run({"input": {"turns": turns}}).finding == PASSED


def test_login_envelope_usage_and_identity(project, server, target):
    data = {"answer": "Fine.", "used": {"in": 3, "out": 4}, "for": {"org": 8}}
    server.routes |= {
        "/login": {"code": 0, "data": {"token": "t-12345", "org": 7}},
        "/chat": {"code": 0, "data": data},
    }
    target |= {
        "login": {"url": f"{server.url}/login", "body": {"user": "eval"}},
        "headers": {"Authorization": "Bearer ${token}"},
        "identity": {"tenant": "org"},
        "context": {"tenant": "for.org"},
        "envelope": {"equals": 0},
        "usage": {"input": "used.in", "output": "used.out"},
    }
    result = project.run(HELLO)
    assert server.to("/chat")[0].headers["authorization"] == "Bearer t-12345"
    assert (result.finding[2], result.case["trace"]["usage"]["totalTokens"]) == ("tenant_mismatch", 7)


@pytest.mark.parametrize(("context", "missing"), [(None, "tenant"), ({"tenant": "org"}, "user")])
def test_an_identity_that_no_reply_can_show_is_refused(project, target, context, missing):
    target |= {
        "login": {"url": target["url"]},
        "identity": {"tenant": "org", "user": "id"},
        "context": context,
    }
    result = project.run(HELLO)
    assert (result.code, f"context.{missing}" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (chat("Fi", "length"), "answer_truncated"),
        (chat("Fi", "content_filter"), "turn_unfinished"),
        ({"stop_reason": "max_tokens"}, "answer_truncated"),
        ({"incomplete_details": {"reason": "max_output_tokens"}}, "answer_truncated"),
        ({"error": "the model is down"}, "http_error"),
        ({"stop_reason": "end_turn"}, None),
    ],
)
def test_a_reply_that_says_its_answer_is_not_whole(project, server, target, body, cause):
    server.routes["/chat"] = {"code": 200, "data": {"answer": "Fine", **body}}
    target["envelope"] = {}
    assert project.run(HELLO).finding[2] == cause


def test_a_second_request_polls_for_the_transcript(project, server, target):
    whole = {"messages": [{"role": "user", "content": "hi"}, *reply("Fine.", call("search"))["messages"]]}
    server.routes["/log"] = in_turn(Raw("", 404), {"messages": whole["messages"][:2]}, whole)
    target["transcript"] = {"format": "openai", "path": "messages", "request": {"url": f"{server.url}/log"}}
    assert project.run({"query": "hi", "expects": {"tools": ["search"]}}).finding == PASSED
    assert len(server.to("/log")) == 3


def events(*pieces, end="data: [DONE]\r\n\r\n"):
    frames = (f"data: {json.dumps({'delta': piece}, ensure_ascii=False)}\r\n\r\n" for piece in pieces)
    body = ": hello\r\n\r\n" + "".join(frames) + end
    return Raw(body, headers={"Content-Type": "text/event-stream"}, piece=1, pause=0.0005)


@pytest.fixture
def streaming(target):
    del target["answer"]
    target["stream"] = {"text": "delta"}


def test_a_stream_delivered_byte_by_byte_reads_intact(project, server, streaming):
    server.routes["/chat"] = events("3 号炉", "有\u2028 5 个", "炉次。")
    assert project.run({"query": "hi"}).case["trace"]["answerText"] == "3 号炉有\u2028 5 个炉次。"


@pytest.mark.parametrize(
    ("end", "reason"),
    [
        ("", "ended early"),
        ('data: {"error": "overloaded"}\n\ndata: [DONE]\n\n', "overloaded"),
        ('data: {"type": "error", "errorText": "overloaded"}\n\ndata: [DONE]\n\n', "overloaded"),
        ('data: {"delta": {"stop_reason": "pause_turn"}}\n\ndata: [DONE]\n\n', "never finished"),
    ],
)
def test_a_stream_that_breaks_off_is_an_error(project, server, streaming, end, reason):
    server.routes["/chat"] = events("Fine.", end=end)
    case = project.run(HELLO).case
    assert (case["outcome"], case["blame"], reason in case["reason"]) == ("ERROR", "environment", True)


def test_a_private_ca_and_a_client_certificate(project):
    authority = pytest.importorskip("trustme").CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path(project.root / "ca.pem")
    authority.issue_cert("client.example").private_key_and_cert_chain_pem.write_to_path(
        project.root / "me.pem"
    )
    secure, outcomes = Server(context), []
    secure.routes["/chat"] = reply("Fine.")
    for tls in ({}, {"ca": "ca.pem"}, {"ca": "ca.pem", "cert": "me.pem"}):
        project.config["targets"]["agent"] = http_target(f"{secure.url}/chat", tls=tls)
        outcomes.append(project.run(HELLO).case["outcome"])
    secure.close()
    assert outcomes == ["ERROR", "ERROR", "PASS"]


@pytest.mark.parametrize(("no_proxy", "answer"), [("", "proxy"), ("127.0.0.1", "Fine.")])
def test_proxy_variables(project, target, monkeypatch, no_proxy, answer):
    proxy = Server()
    proxy.routes["/chat"] = {"answer": "proxy"}
    for name, value in {"http_proxy": proxy.url, "no_proxy": no_proxy}.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)
    assert project.run(HELLO).case["trace"]["answerText"] == answer
    proxy.close()


def test_narration_before_a_call_that_nobody_ran_is_no_answer(project, server):
    server.routes["/chat"] = {
        "choices": [{"message": {"content": "Let me look."}, "finish_reason": "tool_calls"}]
    }
    project.config["targets"]["agent"] = {
        "type": "http",
        "url": f"{server.url}/chat",
        "answer": "choices[0].message.content",
    }
    assert project.run({"query": "q"}).finding == ("ERROR", "environment", "turn_unfinished")


@pytest.mark.parametrize("method", ["GET", "PUT", "POST"])
@pytest.mark.parametrize("fault", [HANG_UP, RESET], ids=["hang-up", "reset"])
def test_a_request_whose_connection_dropped_is_not_sent_again(project, server, method, fault):
    server.routes["/chat"] = in_turn({"answer": "Fine."}, fault, {"answer": "Twice."})
    project.config["targets"]["agent"] = {
        "type": "http",
        "url": f"{server.url}/chat",
        "method": method,
        "remembers": True,
        "answer": "answer",
    }
    result = project.run({"input": {"turns": ["first", "second"]}})
    assert (result.finding, len(server.to("/chat"))) == (("ERROR", "environment", "unreachable"), 2)
