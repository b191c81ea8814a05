"""Prompts that a host cuts. The hosts are stand-ins; tests/real/test_ollama.py has the real one."""

import pytest

from tests.support.gateway import said
from tests.support.server import PASSING, Raw, in_turn

JUDGED = {"query": "q", "judge": {}}
CUT = ("JUDGE_ERROR", "judge", "judge_context_too_small")
REPLY_TOKENS = 200
pytestmark = pytest.mark.usefixtures("gateway")


def counted(tokens, ollama=True):
    usage = {"prompt_tokens": tokens, "completion_tokens": REPLY_TOKENS}
    return PASSING | {"usage": usage, "system_fingerprint": "fp_ollama" if ollama else None}


def host(tokens, context=10**6, cut_to=None, ollama=True):
    """A stand-in for which the package is `tokens` long, and each word of padding is one more."""

    def reply(request):
        length = tokens + request.body["messages"][1]["content"].count(" x")
        return counted(length if length <= context else cut_to or context, ollama)

    return reply


@pytest.mark.parametrize(
    ("stand_in", "size"),
    [
        pytest.param(host(9000, 4096), "4,096", id="to-the-context"),
        pytest.param(host(4097, 4096), "4,096", id="by-one-token"),
        pytest.param(host(9000, 4096, cut_to=2051), "2,051", id="to-half-the-context"),
        pytest.param(host(9000, 5000), "5,000", id="odd-size"),
        pytest.param(host(4000, 4096), "4,096", id="the-reply-overflows"),
        pytest.param(host(9000, 4096, ollama=False), "4,096", id="behind-a-proxy"),
    ],
)
def test_a_cut_prompt_earns_no_pass(project, judges, stand_in, size):
    judges["/a/"] = stand_in
    result = project.run(JUDGED)
    assert result.finding == CUT
    assert f"{size} tokens" in result.case["reason"]


def test_an_odd_size_behind_a_proxy_shows_in_a_long_package(project, judges, gateway):
    gateway.script["q"] = [said("Lime is in the north yard. " * 2000)]
    judges["/a/"] = host(14000, 5000, ollama=False)
    assert project.run(JUDGED).finding == CUT


@pytest.mark.parametrize(
    ("stand_in", "requests"),
    [
        pytest.param(host(3896, 4096), 2, id="just-fits"),
        pytest.param(host(2051, 4096, cut_to=2051), 2, id="as-long-as-a-cut-prompt"),
        pytest.param(host(4096, ollama=False), 2, id="round-by-chance"),
        pytest.param(host(3000, ollama=False), 1, id="ordinary"),
        pytest.param(counted(0), 1, id="counts-nothing"),
        pytest.param(PASSING | {"usage": None}, 1, id="no-usage"),
        pytest.param(in_turn(counted(4096, ollama=False), Raw("too long", 400)), 2, id="refuses-to-cut"),
    ],
)
def test_an_honest_judge_is_believed(project, judges, server, stand_in, requests):
    judges["/a/"] = stand_in
    assert project.run(JUDGED).code == 0
    assert len(server.to("/a/")) == requests


def test_an_efficient_tokenizer_is_believed(project, judges, gateway):
    gateway.script["q"] = [said("石灰库存三百一十吨。" * 3000)]
    judges["/a/"] = host(1500, ollama=False)
    assert project.run(JUDGED).code == 0


def test_a_host_that_counts_only_uncached_tokens_is_believed(project, judges):
    cached = [""]

    def reply(request):
        prompt = request.body["messages"][1]["content"]
        fresh = len(prompt.removeprefix(cached[-1]))
        cached.append(prompt)
        return counted(fresh // 2)

    judges["/a/"] = reply
    assert project.run(JUDGED).code == 0
    assert len(cached) == 4


def test_a_count_that_fails_earns_no_pass(project, judges):
    judges["/a/"] = in_turn(counted(4096), Raw("down", 500))
    assert project.run(JUDGED).finding == ("JUDGE_ERROR", "judge", "judge_unavailable")


def test_the_second_count_is_paid_for(project, judges):
    del project.config["judges"]["b"]
    judges["/a/"] = host(1000)
    assert project.run(JUDGED).report["cost"]["judges"] == pytest.approx(1 + 1.2 + 2 * 0.4)
