"""Real GPT-4o runs from Sierra's tau-bench (MIT), against the reward that its harness gave them."""

import json

from tests.support.public_data import public_file

WRITES = [
    *("book_reservation", "cancel_reservation", "send_certificate"),
    *("update_reservation_flights", "update_reservation_baggages", "update_reservation_passengers"),
]


def test_expecting_the_references_writes_agrees_with_the_published_reward(project):
    runs = json.loads(public_file("tau-bench-airline/gpt-4o-airline.sample.json").read_bytes())
    project.config["targets"]["saved"] = {
        "type": "recorded",
        "format": "openai",
        "tool_error_pattern": "^Error",
    }
    scenarios = []
    for number, run in enumerate(runs):
        project.write(f"runs/{number}.json", run["traj"])
        actions = [each for each in run["info"]["task"]["actions"] if each["name"] in WRITES]
        calls = [{"name": each["name"], "arguments": each["kwargs"]} for each in actions]
        tools = {"mode": "exact", "only": WRITES, "ignore_failed": True, "calls": calls}
        scenarios.append({"input": {"recording": f"runs/{number}.json"}, "expects": {"tools": tools}})

    cases = project.run(*scenarios).report["cases"]

    calls = [call for case in cases for call in case["trace"]["toolExecutions"]]
    assert (len(calls), {call["status"] for call in calls}) == (250, {"success", "error"})
    assert {case["outcome"] for case in cases} == {"PASS", "FAIL"}
    agreed = sum(
        (case["outcome"] == "PASS") == (run["reward"] == 1) for case, run in zip(cases, runs, strict=True)
    )
    print(f"agreed on {agreed} of {len(runs)}")
    assert agreed >= 50
