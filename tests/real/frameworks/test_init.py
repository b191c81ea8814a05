"""`init --url` on each framework's own server."""

import pytest

from tests.operations.test_recognition import init
from tests.real.frameworks.servers import needs
from tests.real.frameworks.test_a2a_and_ai_sdk import a2a, ai_sdk
from tests.real.frameworks.test_langgraph_and_adk import adk, langgraph
from tests.real.frameworks.test_openai_agents import running

__all__ = ["a2a", "adk", "ai_sdk", "langgraph", "running"]


@pytest.mark.parametrize(
    ("framework", "path"),
    [
        pytest.param("langgraph", "", marks=needs("langgraph")),
        pytest.param("adk", "/run_sse", marks=needs("adk")),
        pytest.param("a2a", "", marks=needs("adk")),
        pytest.param("a2a", "/rpc", marks=needs("adk")),
        pytest.param("ai_sdk", "/chat", marks=needs("ai-sdk")),
    ],
)
def test_what_init_writes_runs_as_it_is(request, project, framework, path):
    target, _ = init(project, request.getfixturevalue(framework).url + path)
    assert target["type"] == framework
    project.write(
        "scenarios/first.yaml", {"id": "c", "query": "A100?", "expects": {"answer": {"contains": "shipped"}}}
    )
    assert project.run().case["outcome"] == "PASS"


@needs("openai-agents")
def test_the_openai_agents_sdk_s_items_are_found(project, running):
    target, _ = init(project, f"{running.url}/support")
    assert target["transcript"]["format"] == "responses"
    project.write(
        "scenarios/first.yaml", {"id": "c", "query": "A100?", "expects": {"tools": ["lookup_order"]}}
    )
    assert project.run().case["outcome"] == "PASS"
