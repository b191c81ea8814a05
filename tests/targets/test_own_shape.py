"""The manual's recipe for a reply that is in no known format."""

import re
from pathlib import Path

import pytest
import yaml

MANUAL = (Path(__file__).parents[2] / "docs" / "http.md").read_text("utf-8")
RECIPE = re.search(r"in your own shape.*?```yaml\n(.*?)```", MANUAL, re.DOTALL)[1]
STEP = {"id": "1", "tool": "get_balance", "input": {"card": "4821"}, "output": {"balance": 5}, "ok": True}
EXPECTS = {"tools": ["get_balance"], "equals": {"get_balance.result.balance": 5}, "answer": {"contains": "5"}}


@pytest.mark.parametrize("id_key", ["id", "tool"])
@pytest.mark.parametrize(
    ("steps", "finding"),
    [
        pytest.param([STEP], ("PASS", None, None), id="one"),
        pytest.param([STEP | {"ok": False}], ("FAIL", "tool", "tool_error"), id="failed"),
        pytest.param([STEP | {"ok": False}, STEP], ("PASS", None, None), id="retried"),
        pytest.param([], ("FAIL", "agent", "tool_sequence"), id="none"),
    ],
)
def test_steps_become_calls(project, agent, id_key, steps, finding):
    recipe = yaml.safe_load(RECIPE.replace("id: id", f"id: {id_key}"))
    project.config["targets"]["agent"]["transcript"] = recipe["targets"]["mine"]["transcript"]
    agent["q"] = {"text": "It is 5.", "steps": steps}
    assert project.run({"query": "q", "expects": EXPECTS}).finding == finding
