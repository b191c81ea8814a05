import pytest

from tests.support.server import grades

JUDGED = {"query": "hi", "judge": {}}


def message(stop="end_turn"):
    return {
        "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": grades("good")}],
        "stop_reason": stop,
        "usage": {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5},
    }


@pytest.fixture(autouse=True)
def judge(project, server, agent):
    price = {"input": 1000, "output": 2000, "cached_input": 100}
    settings = {"type": "anthropic", "base_url": f"{server.url}/v1", "model": "m", "api_key": "key-12345"}
    project.config["judges"] = {"claude": settings | {"price": price}}


def test_the_request_and_the_cost(project, server):
    server.routes["/v1/messages"] = message()
    result = project.run(JUDGED)
    (seen,) = server.to("/v1/messages")
    assert set(seen.body) == {"model", "max_tokens", "system", "messages", "output_config"}
    assert seen.body["output_config"]["format"]["type"] == "json_schema"
    assert "anthropic-version" in seen.headers
    assert (result.code, result.report["cost"]["judges"]) == (0, pytest.approx(0.01 + 0.009 + 0.01))


@pytest.mark.parametrize(("stop", "cause"), [("max_tokens", "judge_truncated"), ("refusal", "judge_refused")])
def test_a_failure_under_http_200_is_no_grade(project, server, stop, cause):
    server.routes["/v1/messages"] = message(stop)
    assert project.run(JUDGED).finding == ("JUDGE_ERROR", "judge", cause)
