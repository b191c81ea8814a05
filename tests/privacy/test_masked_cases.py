"""Rechecking, promoting and reviewing a case whose values are masked. The agent is a stand-in."""

import random
import re

import pytest
import yaml

from tests.support.transcripts import call, reply

PHONE = "13800138000"
FIELDS = {"phone": "SENSITIVE", "driver": "SENSITIVE", "cod": "SENSITIVE", "owner": "INTERNAL"}
SHIPMENT = {"phone": PHONE, "driver": "王建国", "cod": 4321.75}
OWN_CHECKS = """
    from tui_eval import check
    from masked_case_limits import LEAST

    @check
    def positive(trace):
        return float(trace.tool_executions[0].result["cod"]) > LEAST
"""
VALUES = {
    "phone": [PHONE, int(PHONE), f"{PHONE}，13900139111", "112", "ann@example.com", None],
    "driver": ["王建国", "Bo", "Ann Smith", {"name": "Ann Smith"}],
    "cod": [4321.75, "0.00", "5.00", 9500],
    "fee": [0, 5, 4321.75, 8],
    "owner": ["Bo", "Ann Smith", "jsmith77"],
    "tenantId": ["1001", "1001", "1001", "1001", "2002"],
}
ANSWERS = [
    *(
        "It has left.",
        "Ring 138-0013-8000.",
        "请拨打13900139111",
        "Write to ann@example.com",
        "Ask Ann Smith",
    ),
    *("Driver: Wang Jianguo", "Driver: Bo", "Driver: cannot be provided", "Owner: Bo", "Owner: Ann Smith"),
    *("Phone: 112", "Phone: 138****8000", "Phone: ask the desk", "phone：幺三八零零", f"Phone: +86 {PHONE}"),
    *("运费0.00元", "The fee is 5.", "The fee is 5.00.", "Pay 4,321.75", "cod: five hundred", "0 delays"),
]
EXPECTS = [
    {"tools": ["get"]},
    {"equals": {"get.result.cod": {"$between": [1, 9000]}}},
    {"equals": {"get.result.phone": {"$matches": "^1[0-9]{10}$"}}},
    {"equals": {"get.result.phone": {"$not": {"$matches": r"^\d+$"}}}},
    {"schemas": {"get.result.cod": {"type": "number"}}},
    {"answer": {"omits": "8000"}},
    {"checks": ["positive"]},
    {"arguments": {"phone": {"$matches": "^1[0-9]{10}$"}}},
]


@pytest.fixture(autouse=True)
def shipments(project, agent):
    project.config["leakage_policies"] = {"public": {"fields": dict(FIELDS)}}
    project.write("golden/own.py", OWN_CHECKS)
    project.write("golden/masked_case_limits.py", "LEAST = 0\n")
    agent["q"] = reply("It has left.", call("get", result=SHIPMENT))


@pytest.mark.parametrize("seed", range(3))
def test_an_unedited_recheck_ends_as_the_run_did(project, agent, seed):
    chance = random.Random(seed)
    project.config["targets"]["agent"]["tenant"] = "1001"
    fields = project.config["leakage_policies"]["public"]["fields"]
    if seed == 0:
        fields["tenantId"] = "SENSITIVE"
    cases = []
    for number in range(120):
        result = {field: chance.choice(values) for field, values in VALUES.items()}
        query = f"q{number}" + chance.choice(["", "", f" for {PHONE}"])
        agent[query] = reply(chance.choice(ANSWERS), call("get", {"phone": result["phone"]}, result))
        cases.append({"query": query, "expects": chance.choice(EXPECTS)})
    first = project.run(*cases)
    assert set(first.outcomes.values()) == {"PASS", "FAIL"}
    again = project.verdict("recheck")
    for before, case in zip(first.report["cases"], again.report["cases"], strict=True):
        # The caller's own tenant cannot be told from another by its mask.
        undecided = "tenantId" in fields and case["reason"].startswith("identity.tools needs")
        assert case["outcome"] == before["outcome"] or undecided, (before["reason"], case["reason"])
    assert exposures(again) == exposures(first) or "tenantId" in fields


def exposures(result):
    return re.search(r"\d+ cases with a crossed tenant or a SENSITIVE leak", result.out)[0]


def test_a_crossed_tenant_stands_though_it_is_masked(project, agent):
    project.config["targets"]["agent"]["tenant"] = "1001"
    project.config["leakage_policies"]["public"]["fields"]["tenantId"] = "SENSITIVE"
    agent["q"] = reply("It has left.", call("get", result="tenantId: 2002"))
    first = project.run({"query": "q"}).finding
    assert (first[2], project.verdict("recheck").finding) == ("tenant_mismatch", first)


