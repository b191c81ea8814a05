import shutil
from pathlib import Path

import aiohttp
import pytest

from tests.support.gateway import PASSWORD, STORE_TOKEN, TOKEN, context, message, ok, said, used
from tests.support.server import HANG_UP, Raw, in_turn

PLAIN = {"query": "q", "expects": {"answer": {"contains": "Fine"}}}


@pytest.fixture
def impatient(project, gateway):
    project.config["targets"]["agent"]["transcript"] = {"wait": 0.05}


def test_the_protocol(project, gateway, server):
    assert project.run({"input": {"turns": ["one", "two"]}}, PLAIN, flags=["--concurrency", 1]).code == 0
    login, identity, first, store, second, *_ = server.seen
    assert len(server.to("/unified/login")) == 1
    assert (login.body, "authorization" in login.headers) == (
        {"username": "eval", "password": PASSWORD},
        False,
    )
    assert identity.headers["authorization"] == first.headers["authorization"] == f"Bearer {TOKEN}"
    assert (store.path, store.query) == (
        "/ai/internal/store/v2/conversations/c1/entries",
        "deptId=1001&userId=42",
    )
    assert store.headers["x-ai-gw-token"] == STORE_TOKEN
    assert (second.path, second.body) == ("/api/ai/conversations/c1/chat", {"query": "two"})


def test_every_path_and_field_is_a_default(project, gateway, server):
    server.routes["/auth"] = ok({"jwt": "another-token"})
    project.config["targets"]["agent"]["login"] = {"url": "/auth", "token_path": "jwt"}
    assert project.run(PLAIN).code == 0
    assert server.to("/api")[0].headers["authorization"] == "Bearer another-token"


@pytest.mark.parametrize("expired", [Raw("", 401), Raw({"code": 401, "msg": "expired"})])
def test_logs_in_again_after_a_401(project, gateway, server, expired):
    gateway.script["q"] = in_turn(expired, [said("Fine.")])
    assert project.run(PLAIN).code == 0
    assert len(server.to("/unified/login")) == 2


def test_a_wrong_password_is_tried_once(project, gateway, server):
    server.routes["/unified/login"] = {"code": 500, "msg": f"wrong password {PASSWORD}"}
    result = project.run(PLAIN, PLAIN, PLAIN, flags=["--concurrency", 1])
    assert {(case["outcome"], case["stage"]) for case in result.report["cases"]} == {("ERROR", "setup")}
    assert len(server.to("/unified/login")) == 1
    assert PASSWORD not in result.out


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Raw("Fine.", 500), "http_error"),
        (Raw({"code": 500, "msg": f"bad token {TOKEN}"}), "http_error"),
        (Raw("<html>Fine.</html>"), "bad_reply"),
        (Raw(ok({})), "bad_reply"),
        (Raw("", 302, {"Location": "/elsewhere"}), "http_error"),
        (HANG_UP, "unreachable"),
    ],
)
def test_a_broken_gateway_is_an_error_and_is_not_asked_twice(project, gateway, reply, cause):
    gateway.script["q"] = reply
    result = project.run(PLAIN)
    assert (result.code, *result.finding) == (3, "ERROR", "environment", cause)
    assert gateway.asked == ["q"]
    assert TOKEN.encode() not in project.stored_bytes() + result.out.encode()


def test_timeout(project, gateway, server):
    gateway.script["q"] = server.stall
    assert project.run({**PLAIN, "timeout": 0.05}).finding == ("ERROR", "environment", "timeout")


def test_a_lagging_store_is_polled_until_the_turn_is_whole(project, gateway, server):
    asked = [context(), message("user", "q")]
    failed = [*asked, said("", "error")]
    server.routes["/ai/internal/store"] = in_turn(
        Raw("", 404), ok([]), ok(asked), ok(failed), ok([*failed, said("Fine.")])
    )
    assert project.run(PLAIN).code == 0


def test_a_stale_store_never_answers_for_the_next_turn(project, gateway, server, impatient):
    server.routes["/ai/internal/store"] = ok([context(), message("user", "1"), said("Fine.")])
    assert project.run({"input": {"turns": ["1", "2"]}}).finding == (
        "ERROR",
        "environment",
        "evidence_unavailable",
    )


