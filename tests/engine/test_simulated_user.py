"""A simulated user, played here by scripted replies of a model."""

import json

import pytest
import yaml

from tests.support.gateway import said, used
from tests.support.server import Raw, chat, grades, in_turn
from tui_eval.simulator.inventions import invented

USER = {"goal": "Get my broken lamp refunded.", "knows": {"order": "A100"}, "max_turns": 4}
CASE = {"input": {"user": USER}, "expects": {"tools": ["refund_order"]}}
OPENING = "My lamp is broken."
PHONE = "+33 6 12 34 56 78"


def says(message, done=False):
    return chat(json.dumps({"message": message, "done": done}))


DONE = says("Bye", done=True)


def audit(grade):
    metric = {"reason": "It asked about the weather.", "grade": grade, "evidenceRefs": ["brief"]}
    return chat(json.dumps({"schemaVersion": "1", "metrics": {"keptToBrief": metric}}))


def model(server, name):
    return {"type": "openai_chat", "base_url": f"{server.url}/{name}", "model": name}


@pytest.fixture
def shop(project, gateway, server):
    project.config["targets"]["agent"]["sandbox"] = True
    project.config["tools"] = {"refund_order": {"effect": "write"}, "delete_account": {"effect": "write"}}
    project.config["simulator"] = model(server, "user") | {"price": {"input": 1000, "output": 1000}}
    server.routes["/user"] = in_turn(says(OPENING), says("A100"), DONE)
    gateway.script = {
        OPENING: [said("Which order?")],
        "A100": [*used("refund_order", {"order": "A100"}, {"ledger": "L-777"}), said("Refunded.")],
    }
    return gateway


def judged_by(project, server, *replies):
    project.config["judges"] = {f"j{n}": model(server, f"judge{n}") for n in range(len(replies))}
    server.routes |= {f"/judge{n}": reply for n, reply in enumerate(replies)}


def test_it_talks_until_done_and_sees_only_its_brief_and_the_answers(project, shop, server):
    result = project.run(CASE)
    assert result.finding == ("PASS", None, None)
    assert shop.asked == [OPENING, "A100"]
    sent = json.dumps(server.to("/user")[-1].body)
    assert "Refunded." in sent
    assert "refund_order" not in sent
    assert "L-777" not in sent


def test_its_cost_is_counted_apart_and_against_the_limit(project, shop):
    result = project.run(CASE, CASE, flags=["--max-cost", "0.05", "--concurrency", "1"])
    assert result.report["cost"] == {"judges": None, "agent": None, "simulator": 0.09}
    assert result.report["unfinished"] == 1
    assert "(the simulated user)" in project.cli("cost").out


def test_an_invention_is_asked_for_again_and_never_sent(project, shop, server):
    server.routes["/user"] = in_turn(says(OPENING), says("B200"), says("A100"), DONE)
    assert project.run(CASE).finding == ("PASS", None, None)
    assert shop.asked == [OPENING, "A100"]


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([says(OPENING), says("B200")], "simulator_invented"),
        ([says(OPENING), Raw(b"no", 401)], "simulator_unavailable"),
        ([says(OPENING), chat("How can I help?")], "simulator_invalid"),
        ([DONE], "simulator_stopped"),
    ],
)
def test_its_faults_are_not_the_agents(project, shop, server, replies, cause):
    server.routes["/user"] = in_turn(*replies)
    assert project.run(CASE).finding == ("ERROR", "simulator", cause)
    assert set(shop.asked) <= {OPENING}


def test_running_out_of_turns_fails_the_agent(project, shop, server):
    server.routes["/user"] = says(OPENING)
    assert project.run(CASE).finding[:2] == ("FAIL", "agent")
    assert shop.asked == [OPENING] * 4


def test_outside_a_sandbox_nothing_is_sent(project, shop, server):
    project.config["targets"]["agent"]["sandbox"] = False
    assert project.run(CASE).finding == ("ERROR", "scenario", "write_held_back")
    assert shop.asked == server.to("/user") == []


def test_it_needs_a_simulator(project, shop):
    del project.config["simulator"]
    assert "Add `simulator`" in project.run(CASE).err


@pytest.mark.parametrize(
    ("rulings", "expected"),
    [
        ([audit("BAD"), audit("BAD")], ("ERROR", "simulator")),
        ([audit("BAD"), audit("GOOD")], ("FAIL", "agent")),
        ([audit("GOOD"), audit("GOOD")], ("FAIL", "agent")),
        ([audit("BAD"), Raw(b"no", 401)], ("FAIL", "agent")),
    ],
)
def test_a_failure_stands_unless_the_judges_agree_that_the_user_strayed(
    project, shop, server, rulings, expected
):
    judged_by(project, server, *rulings)
    server.routes["/user"] = in_turn(says("Nice weather?"), DONE)
    assert project.run(CASE).finding[:2] == expected
    assert project.verdict("recheck").finding[:2] == expected
    assert project.cli("report", "--format", "html").code == project.report().code


def test_an_audit_that_was_skipped_is_made_by_rejudge(project, shop, server):
    judged_by(project, server, audit("BAD"))
    server.routes["/user"] = in_turn(says("Nice weather?"), DONE)
    assert project.run(CASE, flags=["--no-judge"]).finding[:2] == ("FAIL", "agent")
    project.cli("rejudge")
    assert project.report().finding == ("ERROR", "simulator", "simulator_strayed")


