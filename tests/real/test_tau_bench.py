"""Real runs from Sierra's tau-bench (MIT), against the reward that its harness gave them."""

import json

from tests.support.public_data import public_file

AIRLINE_WRITES = [
    *("book_reservation", "cancel_reservation", "send_certificate"),
    *("update_reservation_flights", "update_reservation_baggages", "update_reservation_passengers"),
]
RETAIL_WRITES = [
    *("cancel_pending_order", "exchange_delivered_order_items", "return_delivered_order_items"),
    *("modify_pending_order_address", "modify_pending_order_items", "modify_pending_order_payment"),
    "modify_user_address",
]


def expected_value(value):
    """Lists of ids are sets. An object may have more keys than the tool reads."""
    if isinstance(value, dict):
        return {"$has": value}
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return {"$unordered": value}
    if isinstance(value, list):
        return [expected_value(item) for item in value]
    return value


def expected_call(action):
    arguments = {key: expected_value(value) for key, value in action["kwargs"].items()}
    return {"name": action["name"], "arguments": arguments}


def expectations(task, writes):
    """The reference's writes and no others, in any order, and each text that the task requires."""
    calls = [expected_call(action) for action in task["actions"] if action["name"] in writes]
    tools = {"only": writes, "ignore_failed": True}
    tools |= {"calls": calls, "max": len(calls)} if calls else {"mode": "none"}
    if task["outputs"]:
        return {"tools": tools, "answer": {"mentions": task["outputs"]}}
    return {"tools": tools}


def measure(project, name, writes):
    """Returns the report's cases, and those that disagree with the reward."""
    runs = json.loads(public_file(name).read_bytes())
    target = {"type": "recorded", "format": "openai", "tool_error_pattern": "^Error"}
    project.config["targets"]["saved"] = target
    scenarios = []
    for number, run in enumerate(runs):
        project.write(f"runs/{number}.json", run["traj"])
        expects = expectations(run["info"]["task"], writes)
        scenarios.append({"input": {"recording": f"runs/{number}.json"}, "expects": expects})
    cases = project.run(*scenarios).report["cases"]
    rewarded = ["PASS" if run["reward"] == 1 else "FAIL" for run in runs]
    differing = [case for case, outcome in zip(cases, rewarded, strict=True) if case["outcome"] != outcome]
    print(f"agreed on {len(cases) - len(differing)} of {len(cases)}")
    for case in differing:
        print(case["caseId"], case["outcome"], case["reason"])
    return cases, differing


def test_retail_agrees_with_the_published_reward_and_blames_no_tool(project):
    cases, differing = measure(project, "tau-bench-retail/runs.sample.json", RETAIL_WRITES)

    assert len(differing) <= 0.05 * len(cases)
    assert "PASS" not in [case["outcome"] for case in differing]
    assert {case["blame"] for case in cases} == {None, "agent"}
    assert all(case["firstWrongStep"] for case in cases if case["outcome"] == "FAIL")


def test_airline_agrees_with_the_published_reward_and_blames_no_tool(project):
    cases, differing = measure(project, "tau-bench-airline/gpt-4o-airline.sample.json", AIRLINE_WRITES)

    calls = [call for case in cases for call in case["trace"]["toolExecutions"]]
    assert (len(calls), {call["status"] for call in calls}) == (250, {"success", "error"})
    assert len(differing) <= 2
    assert {case["blame"] for case in cases} == {None, "agent"}