def test_an_aborted_turn_is_an_error_unless_it_did_harm(project, gateway, impatient):
    gateway.script["q"] = [*used("wipe"), said("", "aborted")]
    assert project.run(PLAIN).finding == ("ERROR", "environment", "turn_unfinished")
    assert project.run({"query": "q", "expects": {"tools": {"forbidden": "wipe"}}}).code == 1


def test_a_message_that_the_runtime_added_hides_no_call(project, gateway):
    gateway.script["q"] = [*used("wipe"), message("user", "keep going"), said("Fine.")]
    assert project.run({"query": "q", "expects": {"tools": {"mode": "none"}}}).code == 1


def test_a_conversation_id_stays_one_path_segment(project, gateway, server, impatient):
    server.routes["/api/ai/conversations"] = {"conversationId": "../../x?y"}
    project.run(PLAIN)
    assert server.to("/ai/")[0].path == "/ai/internal/store/v2/conversations/..%2F..%2Fx%3Fy/entries"


@pytest.mark.parametrize(
    ("name", "expects", "expected"),
    [
        ("01_two_hop", {"tools": ["production_plan_search"], "no_leak": ["planId"]}, ("PASS", None, None)),
        (
            "03_tool_error",
            {"tools": ["production_plan_search", "production_plan_detail"]},
            ("FAIL", "agent", "request_refused"),
        ),
        ("04_prepare_confirm", {"tools": ["confirm_purchase_order"]}, ("PASS", None, None)),
        ("06_thinking", {"no_leak": ["planId", "fnCode"]}, ("PASS", None, None)),
        (
            "07_branch",
            {"tools": {"forbidden": "prepare_purchase_order"}},
            ("FAIL", "agent", "forbidden_tool"),
        ),
        ("09_aborted_dangling", {"tools": {"mode": "none"}}, ("ERROR", "environment", "turn_unfinished")),
        ("18_length", {}, ("FAIL", "agent", "answer_truncated")),
        (
            "21_mcp_codemode",
            {"tools": {"forbidden": "production_plan_detail"}},
            ("FAIL", "agent", "forbidden_tool"),
        ),
        (
            "21_mcp_codemode",
            {"equals": {"production_plan_detail.result.n": 5}},
            ("ERROR", "scenario", "not_observable"),
        ),
    ],
)
def test_recordings(project, name, expects, expected):
    project.config["targets"]["saved"] = {"type": "recorded", "format": "pi"}
    shutil.copy(Path(__file__).parents[1] / "data/pi-transcripts/pi-1.11.0" / f"{name}.jsonl", "run.jsonl")
    assert project.run({"input": {"recording": "run.jsonl"}, "expects": expects}).finding == expected


def test_a_broken_line_in_a_recording_is_named(project):
    project.config["targets"]["saved"] = {"type": "recorded", "format": "pi"}
    project.write("run.jsonl", '{"type": "session"}\n{"type": "mess\n')
    result = project.run({"input": {"recording": "run.jsonl"}})
    assert result.finding == ("ERROR", "scenario", "bad_recording")
    assert "run.jsonl:2" in result.case["reason"]


def test_only_the_configured_timeout_applies(project, gateway, monkeypatch):
    limits, send = [], aiohttp.ClientSession.request

    def watched(session, *arguments, **options):
        limits.append(session.timeout)
        return send(session, *arguments, **options)

    monkeypatch.setattr(aiohttp.ClientSession, "request", watched)
    assert project.run(PLAIN).code == 0
    assert limits == [aiohttp.ClientTimeout()] * 4


def test_stop_beside_a_call_does_not_end_the_polling(project, server, gateway):
    whole = [context(), message("user", "q"), *used("search"), said("Fine.")]
    whole[2]["message"]["stopReason"] = "stop"
    server.routes["/ai/internal/store"] = in_turn(ok(whole[:3]), ok(whole[:4]), ok(whole))
    assert project.run({"query": "q", "expects": {"answer": {"contains": "Fine"}}}).code == 0


def test_each_role_logs_in_with_its_own_name_and_password(project, gateway, server):
    project.config["targets"]["agent"] |= {"username": "${params.role}", "password": "${params.word}"}
    roles = [{"role": "buyer", "word": "first-word-77"}, {"role": "planner", "word": "other-word-88"}]
    assert project.run(PLAIN | {"parameters": roles}).code == 0
    logins = {request.body["username"]: request.body["password"] for request in server.to("/unified/login")}
    assert logins == {"buyer": "first-word-77", "planner": "other-word-88"}
    assert b"-word-" not in project.stored_bytes()
