"""Hosted judges. Every host is a stand-in, with the requests, errors and usage that its SDK or its docs give."""

import re
import ssl
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import pytest
import yaml

from tests.support.server import FAILING, PASSING, WEAK, Raw, Server, chat, grades, in_turn
from tui_eval.http import Http

JUDGED = {"query": "q", "judge": {}}
KEY = "key-1234567890"
MESSAGE = {"content": [{"type": "text", "text": grades()}], "stop_reason": "end_turn"}
MANUAL = (Path(__file__).parents[2] / "docs" / "judges.md").read_text("utf-8")
PROVIDERS = {
    name: settings
    for block in re.findall(
        r"```yaml\n(.*?)```", MANUAL.split("## Providers")[1].split("\n## ")[0], re.DOTALL
    )
    for name, settings in yaml.safe_load(block)["judges"].items()
}
pytestmark = pytest.mark.usefixtures("gateway")


@pytest.fixture
def judge(project, judges):
    del project.config["judges"]["b"]
    return project.config["judges"]["a"]


def refusal(message, status=400):
    return Raw({"error": {"message": message, "type": "invalid_request_error"}}, status)


def bearer(request):
    return PASSING if request.headers.get("authorization") == f"Bearer {KEY}" else refusal("No key.", 401)


def openai(request):
    if "max_tokens" in request.body:
        return refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    return bearer(request)


def azure(request):
    if request.headers.get("api-key") != KEY or "authorization" in request.headers:
        return Raw({"statusCode": 401, "message": "Access token is missing or invalid."}, 401)
    return PASSING if request.query.startswith("api-version=") else refusal("Resource not found", 404)


def anthropic(request):
    known = request.headers.get("x-api-key") == KEY and "anthropic-version" in request.headers
    return MESSAGE if known else refusal("invalid x-api-key", 401)


def bedrock(request):
    if "format" in request.body.get("output_config", {}):
        return refusal("output_config.format: Extra inputs are not permitted")
    return anthropic(request)


def deepseek(request):
    if request.body["response_format"]["type"] == "json_schema":
        return refusal("This response_format type is unavailable now")
    return bearer(request)


def hybrid_qwen(request):
    if request.body.get("enable_thinking") is not False:
        return refusal("parameter.enable_thinking must be set to false for non-streaming calls")
    return bearer(request)


def thinking_qwen(request):
    if request.body.get("enable_thinking") is False:
        return refusal("The value of the enable_thinking parameter is restricted to True.")
    if "response_format" in request.body:
        return refusal("Json mode response is not supported when enable_thinking is true")
    return bearer(request)


@pytest.mark.parametrize(
    ("provider", "path", "stand_in", "refused"),
    [
        ("openai", "/v1/chat/completions", openai, 0),
        ("azure", "/openai/deployments/DEPLOYMENT/chat/completions", azure, 0),
        ("anthropic", "/v1/messages", anthropic, 0),
        ("bedrock", "/anthropic/v1/messages", bedrock, 1),
        ("gemini", "/v1beta/openai/chat/completions", bearer, 0),
        ("dashscope", "/compatible-mode/v1/chat/completions", hybrid_qwen, 0),
        ("dashscope", "/compatible-mode/v1/chat/completions", thinking_qwen, 2),
        ("deepseek", "/chat/completions", deepseek, 0),
        ("openrouter", "/api/v1/chat/completions", bearer, 0),
        ("ollama", "/v1/chat/completions", PASSING, 0),
        ("vllm", "/v1/chat/completions", PASSING, 0),
    ],
)
def test_the_manuals_config_works(project, server, monkeypatch, provider, path, stand_in, refused):
    send = Http.send

    def send_to_the_stand_in(self, request, *arguments):
        url = urlsplit(request.url)._replace(scheme="http", netloc=urlsplit(server.url).netloc)
        return send(self, msgspec.structs.replace(request, url=url.geturl()), *arguments)

    monkeypatch.setattr(Http, "send", send_to_the_stand_in)
    for name in re.findall(r"env\.(\w+)", MANUAL):
        monkeypatch.setenv(name, KEY)
    project.config["judges"] = {provider: PROVIDERS[provider] | {"max_tokens": 900}}
    project.config["concurrency"] = 1
    server.routes[path] = stand_in
    assert project.run(JUDGED, JUDGED).outcomes == {"c1": "PASS", "c2": "PASS"}
    assert len(server.to(path)) == 2 + refused


def test_deepseek_behind_a_gateway(project, judge, judges):
    judge["api_key"] = KEY
    judges["/a/"] = deepseek
    assert project.run(*[JUDGED] * 12).code == 0


def test_an_entra_token_stays_a_bearer(project, judge, server):
    judge |= {"base_url": f"{server.url}/a/openai/deployments/d", "api_key": "eyJhbGciOi.e30.c2ln"}
    project.run(JUDGED)
    assert server.to("/a/")[0].headers["authorization"] == "Bearer eyJhbGciOi.e30.c2ln"


def test_headers_are_sent_and_never_stored(project, judge, judges, server):
    judge |= {"api_key": "unused-key", "headers": {"Authorization": f"Bearer {KEY}", "X-Team": "quality"}}
    judges["/a/"] = bearer
    assert project.run(JUDGED).code == 0
    assert server.to("/a/")[0].headers["x-team"] == "quality"
    assert KEY.encode() not in project.stored_bytes()


