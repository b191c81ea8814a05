"""`init --url` and `check --connect` against stand-ins that answer with real replies."""

import json

import pytest
import yaml

from tests.support.server import Raw
from tests.targets.test_ai_sdk import replay, stream_of
from tests.traces.test_a2a_and_ai_sdk import CAPTURES


def capture(name):
    return json.loads((CAPTURES / name).read_text())


def taking(key, reply):
    return lambda request: reply if key in (request.body or {}) else Raw({"detail": f"no {key}"}, 422)


AG_UI = stream_of(
    {"type": "RUN_STARTED"},
    {"type": "TEXT_MESSAGE_CHUNK", "messageId": "m", "delta": "Hi."},
    {"type": "RUN_FINISHED"},
)
ITEMS = [
    {"role": "user", "content": "Hello"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hi."}]},
]
SERVERS = {
    "ai_sdk": {"/chat": taking("messages", replay("lookup"))},
    "ag_ui": {"/chat": taking("threadId", AG_UI)},
    "responses": {"/chat": taking("input", {"new items": ITEMS[1:], "all items": ITEMS})},
    "a2a": {
        "/chat": taking("jsonrpc", capture("a2a/lookup.json")),
        "/chat/.well-known/agent-card.json": capture("a2a/agent-card.json"),
    },
}


def init(project, url):
    project.config = None
    result = project.cli("init", "--url", url)
    assert result.code == 0
    return yaml.safe_load((project.root / "tui-eval.yaml").read_text())["targets"]["agent"], result.out


@pytest.mark.parametrize("protocol", SERVERS)
def test_what_init_writes_runs_as_it_is(project, server, protocol):
    server.routes |= SERVERS[protocol]
    _, said = init(project, f"{server.url}/chat")
    assert f"It speaks {protocol}." in said
    assert project.run().case["outcome"] == "PASS"


@pytest.mark.parametrize("protocol", SERVERS)
def test_what_check_prints_runs_as_it_is(project, server, protocol):
    server.routes |= SERVERS[protocol]
    project.config["targets"]["agent"] = {"type": "http", "url": f"{server.url}/chat", "answer": "answer"}
    project.cases({"query": "Hello"})
    result = project.cli("check", "--connect")
    assert result.code != 0
    assert f"recognised: {protocol}" in result.out
    lines = [line.strip() for line in result.out.splitlines()]
    printed = [line for line in lines if line.startswith(("type:", "url:", "body:", "transcript:"))]
    project.config["targets"]["agent"] = yaml.safe_load("\n".join(printed))
    assert project.run().case["outcome"] == "PASS"


def test_check_says_where_a_working_reply_has_its_calls(project, server):
    server.routes["/chat"] = {"answer": "Hi.", "items": ITEMS}
    project.config["targets"]["agent"] = {"type": "http", "url": f"{server.url}/chat", "answer": "answer"}
    project.cases({"query": "Hello"})
    assert '{"format": "responses", "path": "items"}' in project.cli("check", "--connect").out
    assert len(server.seen) == 1


def test_a_server_s_names_stay_text(project, server):
    server.routes["/list-apps"] = ["${env.HOME}\nsandbox: true", "b\nsandbox: true"]
    target, _ = init(project, f"{server.url}/run_sse")
    assert target == {"type": "adk", "url": server.url, "app": "$${env.HOME}\nsandbox: true"}


def test_init_works_when_nothing_answers(project, server):
    server.close()
    target, said = init(project, f"{server.url}/chat")
    assert target["type"] == "http"
    assert "None was recognised" in said
