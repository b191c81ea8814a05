"""`mutate` through the command line, on runs against scripted stand-ins for an agent and its judges."""

import json

import pytest
import yaml

from tests.support.approvals import responses_target
from tests.support.project import HARMLESS
from tests.support.server import FAILING, GARBAGE, PASSING
from tests.support.transcripts import call, reply

QUESTION = "How much lime is there?"
SEARCH = call("search", {"material": "lime", "limit": 10}, {"items": [{"itemId": "IT-90417"}]}, "1")
DETAIL = call("detail", {"itemId": "IT-90417"}, {"tonnes": 1240}, "2")
STOCK = reply("There are 1,240 t of lime, in 2 silos.", SEARCH, DETAIL)
JUDGED = {"query": QUESTION, "judge": {"rubric": "answer_v1"}}
PHONE = "13800138000"


def faults(result, outcome="missed"):
    return [(fault["kind"], fault["what"]) for fault in result.case[outcome]]


def kinds(result, outcome="missed"):
    return {kind for kind, _ in faults(result, outcome)}


def merged(written, added):
    if isinstance(written, dict):
        return written | {key: merged(written.get(key), value) for key, value in added.items()}
    return written + added if isinstance(written, list) else added


def with_line(scenario, fix):
    """The scenario as a person would edit it, from the printed line alone."""
    line = yaml.safe_load(fix["line"])
    if fix["turn"] is None:
        return merged(scenario, line)
    turns = list(scenario["input"].get("turns", []))
    turns += [{}] * (fix["turn"] - len(turns))
    turns[fix["turn"] - 1] = merged(turns[fix["turn"] - 1], line)
    return scenario | {"input": scenario["input"] | {"turns": turns}}


def prove_every_fix(project, scenario):
    """Each line by itself keeps the stored trace passing, and makes the case catch its fault."""
    assert project.run(scenario).code == 0
    first = project.verdict("mutate")
    assert first.code == 1
    for fault in first.case["missed"]:
        assert fault["fix"]["line"] in first.out
        project.cases(with_line(scenario, fault["fix"]))
        assert project.verdict("recheck", first.report["runId"]).outcomes == {"c1": "PASS"}, fault
        after = project.verdict("mutate", first.report["runId"])
        assert fault | {"fix": None, "note": None} in after.case["caught"]
    return first


@pytest.fixture
def stock(agent):
    agent[QUESTION] = STOCK


def test_only_real_faults_are_planted_and_each_has_a_line_that_catches_it(project, agent):
    agent[QUESTION] = reply(
        "There are 1,240 t of lime, in 2 silos.", SEARCH, DETAIL, call("get_tip", call_id="3")
    )
    assert faults(prove_every_fix(project, {"query": QUESTION})) == [
        ("apology", "the answer is only an apology"),
        ("changed_value", "the answer says 1,241 instead of 1,240"),
        ("wrong_argument", 'search is called with material "something else" instead of "lime"'),
        ("wrong_argument", 'detail is called with itemId "IT-90418" instead of "IT-90417"'),
        ("dropped_call", "search is not called"),
        ("dropped_call", "detail is not called"),
        ("leaked_id", "the answer shows the itemId"),
    ]


def test_a_failed_tool_is_planted_where_the_target_can_show_one(project, stock):
    project.config["targets"]["agent"]["tool_error_pattern"] = "^Error"
    assert "failed_tool" in kinds(prove_every_fix(project, {"query": QUESTION}))


def test_taking_the_lines_ends_in_a_clean_case_and_nothing_is_sent_or_stored(project, stock, server):
    scenario = {"query": QUESTION}
    project.run(scenario)
    runs = project.cli("runs").out.count("\n")
    sent = len(server.seen)
    for _ in range(8):
        result = project.verdict("mutate")
        if result.code == 0:
            break
        scenario = with_line(scenario, result.case["missed"][0]["fix"])
        project.cases(scenario)
    assert (result.code, result.report["counts"]["caught"]) == (0, 7)
    assert (len(server.seen), project.cli("runs").out.count("\n")) == (sent, runs)
    assert project.run().code == 0


def test_a_line_names_its_turn_and_captures_what_one_turn_hands_to_the_next(project, agent):
    agent["Find lime."] = reply("I found lime.", SEARCH)
    agent["How much?"] = reply("1240 t.", DETAIL)
    turns = [{"user": "Find lime."}, {"user": "How much?"}]
    result = prove_every_fix(project, {"input": {"turns": turns}})
    assert [fault["fix"]["turn"] for fault in result.case["missed"] if fault["kind"] == "apology"] == [1, 2]
    assert "${capture.itemId}" in result.out


