import sqlite3
from contextlib import closing

import pytest

from tests.support.gateway import said, used
from tests.support.server import chat, grades

QUERIES = """
    import sqlalchemy as sa
    from tui_eval import check, golden_query

    @golden_query
    def batches(db, furnace):
        return db.rows("SELECT count(*) AS n FROM batch WHERE tenant = :tenant AND furnace = :f", f=furnace)[0]

    @golden_query
    def with_core(db):
        table = sa.table("batch", sa.column("tenant"))
        query = sa.select(sa.func.count().label("n")).where(table.c.tenant == sa.bindparam("tenant"))
        return db.rows(query)[0]

    @golden_query
    def sql(db, text, params={}):
        return {"rows": db.rows(text, **params)}

    @golden_query(tenant_free=True)
    def anything(db, text):
        return {"rows": db.rows(text)}

    @check
    def longer_than(trace, length):
        return len(trace.answer_text) > length or "too short"

    @check
    def broken(trace):
        return 1 / 0

    @check
    def forgetful(trace):
        pass
"""
COUNT = {"query_ref": "batches", "params": {"furnace": "3"}}
COMPARED = {"query": "q", "golden": {**COUNT, "compare": {"n": "count.result.n"}}}


@pytest.fixture(autouse=True)
def erp(project, gateway):
    def change(sql):
        with closing(sqlite3.connect(project.root / "erp.db")) as db, db:
            return db.execute(sql).fetchall()

    change("CREATE TABLE batch (tenant INTEGER, furnace TEXT)")
    change("INSERT INTO batch VALUES (1001, '3'), (1001, '3'), (2002, '3')")
    project.config["databases"] = {"erp": {"url": "sqlite:///erp.db", "timeout": 0.2}}
    project.write("golden/queries.py", QUERIES)
    return change


def counts(n):
    return [*used("count", result={"n": n}), said(str(n))]


def test_facts_are_the_logins_tenants(project, gateway):
    gateway.script["q"] = counts(2)
    case = project.run(COMPARED).case
    assert case["outcome"] == "PASS"
    assert (case["golden"]["facts"], case["golden"]["scope"]) == (
        [{"id": "fact-1", "field": "n", "value": 2}],
        {"tenant": "1001"},
    )
    assert (
        project.run({"query": "q", "golden": {"query_ref": "with_core"}}).case["golden"]["facts"][0]["value"]
        == 2
    )


def test_a_tool_that_contradicts_a_fact_is_blamed(project, gateway):
    gateway.script["q"] = counts(3)
    assert project.run(COMPARED).finding == ("FAIL", "tool", "golden_mismatch")


def test_a_tool_that_was_never_called_is_not(project):
    assert project.run(COMPARED).finding == ("FAIL", "agent", "tool_sequence")


def test_parameters_are_bound(project):
    golden = {"query_ref": "batches", "params": {"furnace": "3' OR '1'='1"}}
    assert project.run({"query": "q", "golden": golden}).case["golden"]["facts"][0]["value"] == 0


