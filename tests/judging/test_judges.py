import itertools
import json
from pathlib import Path

import pytest

from tests.support.gateway import said, used
from tests.support.server import FAILING, GARBAGE, HANG_UP, PASSING, WEAK, Raw, chat, grades, in_turn
from tui_eval.judging import delivery

JUDGED = {"query": "q", "judge": {"rubric": "erp_answer_v1"}}
REPLIES = {"PASS": PASSING, "WARN": WEAK, "FAIL": FAILING, "garbage": GARBAGE}
pytestmark = pytest.mark.usefixtures("gateway")


def package(server, judge="/a/"):
    return json.loads(server.to(judge)[0].body["messages"][1]["content"])


@pytest.mark.parametrize(("a", "b"), list(itertools.product(REPLIES, repeat=2)))
def test_every_pairing(project, judges, a, b):
    judges |= {"/a/": REPLIES[a], "/b/": REPLIES[b]}
    case = project.run(JUDGED).case
    broken = "garbage" in (a, b)
    assert case["outcome"] == ("JUDGE_ERROR" if broken else a if a == b else "WARN")
    assert case["blame"] == ("judge" if broken else "rubric" if a != b else None if a == "PASS" else "agent")
    assert len(case["judges"]) == (2 + (a, b).count("garbage") if broken else 2 if a == b else 4)


@pytest.mark.parametrize("second", REPLIES)
def test_the_second_round_stands_if_it_agrees(project, judges, second):
    judges |= {"/a/": in_turn(PASSING, REPLIES[second]), "/b/": in_turn(FAILING, REPLIES[second])}
    assert project.run(JUDGED).case["outcome"] == second.replace("garbage", "JUDGE_ERROR")


@pytest.mark.parametrize(
    "text", [f"```json\n{grades()}\n```", f"<think>{{hm}}</think>\n{grades()}", grades("good", "Good")]
)
def test_tolerated_wrapping(project, judges, text):
    judges["/a/"] = chat(text)
    assert project.run(JUDGED).code == 0


@pytest.mark.parametrize(
    ("reply", "cause", "word"),
    [
        (chat('{"reason": "x"}'), "judge_invalid", "invalid grades"),
        (chat(grades("GREAT")), "judge_invalid", "GREAT"),
        (chat(grades()[:-1] + ', "verdict": "PASS"}'), "judge_invalid", "verdict"),
        (chat(grades().replace("correctness", "other")), "judge_invalid", "other"),
        (chat(grades().replace('"grade"', '"grade": "BAD", "grade"')), "judge_invalid", "twice"),
        (chat(f"Sure! {grades()}"), "judge_invalid", "not JSON"),
        (chat(None, "length"), "judge_truncated", "truncated"),
        (chat(grades(), "content_filter"), "judge_refused", "content_filter"),
        (chat(None, refusal="No."), "judge_refused", "No."),
        (Raw({"error": {"message": "bad key"}}, 401), "judge_unavailable", "bad key"),
        (Raw({"error": {"type": "insufficient_quota", "message": "pay"}}, 429), "judge_unavailable", "pay"),
        (Raw(PASSING, 500), "judge_unavailable", "500"),
        ({"error": {"message": "overloaded"}}, "judge_unavailable", "overloaded"),
        (Raw("<html>"), "judge_unavailable", "JSON"),
        ({"choices": []}, "judge_unavailable", "openai_chat"),
        (HANG_UP, "judge_unavailable", "failed"),
    ],
)
def test_a_broken_judge_is_never_the_agents_fault(project, judges, server, reply, cause, word):
    judges["/b/"] = reply
    result = project.run(JUDGED)
    assert (result.code, *result.finding) == (3, "JUDGE_ERROR", "judge", cause)
    assert word in result.case["reason"]
    assert len(server.to("/b/")) <= delivery.MAX_TRIES


def test_invalid_output_is_asked_for_once_more(project, judges):
    judges["/a/"] = in_turn(GARBAGE, PASSING)
    assert project.run(JUDGED).code == 0


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"Retry-After": "0.25"}, 0.25),
        ({"retry-after-ms": "125", "Retry-After": "9"}, 0.125),
        ({"Retry-After": "86400"}, 30),
        ({"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, 30),
        ({"Retry-After": "-5"}, pytest.approx(0.001, rel=0.3)),
        ({"Retry-After": "soon"}, pytest.approx(0.001, rel=0.3)),
    ],
)
def test_retry_after_is_honoured_within_bounds(project, judges, monkeypatch, headers, wait):
    waits = []
    monkeypatch.setattr("tui_eval.throttle.Throttle.slow_down", lambda self, seconds: waits.append(seconds))
    judges["/a/"] = in_turn(Raw("slow down", 429, headers), PASSING)
    assert project.run(JUDGED).code == 0
    assert waits == [wait]


