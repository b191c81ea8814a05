"""Which policy applies, and what is masked whichever does."""

import json

import pytest

from tests.support.transcripts import call, reply

PHONE = "13800138000"
PUBLIC = {"fields": {"phone": "SENSITIVE", "cvv": "SENSITIVE", "planId": "INTERNAL"}}
STAFF = {"fields": {"margin": "INTERNAL"}}
LEFT_OUT = "left out"
LOOKUP = {"tools": ["lookup"]}
FINE = {"answer": {"contains": "Fine"}}


def stating(policy):
    return {} if policy == LEFT_OUT else {"leakage_policy": policy}


def sent_to_judges(server):
    return json.dumps([seen.body for seen in server.to("/a/")])


@pytest.fixture
def leaking(project, agent):
    project.config["leakage_policies"] = {"public": PUBLIC}
    agent["q"] = reply(f"Call {PHONE}.", call("lookup", result={"phone": PHONE}))


@pytest.mark.parametrize(
    ("several", "of_target", "of_case", "of_turn", "outcome"),
    [
        (False, LEFT_OUT, LEFT_OUT, LEFT_OUT, "FAIL"),
        (False, None, LEFT_OUT, LEFT_OUT, "PASS"),
        (False, LEFT_OUT, None, LEFT_OUT, "PASS"),
        (False, LEFT_OUT, LEFT_OUT, None, "PASS"),
        (False, "public", None, LEFT_OUT, "PASS"),
        (False, None, "public", LEFT_OUT, "FAIL"),
        (False, LEFT_OUT, None, "public", "FAIL"),
        (True, "public", LEFT_OUT, LEFT_OUT, "FAIL"),
        (True, "public", "staff", LEFT_OUT, "PASS"),
        (True, "public", LEFT_OUT, "staff", "FAIL"),
        (True, None, LEFT_OUT, LEFT_OUT, "PASS"),
        (True, LEFT_OUT, None, LEFT_OUT, "PASS"),
    ],
)
def test_the_policy_that_applies(project, leaking, several, of_target, of_case, of_turn, outcome):
    if several:
        project.config["leakage_policies"]["staff"] = STAFF
    project.config["targets"]["agent"] |= stating(of_target)
    turn = {"user": "q", "expects": stating(of_turn)}
    result = project.run({"input": {"turns": [turn]}, "expects": LOOKUP | stating(of_case)})
    assert result.case["outcome"] == outcome
    assert project.verdict("recheck", "latest").case["outcome"] == outcome
    assert PHONE.encode() not in project.stored_bytes()


def test_with_several_policies_a_case_that_names_none_is_refused(project, server, leaking):
    project.run({"query": "q", "expects": LOOKUP})
    project.config["leakage_policies"]["staff"] = STAFF
    for command in ("check", "run", "recheck"):
        result = project.cli(command)
        assert result.code == 2
        assert "case c1: names no leakage policy, and there are several: public, staff" in result.err
    assert len(server.to("/chat")) == 1


def test_a_policy_on_one_turn_does_not_stand_for_the_others(project, leaking):
    project.config["leakage_policies"]["staff"] = STAFF
    turns = [{"user": "q", "expects": {"leakage_policy": "public"}}, {"user": "q"}]
    assert "names no leakage policy" in project.run({"input": {"turns": turns}, "expects": LOOKUP}).err


def test_opting_out_is_no_check(project, leaking):
    result = project.run({"query": "q", "expects": {"leakage_policy": None}})
    assert (result.code, "checks nothing" in result.err) == (2, True)


def test_what_another_policy_calls_sensitive_is_kept_from_judges(project, server, judges, leaking):
    project.config["leakage_policies"]["staff"] = STAFF
    golden = {"facts": {"cvv": "x9z"}}
    result = project.run({"query": "q", "expects": stating("staff"), "golden": golden, "judge": {}})
    sent = sent_to_judges(server)
    assert result.case["outcome"] == "PASS"
    assert [value for value in (PHONE, "x9z") if value in sent] == []
    # In the answer and in the evidence, so that a judge can see that the one rests on the other.
    assert sent.count("[masked:phone#") == 2


@pytest.mark.parametrize(
    ("of_target", "of_case", "answer", "finding"),
    [
        (LEFT_OUT, LEFT_OUT, "Fine.", ("PASS", None)),
        (LEFT_OUT, LEFT_OUT, "Fine, planId 7.", ("FAIL", "leak")),
        ("public", LEFT_OUT, "Fine.", ("ERROR", "not_observable")),
        (LEFT_OUT, "public", "Fine.", ("ERROR", "not_observable")),
        (LEFT_OUT, "public", "Fine, planId 7.", ("FAIL", "leak")),
        ("public", None, "Fine.", ("PASS", None)),
    ],
)
def test_a_target_that_shows_no_results(project, of_target, of_case, answer, finding):
    project.write("agent.py", f"def answer(message):\n    return {answer!r}\n")
    project.config["targets"]["agent"] = {"type": "python", "function": "agent.py:answer"} | stating(
        of_target
    )
    project.config["leakage_policies"] = {"public": PUBLIC}
    result = project.run({"query": "q", "expects": FINE | stating(of_case)})
    assert result.finding[::2] == finding
    if (of_target, finding[0]) == (LEFT_OUT, "PASS"):
        assert "only names were sought" in json.dumps(result.report)


QUERY = """
    from tui_eval import golden_query

    @golden_query(tenant_free=True)
    def customer(db, number):
        return db.rows("SELECT :number AS number", number=number)[0]
"""


@pytest.mark.parametrize(
    "facts",
    [
        {"facts": {"number": "${env.CUSTOMER}"}},
        {"query_ref": "customer", "params": {"number": "${env.CUSTOMER}"}},
    ],
    ids=["fixture", "query"],
)
def test_a_variable_is_masked_and_is_no_leak(project, server, agent, judges, monkeypatch, facts):
    monkeypatch.setenv("CUSTOMER", PHONE)
    project.write("golden/queries.py", QUERY)
    project.write("facts.db", b"")
    project.config["databases"] = {"main": {"url": "sqlite:///facts.db"}}
    lookup = call("lookup", {"number": PHONE}, {"number": PHONE})
    agent[f"Find {PHONE}"] = reply("Found 138-0013-8000.", lookup)
    expects = LOOKUP | {"arguments": {"number": "${env.CUSTOMER}"}}
    golden = facts | {"compare": {"number": "lookup.result.number"}}
    result = project.run({"query": "Find ${env.CUSTOMER}", "expects": expects, "golden": golden, "judge": {}})
    assert result.case["outcome"] == "PASS"
    assert "Found [masked:env.CUSTOMER]." in sent_to_judges(server)

    assert project.verdict("recheck", "latest").case["outcome"] == "PASS"
    assert len(server.to("/a/")) == 1
    if "query_ref" in facts:
        assert project.run(flags=["--golden-from", "latest"]).case["outcome"] == "PASS"
    assert project.cli("promote", "latest", "c1").code == 0
    promoted = (project.root / "scenarios/regressions/c1-regression.yaml").read_text()
    assert 'user: "Find ${env.CUSTOMER}"' in promoted
    assert PHONE.encode() not in project.stored_bytes() + (sent_to_judges(server) + promoted).encode()
