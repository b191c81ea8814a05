"""Every fault at every network step: never a pass, never the agent's failure, and always with its cause."""

import json
import socket
import threading
import time

import pytest

from tests.support.gateway import Gateway
from tests.support.server import PASSING, RESET, Raw
from tests.support.tasks import TASKS, line
from tests.support.transcripts import reply

WORDS = "Fine."
BODY = json.dumps({**reply(WORDS), "padding": "x" * 100_000})
LIMIT = 200_000
FAULTS = {
    "reset": (RESET, "failed"),
    "stalled": (None, "timed out"),
    "dripping": (Raw(BODY, piece=1, pause=0.02), "timed out"),
    "cut-off": (Raw(BODY[:60], headers={"Content-Length": len(BODY)}), "failed"),
    **{str(status): (Raw(WORDS, status), f"HTTP {status}") for status in (401, 429, 500)},
    "html": (Raw(f"<html>{WORDS}</html>", headers={"Content-Type": "text/html"}), "html"),
    "error-under-200": ({"code": 500, "error": {"message": "overloaded"}, **reply(WORDS)}, ""),
    "huge": (Raw(" " * LIMIT + BODY), "larger than"),
}
CASE = {"query": "q", "expects": {"answer": {"contains": WORDS}}}
GATEWAY_STEPS = ("/unified/login", "/common/currentUserInfo", "/api/ai/conversations", "/ai/internal/store")
JUDGE_TYPES = ("openai_chat", "openai_responses", "anthropic")
STEPS = (*GATEWAY_STEPS, "http", "ag_ui", "create", "runs", "audit", *JUDGE_TYPES)


@pytest.fixture
def run_with(project, server, agent, tasks, monkeypatch):
    """Runs one case with a reply in place of one step's. Only a step that is meant to time out has a short limit."""
    monkeypatch.setattr("tui_eval.http.MAX_REPLY_BYTES", LIMIT)
    monkeypatch.setattr("tui_eval.rate_limit.MAX_WAIT_SECONDS", 0.01)

    def run(step, fault, timeout):
        targets = project.config["targets"]
        if step in ("create", "runs", "audit"):
            targets["tasks"]["timeout"] = timeout
            hit = TASKS if step == "create" else f"/{step}"
            for prefix, healthy in ((TASKS, tasks.create), (f"{TASKS}/", tasks.step)):
                server.routes[prefix] = lambda request, healthy=healthy: (
                    fault if request.path.endswith(hit) else healthy
                )(request)
            return project.run_tasks(line())
        if step in JUDGE_TYPES:
            judge = {"type": "openai_chat", "base_url": f"{server.url}/a", "model": "a"}
            project.config["judges"] = {
                "a": judge,
                "b": judge | {"type": step, "base_url": f"{server.url}/b", "timeout": timeout},
            }
            server.routes |= {"/a/": PASSING, "/b/": fault}
            return project.run(CASE | {"judge": {}})
        if step in GATEWAY_STEPS:
            targets["agent"] = Gateway(server).settings | {"transcript": {"wait": 0.05}}
        elif step == "ag_ui":
            targets["agent"] = {"type": "ag_ui", "url": f"{server.url}/chat"}
        targets["agent"]["timeout"] = timeout
        server.routes[step if step in GATEWAY_STEPS else "/chat"] = fault
        return project.run(CASE)

    return run


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.parametrize("step", STEPS)
def test_a_fault_is_never_the_agents(server, run_with, step, name):
    fault, sign = FAULTS[name]
    waits = sign == "timed out"
    result = run_with(
        step, server.stall if name == "stalled" else lambda request: fault, 0.15 if waits else 60
    )
    expected = ("JUDGE_ERROR", "judge") if step in JUDGE_TYPES else ("ERROR", "environment")
    assert (result.code, result.finding[:2]) == (3, expected)
    assert result.finding[2] != "internal_error"
    assert sign in result.case["reason"]


@pytest.fixture
def closed_url():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


def test_a_refused_connection(project, agent, judges, tasks, closed_url):
    project.config["judges"]["a"]["base_url"] = project.config["targets"]["tasks"]["base_url"] = closed_url
    project.cases(CASE | {"judge": {}})
    assert project.run_tasks(line()).outcomes == {"c1": "JUDGE_ERROR", "t1": "ERROR"}
    project.config["targets"]["agent"]["url"] = closed_url
    assert project.run(flags=["--case", "c1"]).finding == ("ERROR", "environment", "unreachable")


@pytest.mark.parametrize("name", ["reset", "500", "html", "error-under-200"])
def test_a_version_that_cannot_be_read_holds(project, server, agent, name):
    project.config["targets"]["agent"]["version"] = {"url": f"{server.url}/version"}
    server.routes["/version"] = FAULTS[name][0]
    result = project.run(CASE, flags=["--expect-version", "1"])
    assert (result.code, "cannot be read" in result.out, server.to("/chat")) == (3, True, [])


def test_a_rate_limit_slows_a_judge_and_fails_no_call(project, server, agent, judges):
    busy = threading.Semaphore(2)

    def two_at_a_time(request):
        if not busy.acquire(blocking=False):
            return Raw("slow down", 429, {"Retry-After": "0.01"})
        time.sleep(0.005)
        busy.release()
        return PASSING

    judges["/a/"] = two_at_a_time
    assert project.run(*[{"query": "q", "judge": {}}] * 80, flags=["--concurrency", 40]).code == 0
    assert len(server.to("/a/")) < 80 * 3


def test_a_bad_key_is_not_tried_for_every_case(project, server, agent, judges):
    judges["/a/"] = Raw({"error": {"message": "bad key"}}, 401)
    result = project.run(*[{"query": "q", "judge": {}}] * 60, flags=["--concurrency", 2])
    assert (result.report["counts"]["JUDGE_ERROR"], len(server.to("/a/")) < 15) == (60, True)