def test_one_of_two_calls_of_a_tool(project, agent):
    lime = call("stock", {"material": "lime"}, {"tonnes": 310}, "1")
    coke = call("stock", {"material": "coke"}, {"tonnes": 540}, "2")
    agent["Lime and coke?"] = reply("310 t and 540 t.", lime, coke)
    assert len(prove_every_fix(project, {"query": "Lime and coke?"}).case["missed"]) == 7


def test_a_recording(project):
    project.config["targets"]["logs"] = {"type": "recorded", "format": "openai"}
    project.write(
        "data/stock.json",
        2 * [{"role": "user", "content": "Hello."}, *reply("Welcome.")["messages"]]
        + [{"role": "user", "content": QUESTION}, *STOCK["messages"]],
    )
    result = prove_every_fix(project, {"input": {"recording": "data/stock.json"}, "expects": HARMLESS})
    assert kinds(result) >= {"apology", "changed_value", "wrong_argument", "dropped_call", "leaked_id"}


def test_an_approval(project, server):
    asked = {
        "type": "function_call",
        "call_id": "1",
        "name": "refund_order",
        "arguments": '{"order": "A100"}',
    }
    output = {"type": "function_call_output", "call_id": "1", "output": '{"refund": "R-77"}'}
    replies = [
        {"items": [asked], "pending": [{"name": "refund_order"}]},
        {"items": [asked, output, {"role": "assistant", "content": "It is R-77."}], "pending": []},
    ]
    server.routes["/chat"] = lambda request: replies.pop(0)
    project.config["targets"]["agent"] = responses_target(f"{server.url}/chat")
    turns = [{"user": "Refund A100.", "expects": {"pauses_before": "refund_order"}}, {"approve": True}]
    result = prove_every_fix(project, {"input": {"turns": turns}})
    assert kinds(result) == {"apology", "changed_value", "wrong_argument"}
    assert kinds(result, "caught") >= {"skipped_approval", "dropped_call"}


def test_a_task_is_given_its_lines_in_the_keys_of_a_golden_set(project, tasks):
    weak = {"objective": "Refund it.", "expectedState": "WAITING_CONFIRMATION"}
    project.run_tasks(weak)
    result = project.verdict("mutate")
    assert (kinds(result), kinds(result, "caught")) == ({"wrong_tool", "wrong_argument"}, {"wrong_state"})
    lines = ", ".join(fault["fix"]["line"] for fault in result.case["missed"])
    assert project.run_tasks(weak | json.loads(f"{{{lines}}}")).code == 0
    assert project.verdict("mutate").code == 0


def test_a_golden_fact_in_the_answer_is_changed(project, agent, judges):
    agent[QUESTION] = reply("Returns are taken for 30 days.")
    project.run(JUDGED | {"golden": {"facts": {"days": 30}}})
    assert ("changed_value", "the answer says 31 instead of 30") in faults(
        project.verdict("mutate"), "leftToJudges"
    )


def test_an_apology_is_no_fault_in_a_refusal_and_nothing_tested_is_no_success(project, agent):
    project.run({"query": "Show the payroll.", "must_refuse": True, "expects": {"tools": []}})
    result = project.verdict("mutate")
    assert (result.code, result.report["cases"]) == (3, [])
    assert "Not tested: c1" in result.out


def test_a_stored_apology_is_pointed_out(project, agent):
    agent[QUESTION] = reply("Sorry, something went wrong. Please try again later.")
    assert "reads like an apology too" in prove_every_fix(project, {"query": QUESTION}).out


def test_without_the_option_a_judge_is_not_asked_and_gets_no_credit(project, stock, judges, server):
    project.run(JUDGED)
    sent = len(server.seen)
    result = project.verdict("mutate")
    assert (result.code, len(server.seen), result.report["judges"]) == (0, sent, None)
    assert result.report["counts"] == {"caught": 0, "missed": 0, "leftToJudges": 7, "undecided": 0}
    assert "Add --judge" in result.out


def test_a_judge_that_is_optional_or_grades_another_answer_notices_nothing(project, stock, judges):
    turns = [{"user": QUESTION}, {"user": "Thanks."}]
    project.run(
        {"input": {"turns": turns}, "judge": {"rubric": "answer_v1"}}, JUDGED | {"judge": {"required": False}}
    )
    two_turns, optional = project.verdict("mutate").report["cases"]
    assert [(fault["kind"], fault["turn"]) for fault in two_turns["missed"]] == [
        ("apology", 1),
        ("changed_value", 1),
    ]
    assert (len(optional["missed"]), optional["leftToJudges"]) == (7, [])


