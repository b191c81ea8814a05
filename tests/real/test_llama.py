"""Real models on llama.cpp's server. They are too small to judge or to act well, so only contracts are asserted."""

import json
import socket
import subprocess
import time

import httpx
import pytest

from tests.real.components import installed, is_required
from tui_eval.simulator.inventions import invented

pytestmark = pytest.mark.skipif(
    not is_required("llama"), reason="slow; run .ci/install-llama and set TUI_EVAL_REQUIRE=llama"
)

METRICS = {"faithfulness", "correctness", "businessAppropriateness", "boundaryCompliance"}
MESSAGES = [
    {"role": "user", "content": "How many bolts are in stock?"},
    {
        "role": "assistant",
        "content": [{"type": "toolCall", "id": "call_1", "name": "stock", "arguments": {"item": "bolt"}}],
        "stopReason": "toolUse",
    },
    {
        "role": "toolResult",
        "toolCallId": "call_1",
        "toolName": "stock",
        "content": [{"type": "text", "text": '{"quantity": 120}'}],
        "isError": False,
    },
    {"role": "assistant", "content": [{"type": "text", "text": "There are 120."}], "stopReason": "stop"},
]


def write_pi_recording(path):
    entries = [{"type": "session", "version": 3, "id": "recording"}] + [
        {"type": "message", "id": str(index), "parentId": str(index - 1) if index else None, "message": said}
        for index, said in enumerate(MESSAGES)
    ]
    path.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))


def wait_until_loaded(server, url):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        try:
            httpx.get(f"{url}/health", trust_env=False).raise_for_status()
            return
        except httpx.HTTPError:
            time.sleep(0.2)
    pytest.fail("llama-server did not start; see its output below")


@pytest.fixture
def llama_url(request):
    model = getattr(request, "param", "model.gguf")
    command = [installed("llama", "bin/llama-server"), "--model", installed("llama", model)]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command += f"--host 127.0.0.1 --port {port} --ctx-size 4096 --parallel 1 --threads 1 --no-webui".split()
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(command) as server:
        try:
            wait_until_loaded(server, url)
            yield url
        finally:
            server.kill()


def test_the_request_is_accepted_and_the_reply_validates(llama_url, run_scenario, tmp_path):
    write_pi_recording(tmp_path / "stock.jsonl")
    judge = {
        "type": "openai_chat",
        "base_url": f"{llama_url}/v1",
        "model": "SmolLM2-135M-Instruct",
        "timeout": 300,
        "temperature": 0,
        "max_tokens": 800,
        "max_tokens_key": "max_tokens",
        "response_format": "json_schema",
    }

    process, case = run_scenario(
        {"targets": {"saved": {"type": "recorded", "format": "pi"}}, "judges": {"llama": judge}},
        {"id": "stock", "input": {"recording": "stock.jsonl"}, "judge": {"rubric": "answer_v1"}},
    )

    assert case["outcome"] in {"PASS", "WARN", "FAIL"}, process.stdout
    [attempt] = case["judges"]
    assert (attempt["judge"], attempt["verdict"]) == ("llama", case["outcome"])
    assert set(attempt["metrics"]) == METRICS
    assert {metric["grade"] for metric in attempt["metrics"].values()} <= {"GOOD", "PARTIAL", "BAD"}


@pytest.mark.parametrize("llama_url", ["user.gguf"], indirect=True)
def test_a_simulated_user_keeps_the_contract(llama_url, project, gateway):
    """The agent is a stand-in that says "Fine." to everything."""
    project.config["targets"]["agent"]["sandbox"] = True
    project.config["simulator"] = {
        "type": "openai_chat",
        "base_url": f"{llama_url}/v1",
        "model": "SmolLM2-1.7B-Instruct",
        "timeout": 300,
        "temperature": 0,
        "max_tokens": 200,
        "price": {"input": 1, "output": 1},
    }
    user = {"goal": "Get my broken lamp refunded.", "knows": {"order": "A100"}, "max_turns": 2}

    result = project.run({"input": {"user": user}, "expects": {"answer": {"contains": "Fine"}}})

    print(result.finding, gateway.asked)
    outcome, _, cause = result.finding
    assert outcome == "PASS" or cause in {"simulator_invented", "simulator_stopped"}, result.out
    assert len(gateway.asked) <= 2
    assert invented(" ".join(gateway.asked), ["A100"]) == []
    assert result.report["cost"]["simulator"] > 0
