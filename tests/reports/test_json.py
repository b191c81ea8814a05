import json
from importlib.resources import files

import jsonschema

from tests.support.gateway import said, used


def test_the_report_fits_the_shipped_schema(project, gateway, judges):
    shipped = json.loads(files("tui_eval.schemas").joinpath("report.json").read_bytes())
    gateway.script["q"] = [*used("search", {"a": 1}, {"n": 5}), said("5 \ud83d \x1b[2J", model="m-1")]
    result = project.run(
        {"query": "q", "golden": {"facts": {"n": 5}}, "judge": {}},
        {"query": "q", "expects": {"tools": ["x"]}},
    )
    jsonschema.validate(result.report, shipped)
    case = result.report["cases"][0]
    assert result.report["counts"] == {"PASS": 1, "FAIL": 1, "WARN": 0, "ERROR": 0, "JUDGE_ERROR": 0}
    assert case["trace"]["toolExecutions"] == [
        {
            "callId": "call-search",
            "name": "search",
            "arguments": {"a": 1},
            "result": {"n": 5},
            "status": "success",
        }
    ]
    assert case["trace"]["answerText"] == "5 \ufffd \x1b[2J"
    assert (case["versions"]["agentModel"], case["versions"]["agentCommit"]) == ("m-1", None)
    assert result.report == project.report().report