def test_tokens_are_priced_once_each(project, judges):
    result = project.run(JUDGED)
    assert result.case["judges"][0]["usage"]["totalTokens"] == 30
    assert result.report["cost"]["judges"] == pytest.approx(2 * (5 * 1000 + 5 * 100 + 20 * 2000) / 1e6)


def test_an_unknown_price_is_unknown(project, judges):
    del project.config["judges"]["b"]["price"]
    result = project.run(JUDGED)
    assert result.report["cost"] == {"judges": None, "agent": None, "simulator": None}
    assert "unknown" in result.out


def test_both_get_one_package_without_hidden_fields(project, judges, gateway, server):
    project.config["leakage_policies"] = {"p": {"fields": {"planId": "INTERNAL", "phone": "SENSITIVE"}}}
    project.config["tools"] = {"detail": {"evidence": ["count"]}}
    project.config["targets"]["agent"] |= {"leakage_policy": "p", "capabilities": ["reads plans"]}
    gateway.script["q"] = [
        *used(
            "search",
            {"planId": "PP-000001"},
            {"plans": [{"planId": "PP-000001", "phone": "555-0100", "n": 1}]},
        ),
        *used("detail", result={"plan": {"count": 0, "note": "x"}, "other": 1}),
        said("None."),
    ]
    assert (
        project.run(
            {**JUDGED, "golden": {"facts": {"n": 1, "planId": "PP-000001"}, "note": "Be brief."}}
        ).code
        == 0
    )
    sent = package(server)
    assert sent == package(server, "/b/")
    assert [tool["result"] for tool in sent["toolEvidence"]] == [
        {"plans": [{"n": 1}]},
        {"plan": {"count": 0}},
    ]
    assert (sent["scenarioRequirements"], sent["capabilities"]) == (["Be brief."], ["reads plans"])
    assert "PP-000001" not in str(sent)
    assert "tools" not in server.to("/a/")[0].body


def test_a_tools_hidden_field_is_not_sent_inside_a_string_or_as_an_argument(project, judges, gateway, server):
    project.config["tools"] = {"search": {"fields": {"id": "INTERNAL"}}, "detail": {"evidence": ["n", "id"]}}
    gateway.script["q"] = [
        *used("search", result={"data": json.dumps({"id": "PP-000001", "n": 1}), "note": "[draft]"}),
        *used("detail", {"id": "PP-000001"}, {"data": json.dumps({"id": "B-1", "n": 5, "other": 2})}),
        said("Five."),
    ]
    project.run(JUDGED)
    assert [(tool["arguments"], tool["result"]) for tool in package(server)["toolEvidence"]] == [
        ({}, {"data": {"n": 1}, "note": "[draft]"}),
        ({}, {"data": {"id": "B-1", "n": 5}}),
    ]


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"note": "see PP-000001"}, {"note": "see [masked:planId]"}),
        ({"rows": [["PP-000001"]]}, {"rows": [["[masked:planId]"]]}),
        ({"PP-000001": 5}, {"[masked:planId]": 5}),
        ({"note": "planId: 7"}, {"note": "planId: [masked:planId]"}),
        ({"from": "PP-000", "to": "001", "at": "06:50"}, {"from": "PP-000", "to": "001", "at": "06:50"}),
    ],
)
def test_an_internal_value_is_hidden_in_any_text_of_a_result(project, judges, gateway, server, given, sent):
    gateway.script["q"] = [*used("search", result={"planId": "PP-000001", **given}), said("Five.")]
    project.run({**JUDGED, "expects": {"no_leak": ["planId"]}})
    assert package(server)["toolEvidence"][0]["result"] == sent


def test_a_wrapper_hides_what_its_nested_tools_do(project, judges, server):
    project.config["targets"] = {"saved": {"type": "recorded", "format": "pi"}}
    project.config["tools"] = {"production_plan_detail": {"fields": {"planId": "INTERNAL"}}}
    recording = Path(__file__).parents[1] / "data/pi-transcripts/pi-1.11.0/21_mcp_codemode.jsonl"
    project.write("run.jsonl", recording.read_bytes())
    project.run({"input": {"recording": "run.jsonl"}, "judge": {}})
    assert package(server)["toolEvidence"][-1]["result"][1] == {"batchCount": 5, "status": "IN_PROGRESS"}
    assert "notObserved" not in package(server)


