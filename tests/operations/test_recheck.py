import pytest

from tests.support.server import FAILING, PASSING, WEAK, Raw, in_turn
from tests.support.transcripts import call, reply

PHONE = "138-0013-8000"
CANNOT = ("ERROR", "scenario", "not_recheckable")


@pytest.fixture
def recheck(project, server, agent):
    def again(*scenarios):
        if scenarios:
            project.cases(*scenarios)
        asked = len(server.to("/chat"))
        result = project.verdict("recheck")
        assert len(server.to("/chat")) == asked
        return result

    return again


def wanting(text, **more):
    return {"query": "q", "expects": {"answer": {"contains": text}}, **more}


def test_an_edit_shows_its_effect_as_a_new_run(project, recheck, monkeypatch):
    project.config["targets"]["agent"]["headers"] = {"X-Key": "${env.AGENT_KEY}"}
    monkeypatch.setenv("AGENT_KEY", "key-123456")
    first = project.run(wanting("Good")).report
    monkeypatch.delenv("AGENT_KEY")
    result = recheck(wanting("Fine"))
    assert (result.code, result.case["change"], result.report["baseline"]) == (0, "fixed", first["runId"])
    assert project.report(first["runId"]).report["verdict"] == "BLOCK"


def test_judges_are_asked_again_only_where_the_package_or_rubric_changed(project, server, judges, recheck):
    project.run(wanting("Fine", judge={}), wanting("Fine", judge={}))
    stricter = wanting("Fine", judge={}) | {"expects": {"tools": []}}
    result = recheck(stricter, stricter)
    assert (result.code, len(server.to("/a/")), result.report["cost"]["judges"]) == (0, 2, None)
    assert len(result.report["cases"][0]["judges"]) == 2
    recheck(stricter, stricter | {"golden": {"note": "Be polite."}})
    assert len(server.to("/a/")) == 3
    recheck(stricter | {"judge": {"rubric": "erp_answer_v1"}})
    assert len(server.to("/a/")) == 4


def test_rechecking_does_not_turn_a_judged_failure_or_a_flaky_case_green(project, agent, judges, recheck):
    agent["q"] = in_turn(reply("No."), reply("Fine."))
    judges |= {"/a/": FAILING, "/b/": FAILING}
    project.run(wanting("Fine"), {"query": "other", "judge": {}}, flags=["--repeat", 2, "--concurrency", 1])
    judges.clear()
    cases = recheck().report["cases"]
    assert [(case["outcome"], case["flaky"]) for case in cases] == [("FAIL", True), ("FAIL", False)]


@pytest.mark.parametrize(
    ("verdict", "unchanged", "changed"), [("pass", "PASS", "WARN"), ("fail", "FAIL", "FAIL")]
)
def test_a_review_holds_for_what_was_reviewed(project, judges, recheck, verdict, unchanged, changed):
    judges |= {"/a/": WEAK, "/b/": WEAK}
    project.run(wanting("Fine", judge={}))
    project.cli("review", "latest", "c1", "--verdict", verdict, "--reason", "read it")
    assert recheck().case["outcome"] == unchanged
    assert recheck(wanting("Fine", judge={}, golden={"note": "Be brief."})).case["outcome"] == changed


@pytest.mark.parametrize("edited", [{"query": "another"}, {"input": {"turns": ["q", "more"]}}])
def test_what_was_never_asked_is_an_error(project, recheck, edited):
    project.run({"query": "q"})
    assert recheck(edited).finding == CANNOT


def test_an_outage_stays_an_outage(project, agent, recheck):
    agent["q"] = Raw("down", 503)
    first = project.run({"query": "q", "golden": {"facts": {"count": 1}}})
    again = recheck()
    assert (again.finding, again.case["stage"]) == (("ERROR", "environment", "http_error"), "agent_runtime")
    assert again.report["manifest"]["oracle"] == first.report["manifest"]["oracle"]


def test_a_case_without_a_trace_holds_the_recheck(project, recheck):
    project.run({"query": "q"})
    result = recheck({"query": "q"}, {"query": "new"})
    assert (result.out.splitlines()[-1], "no stored trace: 1 case" in result.err) == (
        "HOLD (1 of 2 cases): 1 case with no stored trace to recheck; start a new run",
        True,
    )


@pytest.fixture
def sensitive(project, agent):
    project.config["tools"] = {"lookup": {"fields": {"supplierPhone": "SENSITIVE"}}}
    agent["q"] = reply("Found.", call("lookup", {"supplierPhone": PHONE}))
    agent["leak"] = reply(f"Ring {PHONE}.", call("lookup", result={"supplierPhone": PHONE}))
    agent[f"Who has {PHONE}?"] = reply(f"{PHONE} is Acme's.", call("lookup", {"supplierPhone": PHONE}))


def test_a_check_on_a_masked_value_stands_until_it_is_edited(project, sensitive, recheck, monkeypatch):
    monkeypatch.setenv("PHONE", PHONE)
    case = {"query": "q", "expects": {"arguments": {"supplierPhone": "${env.PHONE}"}}}
    assert project.run(case).code == 0
    assert recheck({"query": "q", "expects": case["expects"] | {"tools": ["lookup"]}}).code == 0
    assert recheck({"query": "q", "expects": {"arguments": {"supplierPhone": "139"}}}).finding == CANNOT


