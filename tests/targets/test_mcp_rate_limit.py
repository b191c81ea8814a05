"""The real MCP SDK, against a stand-in for a server behind a rate limit."""

import pytest

from tests.support.server import Raw

pytest.importorskip("mcp")

TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": name == "stock"}}
    for name in ("stock", "restock")
]
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "stand-in", "version": "1"},
    },
    "tools/list": {"tools": TOOLS},
    "tools/call": {"content": [{"type": "text", "text": "5 tons"}]},
}


@pytest.mark.parametrize(
    ("limited", "tool", "outcome", "sent"),
    [*((method, "stock", "PASS", 2) for method in RESULTS), ("tools/call", "restock", "ERROR", 1)],
)
def test_only_what_reads_is_sent_again(project, server, limited, tool, outcome, sent):
    asked = []

    def respond(request):
        method = request.body["method"]
        asked.append(method)
        if method == limited and asked.count(method) == 1:
            return Raw("slow down", 429)
        if "id" not in request.body:
            return Raw("", 202)
        if method not in RESULTS:
            return {"jsonrpc": "2.0", "id": request.body["id"], "error": {"code": -32601, "message": "no"}}
        return {"jsonrpc": "2.0", "id": request.body["id"], "result": RESULTS[method]}

    server.routes["/mcp"] = respond
    project.config["targets"]["tools"] = {"type": "mcp", "url": f"{server.url}/mcp", "sandbox": True}
    result = project.run({"input": {"tool": tool}})
    assert (result.case["outcome"], asked.count(limited)) == (outcome, sent)