@pytest.mark.parametrize(
    ("query", "params", "word"),
    [
        ("sql", {"text": "SELECT * FROM batch"}, ":tenant"),
        ("sql", {"text": "SELECT * FROM batch -- :tenant"}, ":tenant"),
        ("sql", {"text": "SELECT :tenant", "params": {"tenant": "2002"}}, "login"),
        ("sql", {"text": "DELETE FROM batch WHERE tenant = :tenant"}, "readonly"),
        ("anything", {"text": "SELECT a.furnace, b.furnace FROM batch a, batch b"}, "named furnace"),
        ("anything", {"text": "ATTACH 'other.db' AS other"}, "authoriz"),
        (
            "anything",
            {"text": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"},
            "interrupt",
        ),
    ],
)
def test_refused_queries(project, gateway, erp, query, params, word):
    result = project.run({"query": "q", "golden": {"query_ref": query, "params": params}})
    assert (*result.finding, result.case["stage"]) == (
        "ERROR",
        "environment",
        "golden_failed",
        "golden_generation",
    )
    assert word in result.case["reason"]
    assert (gateway.asked, erp("SELECT count(*) FROM batch")) == ([], [(3,)])


def test_facts_that_move_are_no_regression(project, gateway, erp):
    gateway.script["q"] = lambda request: erp("INSERT INTO batch VALUES (1001, '3')") or counts(3)
    assert project.run(COMPARED).finding == ("ERROR", "data", "golden_drift")


def test_drift_does_not_excuse_another_failure(project, gateway, erp):
    gateway.script["q"] = lambda request: erp("INSERT INTO batch VALUES (1001, '3')") or counts(3)
    assert project.run({**COMPARED, "expects": {"answer": {"contains": "tons"}}}).code == 1


@pytest.mark.parametrize(
    ("given", "outcome"), [(("GOOD", "BAD"), "ERROR"), (("BAD", "BAD"), "FAIL"), ((), "PASS")]
)
def test_drift_excuses_only_correctness(project, gateway, judges, erp, given, outcome):
    gateway.script["q"] = lambda request: erp("INSERT INTO batch VALUES (1001, '3')") or counts(3)
    judges |= dict.fromkeys(("/a/", "/b/"), chat(grades(*given)))
    assert project.run({"query": "q", "golden": COUNT, "judge": {}}).case["outcome"] == outcome


def test_midnight_is_drift(project, gateway, monkeypatch):
    days = iter(["2030-01-01", "2030-01-02"])
    monkeypatch.setattr("tui_eval.suite.workspace.Workspace.today", lambda self: next(days))
    gateway.script["q"] = counts(3)
    assert project.run(COMPARED).finding == ("ERROR", "data", "golden_drift")


def test_golden_from_reuses_a_snapshot(project, gateway, erp):
    gateway.script["q"] = counts(2)
    first = project.run(COMPARED)
    erp("INSERT INTO batch VALUES (1001, '3')")
    gateway.script["q"] = counts(3)
    again = project.run(flags=["--golden-from", "latest"])
    assert again.case["golden"] == first.case["golden"]
    assert again.finding == ("ERROR", "data", "golden_drift")


@pytest.mark.parametrize(
    ("rows", "expected"), [(1, ("PASS", None, None)), (2, ("FAIL", "tool", "read_back_mismatch"))]
)
def test_a_write_is_read_back(project, gateway, erp, rows, expected):
    project.config["targets"]["agent"]["sandbox"] = True
    insert = "INSERT INTO batch VALUES " + ", ".join(["(1001, 'new')"] * rows)
    gateway.script["q"] = lambda request: (
        erp(insert) or [*used("create_batch", result={"id": "new"}), said("Done.")]
    )
    read_back = {"query_ref": "batches", "params": {"furnace": "${capture.id}"}, "facts": {"n": 1}}
    expects = {"tools": ["create_batch"], "capture": {"id": "create_batch.result.id"}, "read_back": read_back}
    assert project.run({"query": "q", "expects": expects}).finding == expected


READ_BACK = {"read_back": {"query_ref": "batches", "params": {"furnace": "new"}, "facts": {"n": 0}}}


@pytest.mark.parametrize("turns", [["q"], ["q", "thanks"]])
def test_a_read_back_is_held_back_like_a_write(project, gateway, erp, turns):
    result = project.run({"input": {"turns": turns}, "expects": READ_BACK})
    assert (result.finding, gateway.asked) == (("ERROR", "scenario", "write_held_back"), [])


def test_a_read_back_permits_no_write(project, gateway, erp):
    project.config["targets"]["agent"]["sandbox"] = True
    gateway.script["q"] = [*used("confirm_batch"), said("Done.")]
    assert project.run({"query": "q", "expects": READ_BACK}).finding == ("FAIL", "agent", "unexpected_write")


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ({"name": "longer_than", "params": {"length": 2}}, ("PASS", None, None)),
        ({"name": "longer_than", "params": {"length": 20}}, ("FAIL", "agent", "custom_check")),
        ("broken", ("ERROR", "scenario", "scenario_error")),
        ("forgetful", ("ERROR", "scenario", "scenario_error")),
    ],
)
def test_named_checks(project, check, expected):
    assert project.run({"query": "q", "expects": {"checks": [check]}}).finding == expected