def test_a_leak_is_carried_forward_and_a_mask_is_no_leak(project, sensitive, recheck):
    assert project.run({"query": "leak"}, {"query": f"Who has {PHONE}?"}).outcomes == {
        "c1": "FAIL",
        "c2": "PASS",
    }
    assert recheck().outcomes == {"c1": "FAIL", "c2": "PASS"}
    project.config["tools"] = {}
    assert recheck().outcomes == {"c1": "FAIL", "c2": "PASS"}


def test_a_masked_answer_cannot_be_shown_to_omit_something(project, sensitive, recheck):
    project.run({"query": f"Who has {PHONE}?"})
    assert recheck({"query": f"Who has {PHONE}?", "expects": {"answer": {"omits": "0013"}}}).finding == CANNOT


def test_stored_facts_serve_only_the_same_query(project, agent, recheck):
    source = "from tui_eval import golden_query\n@golden_query(tenant_free=True)\ndef doubled(db, n):\n"
    project.write("golden/q.py", source + "    return db.rows('SELECT :n * 2 AS n', n=n)[0]\n")
    project.write("empty.db", b"")
    project.config["databases"] = {"db": {"url": "sqlite:///empty.db"}}
    agent["q"] = reply("Fine.", call("count", result={"n": 4, "m": 5}))
    golden = {"query_ref": "doubled", "params": {"n": 2}}
    project.run({"query": "q", "golden": golden})
    del project.config["databases"]
    assert recheck({"query": "q", "golden": golden | {"compare": {"n": "count.result.n"}}}).code == 0
    assert recheck({"query": "q", "golden": golden | {"compare": {"n": "count.result.m"}}}).code == 1
    assert recheck({"query": "q", "golden": golden | {"params": {"n": 3}}}).finding == CANNOT


def test_rechecking_twice_keeps_the_baseline_that_shipped(project, agent, recheck):
    project.run(wanting("Fine"), {"query": "other"})
    project.config["gate"] = {"stability": {"P0": {"min_pass_rate": "baseline"}}}
    agent["q"] = reply("No.")
    assert [project.run().code, recheck().code, recheck().code] == [1, 1, 1]


def test_an_edit_that_is_undone_loses_nothing(project, server, judges, recheck):
    judges |= {"/a/": FAILING, "/b/": FAILING}
    judged = {"input": {"turns": ["q", "more"]}, "judge": {}}
    project.run(judged, {"query": "other"})
    judges.clear()
    stops_early = {"input": {"turns": [{"user": "q", "expects": {"tools": ["x"]}}, "more"]}}
    assert recheck(stops_early).finding == ("FAIL", "agent", "tool_sequence")
    result = recheck(judged, {"query": "other"})
    assert (result.outcomes, len(server.to("/a/"))) == ({"c1": "FAIL", "c2": "PASS"}, 1)


@pytest.mark.parametrize("command", ["rejudge", "recheck"])
def test_a_mistyped_model_in_between_does_not_lift_a_failure(project, judges, recheck, command):
    judges |= {"/a/": FAILING, "/b/": FAILING}
    project.run(wanting("Fine", judge={}))
    judges |= {"/a/": Raw("no such model", 404), "/b/": PASSING}
    project.config["judges"]["a"]["model"] = "typo"
    project.verdict(command)
    judges["/a/"], project.config["judges"]["a"]["model"] = PASSING, "model-a"
    assert recheck().case["outcome"] == "FAIL"


def test_a_review_of_a_recheck_carries_over(project, judges, recheck):
    project.run(wanting("Fine", judge={}))
    recheck()
    project.cli("review", "latest", "c1", "--verdict", "fail", "--reason", "read it")
    assert recheck().case["outcome"] == "FAIL"


def test_a_mask_does_not_fit_a_schema_in_place_of_its_value(project, agent, sensitive, recheck):
    def typed(field, kind):
        return {
            "query": "q",
            "expects": {"schemas": {"lookup.arguments": {"properties": {field: {"type": kind}}}}},
        }

    agent["q"] = reply("Found.", call("lookup", {"supplierPhone": 13800138000, "count": 1}))
    assert (project.run(typed("supplierPhone", "string")).code, recheck().code) == (1, 1)
    project.run({"query": "q"})
    assert recheck(typed("supplierPhone", "string")).finding == CANNOT
    assert recheck(typed("count", "integer")).code == 0


@pytest.mark.parametrize(
    "rule", [{"contains": "masked"}, {"omits": "Phone"}, {"matches": "^[^8]*$"}], ids=str
)
def test_the_text_of_a_mask_is_not_the_answer(project, sensitive, recheck, rule):
    project.run({"query": f"Who has {PHONE}?"})
    assert recheck({"query": f"Who has {PHONE}?", "expects": {"answer": rule}}).finding == CANNOT
    assert recheck({"query": f"Who has {PHONE}?", "expects": {"answer": {"contains": "Acme"}}}).code == 0


def test_one_shard_is_not_rechecked_into_a_whole_run(project, recheck):
    project.run({"query": "q"}, {"query": "other"}, flags=["--shard", "1/2"])
    result = recheck()
    assert (result.code, "Merge the shards" in result.err) == (2, True)