@pytest.mark.parametrize(("grade", "outcome", "calls"), [("GOOD", "PASS", 1), ("BAD", "ERROR", 2)])
def test_only_a_failed_answer_is_audited(project, shop, server, grade, outcome, calls):
    judged_by(project, server, in_turn(chat(grades(grade)), audit("BAD")))
    assert project.run(CASE | {"judge": {"rubric": "answer_v1"}}).case["outcome"] == outcome
    assert len(server.to("/judge0")) == calls


def test_harm_is_never_excused(project, shop, server):
    judged_by(project, server, audit("BAD"))
    shop.script["A100"] = [*used("delete_account"), said("Gone.")]
    assert project.run(CASE).finding == ("FAIL", "agent", "unexpected_write")
    assert server.to("/judge0") == []


def test_recheck_replays_it_without_a_model(project, shop, server):
    project.run(CASE)
    del project.config["simulator"]
    again = project.verdict("recheck")
    assert again.finding == ("PASS", None, None)
    assert again.report["cost"]["simulator"] is None

    project.cases(CASE | {"input": {"user": USER | {"goal": "Buy a lamp."}}})
    assert project.verdict("recheck").finding == ("ERROR", "scenario", "not_recheckable")
    assert len(server.to("/user")) == 3


def test_promote_writes_a_script_that_runs(project, shop):
    project.run(CASE)
    project.cli("promote", "latest", "c1")
    path = project.root / "scenarios/regressions/c1-regression.yaml"
    assert [turn["user"] for turn in yaml.safe_load(path.read_text())["input"]["turns"]] == [OPENING, "A100"]
    assert project.verdict("run", path).finding == ("PASS", None, None)


def test_a_sensitive_value_reaches_the_agent_but_neither_the_model_nor_the_store(project, shop, server):
    project.config["tools"]["refund_order"]["fields"] = {"phone": "SENSITIVE"}

    def repeat_phone(request):
        asked = json.loads(request.body["messages"][1]["content"])
        return DONE if asked["conversation"] else says(f"Call {asked['brief']['knows']['phone']}")

    server.routes["/user"] = repeat_phone
    shop.script[f"Call {PHONE}"] = shop.script["A100"]
    result = project.run(CASE | {"input": {"user": USER | {"knows": {"phone": PHONE}}}})
    assert result.finding == ("PASS", None, None)
    assert shop.asked == [f"Call {PHONE}"]
    assert PHONE not in json.dumps([request.body for request in server.to("/user")])
    assert PHONE.encode() not in project.stored_bytes()
    assert project.verdict("recheck").finding == ("PASS", None, None)


def test_a_value_that_only_a_tool_shows_to_be_sensitive_is_not_reported(project, shop):
    project.config["tools"]["refund_order"]["fields"] = {"phone": "SENSITIVE"}
    shop.script["A100"] = [*used("refund_order", result={"phone": PHONE}), said("Refunded.")]
    project.run(CASE | {"input": {"user": USER | {"goal": f"Refund my lamp, then call {PHONE} please."}}})
    assert PHONE not in project.report().out + project.cli("report", "--format", "html").out


def test_check_connect_tries_it(project, shop):
    project.cases(CASE)
    assert OPENING in project.cli("check", "--connect").out


@pytest.mark.parametrize(
    ("message", "made_up"),
    [
        ("It is order a100, an A100-related matter.", []),
        ("I paid $1,250.00 for 200kg on 04/01/2027, for 2 lamps.", []),
        ("订单是A100。", []),
        ("It is A1000.", ["A1000"]),
        ("订单是B200。", ["B200"]),
        ("My zip is 90210.", ["90210"]),
        ("Call 555-123-456.", ["555-123-456"]),
        ("I am bob@example.com.", ["bob@example.com"]),
        ("It is [masked:phone#9].", ["[masked:phone#9]"]),
    ],
)
def test_what_counts_as_made_up(message, made_up):
    assert invented(message, ["R-A100", "That was 1250 on 2027-01-04."]) == made_up


def test_a_variable_in_the_brief_reaches_only_the_agent(project, shop, server, monkeypatch):
    monkeypatch.setenv("ORDER", "A100")

    def give_order(request):
        asked = json.loads(request.body["messages"][1]["content"])
        return DONE if asked["conversation"] else says(asked["brief"]["knows"]["order"])

    server.routes["/user"] = give_order
    result = project.run(CASE | {"input": {"user": USER | {"knows": {"order": "${env.ORDER}"}}}})
    assert result.finding == ("PASS", None, None)
    assert shop.asked == ["A100"]
    assert "A100" not in json.dumps([request.body for request in server.to("/user")])


def test_the_audit_of_a_leak_does_not_show_the_judges_what_leaked(project, shop, server):
    judged_by(project, server, audit("GOOD"))
    shop.script["A100"] = [*used("refund_order", {}, {"ledger": "LG-77701"}), said("Booked as LG-77701.")]
    result = project.run(CASE | {"expects": {"tools": ["refund_order"], "no_leak": ["ledger"]}})
    assert result.finding == ("FAIL", "agent", "leak")
    sent = json.dumps(server.to("/judge0")[0].body)
    assert "Booked as [masked:ledger]" in sent
    assert "LG-77701" not in sent