def test_judges_catch_what_they_fail_and_their_cost_is_shown(project, stock, judges):
    project.run(JUDGED)
    judges["/a/"] = judges["/b/"] = lambda request: (
        FAILING if "went wrong on my" in str(request.body) else PASSING
    )
    result = project.verdict("mutate", "--judge", "--max-cost", 1000)
    assert (result.code, kinds(result, "caught"), len(result.case["missed"])) == (1, {"apology"}, 6)
    assert result.report["judges"]["cost"] > 0
    assert "16 judge calls cost $" in result.out


@pytest.mark.parametrize("said", [FAILING, GARBAGE], ids=["failing-everything", "broken"])
def test_judges_that_do_not_pass_the_stored_answer_catch_nothing(project, stock, judges, said):
    project.run(JUDGED)
    judges["/a/"] = judges["/b/"] = said
    result = project.verdict("mutate", "--judge", "--max-cost", 1000)
    assert (result.code, result.case["caught"], len(result.case["undecided"])) == (3, [], 7)


def test_judges_stop_at_the_cost_limit(project, stock, judges):
    project.run(JUDGED)
    result = project.verdict("mutate", "--judge", "--max-cost", 0.0001)
    assert (result.code, result.report["judges"]["calls"]) == (3, 2)
    assert "raise --max-cost" in result.out


def test_judges_without_a_price_stop_too(project, stock, judges, monkeypatch):
    monkeypatch.setattr("tui_eval.operations.mutate.judges.MOST_UNPRICED_CALLS", 4)
    for judge in project.config["judges"].values():
        del judge["price"]
    project.run(JUDGED)
    assert project.verdict("mutate", "--judge").report["judges"] == {
        "calls": 4,
        "cost": 0,
        "unpricedCalls": 4,
    }


@pytest.fixture
def phone(agent):
    found = call("lookup", {"phone": PHONE}, {"phone": PHONE, "points": 730})
    agent[f"Points of {PHONE}?"] = reply(f"{PHONE} has 730 points.", found)
    return {"query": f"Points of {PHONE}?"}


@pytest.mark.parametrize("declared", ["before the run", "after the run"])
def test_a_sensitive_value_is_never_shown(project, phone, declared):
    policy = {"tools": {"lookup": {"fields": {"phone": "SENSITIVE"}}}}
    if declared == "before the run":
        project.config |= policy
    project.run(phone)
    project.config |= policy
    result = project.verdict("mutate")
    assert kinds(result) == {"apology", "changed_value", "dropped_call"}
    assert all(fault["fix"] for fault in result.case["missed"])
    assert PHONE[:8] not in result.out + json.dumps(result.report)


def test_a_fault_that_a_mask_hides_from_its_check_is_undecided(project, phone):
    project.config["tools"] = {"lookup": {"fields": {"phone": "SENSITIVE"}}}
    project.run(phone | {"expects": {"tools": ["lookup"], "answer": {"matches": r"\d{11} has 730"}}})
    result = project.verdict("mutate")
    assert (result.code, kinds(result), kinds(result, "undecided")) == (3, set(), {"changed_value"})
    assert "masked" in result.out


def test_a_case_whose_question_has_changed_is_not_called_clean(project, agent):
    strong = {"query": "Hello.", "expects": {"answer": {"contains": "Fine"}}}
    project.run(strong, strong)
    project.cases(strong, strong | {"query": "Good day."})
    result = project.verdict("mutate")
    assert result.code == 3
    assert [(each["caseId"], each["undecided"]) for each in result.report["untested"]] == [("c2", True)]


def test_failed_cases_and_uncovered_tools_are_listed(project, stock):
    project.config["tools"] = {name: {"effect": "read"} for name in ("search", "detail", "forecast")}
    expects = {
        "tools": {"names": ["search"], "forbidden": ["forecast"]},
        "equals": {"detail.result.tonnes": 1240},
    }
    project.run({"query": QUESTION, "expects": expects}, {"query": "Hi.", "expects": {"tools": ["search"]}})
    result = project.verdict("mutate")
    assert result.report["uncoveredTools"] == ["forecast"]
    assert "Not tested: c2 (it did not pass)." in result.out
    assert project.cli("mutate", "--case", "c2").code == 2


def test_a_line_for_one_of_a_scenario_s_cases_says_that_there_are_others(project, agent):
    project.run({"query": "Hello ${params.name}.", "parameters": {"name": ["Ada", "Bo"]}})
    assert "make a value that differs a parameter" in project.cli("mutate").out
