import sys
import threading
from pathlib import Path

import pytest

from tests.support.server import Raw
from tests.targets.test_mcp_rate_limit import RESULTS

pytest.importorskip("mcp")

SERVER = Path(__file__).parents[1] / "real" / "mcp_server.py"


def test_the_error_pattern_applies_to_a_direct_call(project):
    command = [sys.executable, str(SERVER)]
    project.config["targets"]["tools"] = {"type": "mcp", "command": command, "tool_error_pattern": "BIN-"}
    result = project.run({"input": {"tool": "stock", "arguments": {"item": "coke"}}})
    assert result.finding == ("FAIL", "tool", "tool_error")


@pytest.mark.parametrize(("status", "outcome"), [(200, "FAIL"), (500, "ERROR")])
def test_one_call_s_error_leaves_the_others_alone(project, server, status, outcome):
    """The server is a stand-in. It answers the slow call only once a case after the broken one has begun."""
    slow_began = threading.Event()
    later_began = threading.Event()

    def respond(request):
        if "id" not in request.body:
            return Raw("", 202)
        method = request.body["method"]
        envelope = {"jsonrpc": "2.0", "id": request.body["id"]}
        if method not in RESULTS:
            return envelope | {"error": {"code": -32601, "message": "no"}}
        match request.body.get("params", {}).get("arguments"):
            case {"item": "broken"}:
                slow_began.wait(10)
                return Raw(envelope | {"error": {"code": -32603, "message": "the query failed"}}, status)
            case {"item": "slow"}:
                slow_began.set()
                later_began.wait(10)
            case {"item": "later"}:
                later_began.set()
        return envelope | {"result": RESULTS[method]}

    server.routes["/mcp"] = respond
    project.config["concurrency"] = 2
    project.config["targets"]["tools"] = {"type": "mcp", "url": f"{server.url}/mcp"}
    items = ("broken", "slow", "later")
    result = project.run(*({"input": {"tool": "stock", "arguments": {"item": item}}} for item in items))
    assert result.outcomes == {"c1": outcome, "c2": "PASS", "c3": "PASS"}