def test_a_private_ca(project, judge):
    authority = pytest.importorskip("trustme").CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    project.write("ca.pem", authority.cert_pem.bytes())
    secure = Server(context)
    secure.routes["/"] = PASSING
    judge["base_url"] = secure.url
    try:
        assert project.run(JUDGED).finding[2] == "judge_unavailable"
        judge["tls"] = {"ca": "ca.pem"}
        assert project.run(JUDGED).code == 0
    finally:
        secure.close()


@pytest.mark.parametrize(
    ("settings", "reply", "advice"),
    [
        ({"response_format": "json_schema"}, deepseek, "`response_format`"),
        (
            {"extra_body": {"response_format": {"type": "json_schema"}}},
            deepseek,
            "`extra_body.response_format`",
        ),
        ({"extra_body": {"enable_thinking": False}}, thinking_qwen, "`extra_body.enable_thinking`"),
        ({"max_tokens": 900}, openai, "`max_tokens_key: max_completion_tokens`"),
        ({"temperature": 0}, refusal("'temperature' does not support 0 with this model."), "`temperature`"),
        ({"reasoning_effort": "max"}, refusal("Unsupported value: 'reasoning_effort'"), "`reasoning_effort`"),
        ({}, bearer, "`api_key`"),
    ],
)
def test_a_refusal_names_the_key_to_change(project, judge, judges, server, settings, reply, advice):
    judge |= settings
    judges["/a/"] = reply
    assert advice in project.run(JUDGED).case["reason"]
    assert len(server.to("/a/")) == 1


@pytest.mark.parametrize(
    "text",
    [
        f"It is 5.\n</think>\n\n{grades()}",
        f"<reasoning>All is well.</reasoning>{grades()}",
        f"<think>It wrote </think> and {grades('BAD')}.</think>```json\n{grades()}\n```",
        grades().replace("is GOOD", "quotes </think>"),
    ],
)
def test_thinking_before_the_grades(project, judge, judges, text):
    judges["/a/"] = chat(text)
    assert project.run(JUDGED).code == 0


def test_grades_inside_thinking_are_not_grades(project, judge, judges):
    judges["/a/"] = chat(f"{grades()}</think>")
    assert project.run(JUDGED).finding[2] == "judge_invalid"


def test_the_greatest_reasoning_effort(project, judge, server):
    judge |= {"type": "openai_responses", "reasoning_effort": "max"}
    project.run(JUDGED)
    assert server.to("/a/")[0].body["reasoning"] == {"effort": "max"}


@pytest.mark.parametrize(
    ("reply", "code", "requests"),
    [
        ({"error": {"code": 502, "message": "The provider is down."}}, 0, 2),
        ({"error": {"code": 429, "message": "Slow down."}}, 0, 2),
        ({"choices": [{"finish_reason": "error", "error": {"code": 502, "message": "Lost."}}]}, 0, 2),
        (chat("{", "error"), 0, 2),
        ({"error": {"code": 402, "message": "Add credits."}}, 3, 1),
        (Raw({"error": {"type": "insufficient_quota", "code": "insufficient_quota"}}, 429), 3, 1),
    ],
)
def test_only_a_passing_failure_is_tried_again(project, judge, judges, server, reply, code, requests):
    judges["/a/"] = in_turn(reply, PASSING)
    assert (project.run(JUDGED).code, len(server.to("/a/"))) == (code, requests)


WRITTEN = {
    "prompt_tokens": 10000,
    "completion_tokens": 200,
    "prompt_tokens_details": {"cache_write_tokens": 8000},
}


@pytest.mark.parametrize(
    ("usage", "price", "cost"),
    [
        ({"prompt_tokens": 1000, "completion_tokens": 200, "total_tokens": 3200}, {}, 0.023),
        (WRITTEN, {}, 0.014),
        (WRITTEN, {"cache_write": 2}, 0.02),
        ({"input_tokens": 2000, "output_tokens": 200, "cache_creation_input_tokens": 8000}, {}, 0.014),
    ],
)
def test_thinking_and_cache_writes_are_paid_for(project, judge, judges, usage, price, cost):
    judge["price"] = {"input": 1, "output": 10} | price
    judges["/a/"] = PASSING | {"usage": usage}
    assert project.run(JUDGED).report["cost"]["judges"] == pytest.approx(cost)


@pytest.mark.parametrize(
    ("right", "wrong", "code", "words"),
    [
        (PASSING, FAILING, 0, "graded a wrong sample FAIL"),
        (PASSING, PASSING, 3, "let wrong answers through"),
        (PASSING, WEAK, 3, "let wrong answers through"),
        (FAILING, FAILING, 3, "block a correct agent"),
    ],
)
def test_check_tries_a_right_and_a_wrong_answer(project, judge, judges, right, wrong, code, words):
    judges["/a/"] = lambda request: (
        right if "2 + 3 is 5." in request.body["messages"][1]["content"] else wrong
    )
    project.cases(JUDGED)
    result = project.cli("check", "--connect")
    assert result.code == code
    assert words in result.out