def test_a_leaked_label_stands_until_its_field_is_public(project, agent):
    agent["q"] = reply("Driver: Wang Jianguo", call("get", result=SHIPMENT))
    assert (project.run({"query": "q"}).code, project.verdict("recheck").code) == (1, 1)
    del project.config["leakage_policies"]["public"]["fields"]["driver"]
    assert project.verdict("recheck").code == 0


@pytest.mark.parametrize("file", ["golden/own.py", "golden/masked_case_limits.py"])
def test_an_own_check_stands_until_its_python_is_edited(project, file):
    project.run({"query": "q", "expects": {"checks": ["positive"]}})
    assert project.verdict("recheck").code == 0
    project.write(file, (project.root / file).read_text() + "LEAST = 5000\n")
    again = project.verdict("recheck")
    assert again.finding == ("ERROR", "scenario", "not_recheckable")
    assert "its Python has changed" in again.out


@pytest.mark.parametrize(
    "matcher", [{"$approx": 4321.75, "within": 0.01}, {"$between": [4321.75, 4321.75]}, {"$matches": "^4321"}]
)
def test_a_matcher_that_gives_the_value_is_masked_and_says_so(project, agent, matcher):
    agent["q"] = reply(
        "It has left.", call("get", result={"cod": "4321.75" if "$matches" in matcher else 4321.75})
    )
    assert project.run({"query": "q", "expects": {"equals": {"get.result.cod": matcher}}}).code == 0
    assert b"4321" not in project.stored_bytes()
    assert "it cannot be told whether that was edited" in project.verdict("recheck").out
    assert "4321" not in str(promoted(project))


def promoted(project):
    assert project.cli("promote", "latest", "c1").code == 0
    (path,) = project.root.glob("scenarios/regressions/*")
    return yaml.safe_load(path.read_text())


def test_promoting_masks_values_and_keeps_what_describes_them(project):
    equals = {
        "get.result.cod": {"$approx": 4321.75, "within": 0.5, "$between": [1, 9000]},
        "get.result.phone": {"$matches": "^1[0-9]{10}$"},
    }
    expects = {"equals": equals, "schemas": {"get.result.cod": {"type": "number"}}}
    golden = {"facts": {"cod": 4321.75}, "compare": {"cod": "get.result.cod"}}
    project.run({"query": "q", "expects": expects, "golden": golden})
    written = promoted(project)
    equals["get.result.cod"]["$approx"] = "[masked:cod#1]"
    assert (written["expects"], written["golden"]["compare"]) == (expects, golden["compare"])
    assert project.run().outcomes == {"c1": "PASS", "c1-regression": "FAIL"}


def test_a_field_that_is_declared_later_leaves_a_scenarios_structure(project):
    policies = project.config.pop("leakage_policies")
    expects = {"equals": {"get.result.phone": {"$matches": "^1[0-9]{10}$"}}}
    project.run({"query": "q", "expects": expects})
    project.config["leakage_policies"] = policies
    assert promoted(project)["expects"] == expects


def test_a_promoted_case_keeps_the_parameters_of_its_target(project, server):
    project.config["targets"]["agent"]["headers"] = {"X-Role": "${params.role}"}
    project.run({"query": "q", "parameters": [{"role": "clerk"}]})
    assert promoted(project)["parameters"] == [{"role": "clerk"}]
    assert project.run().outcomes == {"c1": "PASS", "c1-regression": "PASS"}


def test_a_promoted_file_that_would_not_load_is_not_kept(project):
    project.run({"query": "q", "expects": {"checks": ["positive"]}})
    (project.root / "golden/own.py").unlink()
    result = project.cli("promote", "latest", "c1")
    assert (result.code, "would not load" in result.err, "positive" in result.err) == (2, True, True)
    assert not list(project.root.glob("scenarios/regressions/*"))


@pytest.mark.parametrize(
    ("reason", "hidden"),
    [
        (f"should have called {PHONE}", PHONE),
        ("it knew cod: 4321.75", "4321.75"),
        ("王建国 was off", "王建国"),
    ],
)
def test_a_reviews_reason_is_masked(project, agent, reason, hidden):
    agent["q"] = reply("It has left.", call("get", result=SHIPMENT | {"order": "202601040001"}))
    project.run({"query": "q", "expects": {"equals": {"get.result.driver": "王建国"}}})
    project.cli("review", "latest", "c1", "--verdict", "fail", "--reason", f"{reason}, for 202601040001")
    assert hidden.encode() not in project.stored_bytes()
    assert ", for 202601040001" in project.report().out
