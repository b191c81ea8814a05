import sys
from pathlib import Path

import pytest

pytest.importorskip("mcp")

SERVER = Path(__file__).parents[1] / "real" / "mcp_server.py"


def test_the_error_pattern_applies_to_a_direct_call(project):
    command = [sys.executable, str(SERVER)]
    project.config["targets"]["tools"] = {"type": "mcp", "command": command, "tool_error_pattern": "BIN-"}
    result = project.run({"input": {"tool": "stock", "arguments": {"item": "coke"}}})
    assert result.finding == ("FAIL", "tool", "tool_error")