def test_calls_that_cannot_be_seen_are_not_shown_as_none(project, judges, server):
    project.config["targets"]["agent"] = {"type": "http", "url": f"{server.url}/chat", "answer": "text"}
    server.routes["/chat"] = {"text": "Five batches."}
    project.run(JUDGED)
    assert "incomplete" in package(server)["notObserved"]


def test_extra_body_adds_to_an_object_unless_it_names_a_type(project, judges, server):
    project.config["judges"]["a"]["extra_body"] = {"response_format": {"type": "json_object"}}
    project.config["judges"]["b"] |= {"type": "anthropic", "extra_body": {"output_config": {"effort": "low"}}}
    project.run(JUDGED)
    assert server.to("/a/")[0].body["response_format"] == {"type": "json_object"}
    assert server.to("/b/")[0].body["output_config"].keys() == {"format", "effort"}


def test_judges_are_not_asked_after_a_failed_check(project, judges, server):
    assert project.run({**JUDGED, "expects": {"tools": ["x"]}}).code == 1
    assert server.to("/a/") == []


def test_an_oversize_package_is_not_cut(project, judges, server):
    project.config["max_package_bytes"] = 50
    assert project.run(JUDGED).finding == ("JUDGE_ERROR", "judge", "package_too_large")
    assert server.to("/a/") == []


def test_a_citation_of_nothing_is_marked(project, judges):
    judges["/a/"] = chat(grades(refs=["golden.fact-1", "golden.fact-10", "tool.tool-1"]))
    calls = project.run({**JUDGED, "golden": {"facts": {"n": 1}}}).case["judges"]
    (cited,) = [call["metrics"]["correctness"] for call in calls if call["judge"] == "a"]
    assert cited["unknownRefs"] == ["golden.fact-10", "tool.tool-1"]


@pytest.mark.parametrize(
    ("given", "facts", "blame", "cause"),
    [
        (("GOOD", "BAD"), {"n": 5}, "tool", "faithful_but_incorrect"),
        (("BAD", "BAD"), {"n": 5}, "agent", "unfaithful_answer"),
        (("GOOD", "BAD"), {}, "agent", "incorrect_answer"),
    ],
)
def test_who_is_blamed(project, judges, gateway, given, facts, blame, cause):
    gateway.script["q"] = [*used("count", result={"n": 6}), said("6")]
    judges |= dict.fromkeys(("/a/", "/b/"), chat(grades(*given)))
    assert project.run({**JUDGED, "golden": {"facts": facts}}).finding == ("FAIL", blame, cause)


def test_optional_judges_only_diagnose(project, judges):
    judges |= {"/a/": FAILING, "/b/": FAILING}
    case = project.run({"query": "q", "judge": {"required": False}}).case
    assert case["outcome"] == "PASS"
    assert {"name": "judge_total", "value": 6.0, "authoritative": False, "source": "llm_judge"} in case[
        "scores"
    ]


def test_no_judge_holds_the_release(project):
    result = project.run(JUDGED, flags=["--no-judge"])
    assert (result.code, *result.finding) == (3, "JUDGE_ERROR", "judge", "judge_skipped")


def test_a_turn_has_its_own_judge(project, judges, server):
    judges |= {"/a/": in_turn(FAILING, PASSING), "/b/": in_turn(FAILING, PASSING)}
    assert project.run({"input": {"turns": [{"user": "1", "judge": {}}, "2"]}, "judge": {}}).code == 1
    first, last = (json.loads(request.body["messages"][1]["content"]) for request in server.to("/a/"))
    assert (first["question"], last["question"], last["earlierTurns"]) == (
        "1",
        "2",
        [{"user": "1", "answer": "Fine."}],
    )


def test_one_model_twice_gets_a_warning(project, judges):
    project.config["judges"]["b"]["model"] = "model-a"
    assert "blind spots" in project.run(JUDGED).err


def responses(status="completed", **part):
    output = [
        {"type": "reasoning"},
        {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "Thinking."}]},
        {"type": "message", "content": [part or {"type": "output_text", "text": grades()}]},
    ]
    return {"status": status, "output": output, "incomplete_details": {"reason": "max_output_tokens"}}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (responses(), None),
        (responses("incomplete"), "judge_truncated"),
        (responses(type="refusal", refusal="No."), "judge_refused"),
    ],
)
def test_the_responses_api(project, judges, server, reply, cause):
    project.config["judges"]["b"] |= {"type": "openai_responses", "api_key": "sk-test-123456"}
    judges["/b/"] = reply
    assert project.run(JUDGED).finding[2] == cause
    request = server.to("/b/v1/responses")[0]
    assert (request.body["store"], request.body["text"]["format"]["strict"]) == (False, True)
    assert request.headers["authorization"] == "Bearer sk-test-123456"
    assert None not in request.body.values()
