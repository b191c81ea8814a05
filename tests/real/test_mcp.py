import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import wait_until
from tests.support.transcripts import call, reply

pytest.importorskip("mcp")

COMMAND = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]
COKE = {"tool": "stock", "arguments": {"item": "coke"}}


@pytest.fixture
def tools(project):
    project.config["targets"]["tools"] = settings = {"type": "mcp", "command": COMMAND}
    return settings


def holding(tons):
    return {"input": COKE, "golden": {"facts": {"tons": tons}, "compare": {"tons": "stock.result.tons"}}}


def findings(result):
    return [
        (case["outcome"], case["blame"], *(each["code"] for each in case["rootCauses"]))
        for case in result.report["cases"]
    ]


def test_direct_calls(project, tools):
    unknown = {"tool": "stock", "arguments": {"item": "gold"}}
    result = project.run(
        holding(5),
        holding(6),
        {"input": unknown},
        {"input": unknown, "expects": {"tool_results": {"fails": "stock"}}},
        {"input": COKE, "expects": {"equals": {"stock.result.tons": 4}}},
        {"input": {"tool": "restock", "arguments": {"item": "coke"}}},
    )
    assert findings(result) == [
        ("PASS", None),
        ("FAIL", "tool", "golden_mismatch"),
        ("FAIL", "tool", "tool_error"),
        ("PASS", None),
        ("FAIL", "tool", "value_mismatch"),
        ("ERROR", "scenario", "write_held_back"),
    ]
    first = result.report["cases"][0]
    assert "result_schema" in [check["name"] for check in first["deterministic"]["checks"]]
    assert (first["layer"], bool(first["versions"]["toolCatalogHash"])) == ("L1", True)
    assert not (project.root / "restocked").exists()


def test_a_result_that_breaks_its_schema_fails_and_a_sandbox_may_write(project, tools):
    tools["sandbox"] = True
    project.config["tools"] = {"stock": {"result_schema": {"required": ["unit"]}}}
    result = project.run({"input": COKE}, {"input": {"tool": "restock", "arguments": {"item": "coke"}}})
    assert findings(result) == [("FAIL", "tool", "schema_violation"), ("PASS", None)]
    assert (project.root / "restocked").exists()


def test_an_agents_catalog_gives_write_hints_and_field_classes(project, agent, tools):
    project.config["targets"]["agent"]["catalog"] = "tools"
    agent["leak"] = reply("It is in BIN-000417.", call("stock", result={"binRef": "BIN-000417"}))
    agent["write"] = reply("Done.", call("restock"))
    expected = [("FAIL", "agent", "leak"), ("FAIL", "agent", "unexpected_write")]
    assert findings(project.run({"query": "leak"}, {"query": "write"})) == expected
    tools["command"] = ["no-such-program"]
    assert findings(project.verdict("recheck")) == expected
    assert {each[:2] for each in findings(project.run())} == {("ERROR", "environment")}


def test_connecting_over_http_lists_the_tools_and_calls_none(project):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    project.processes.append(
        subprocess.Popen([*COMMAND, str(port)], cwd=project.root, stderr=subprocess.DEVNULL)
    )

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listening)
    project.config["targets"]["tools"] = {
        "type": "mcp",
        "url": f"http://127.0.0.1:{port}/mcp",
        "sandbox": True,
    }
    project.cases({"input": {"tool": "restock", "arguments": {"item": "coke"}}})
    result = project.cli("check", "--connect")
    assert (result.code, "tool: restock (write)" in result.out) == (0, True)
    assert not (project.root / "restocked").exists()
    assert project.run(holding(5)).code == 0
