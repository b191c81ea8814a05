"""`init --url` on each framework's own server."""

import pytest

from tests.operations.test_recognition import init
from tests.real.frameworks.servers import needs
from tests.real.frameworks.test_a2a_and_ai_sdk import a2a, ai_sdk
from tests.real.frameworks.test_langgraph_and_adk import adk, langgraph

__all__ = ["a2a", "adk", "ai_sdk", "langgraph"]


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
