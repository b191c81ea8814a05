import random
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.transcripts import call, reply
from tui_eval.store import cases, runs

JUDGED = {"query": "q", "judge": {}}
FAILING = {"query": "q", "expects": {"tools": ["lookup"]}}
pytestmark = pytest.mark.usefixtures("agent", "judges")


def query(project, sql, file="data/results.db"):
    """As a user would, with none of our code."""
    with closing(sqlite3.connect(project.root / file)) as db, db:
        return db.execute(sql).fetchall()


def shared_rows(project, file="data/results.db"):
    """How many scenarios and how many packages are stored."""
    return query(project, "SELECT (SELECT count(*) FROM scenarios), count(*) FROM packages", file)[0]


def file_size(project):
    return (project.root / "data" / "results.db").stat().st_size


def test_scenarios_and_packages_are_stored_once_and_go_with_their_last_run(project, agent):
    project.run(JUDGED, {"query": "dropped", "judge": {}})
    project.run()
    assert shared_rows(project) == (2, 2)
    last = project.run(JUDGED)
    assert shared_rows(project) == (2, 2)

    assert project.cli("prune", "--keep", 1).code == 0
    project.run()
    kept = project.run().report
    assert project.cli("prune", "--keep", 1).code == 0

    assert shared_rows(project) == (1, 1)
    assert b"dropped" not in project.stored_bytes()
    assert project.report().report == kept
    assert kept["cases"][0]["trace"]["turns"][0]["answer"] == last.case["trace"]["turns"][0]["answer"]


def test_baseline_figures_do_not_make_a_scenario_new(project):
    project.config["gate"] = {"new_failures": "need_waiver"}
    project.run(JUDGED)
    project.run()
    with project.store() as store:
        (row,) = cases.rows(store, runs.resolve(store, "latest").key)
    assert row.info.before.outcome == "PASS"
    assert shared_rows(project) == (1, 1)


def test_an_export_carries_the_rows_that_its_run_shares(project):
    project.run({"query": "other", "judge": {}}, JUDGED)
    project.run(JUDGED)
    report = project.run().report
    project.cli("export", "latest", "run.db")
    assert shared_rows(project, "run.db") == (1, 1)
    assert (
        project.verdict("merge", "run.db", "--db", "new.db").report["cases"][0]["trace"]
        == report["cases"][0]["trace"]
    )
    assert project.cli("rejudge", "--db", "new.db").code == 0


def test_a_repeated_run_adds_a_small_part_of_its_json(project, agent):
    rows = [{"heat": f"H{n:04}", "tons": 90 + n, "status": "SCHEDULED"} for n in range(60)]
    agent["q"] = reply("There are 60 heats.", call("plan", result=rows))
    project.run(*[JUDGED] * 50)
    before = file_size(project)
    project.run()
    assert file_size(project) - before < 50 * 2500


def test_a_secret_in_a_compressed_row_would_be_found(project, agent):
    agent["q"] = reply("An answer " * 3)
    project.run(JUDGED)
    document = project.write("a.json", [{"id": "a record " * 3}])
    project.cli("artifact", "submit", document, "--gold", document)
    raw = (project.root / "data" / "results.db").read_bytes()
    for text in (
        b'"agentAnswer":"An answer An',
        b'"answer":"An answer An',
        b'"model":"model-a"',
        b"a record " * 3,
    ):
        assert text not in raw
        assert text in project.stored_bytes()


def test_a_damaged_row_is_an_error_and_never_other_evidence(project):
    project.run(JUDGED)
    query(project, "DROP TRIGGER evidence_append_only")
    query(project, "UPDATE evidence SET body = CAST(substr(body, 1, length(body) - 4) || 'oops' AS BLOB)")
    result = project.cli("report", "--format", "json")
    assert result.code == 3
    assert "damaged" in result.err


@pytest.mark.parametrize(
    "table", ["scenarios", "events", "packages", "evidence", "submissions", "judge_calls", "dictionary"]
)
def test_history_cannot_be_rewritten(project, table):
    project.run(JUDGED)
    document = project.write("a.json", [{"id": 1}])
    project.cli("artifact", "submit", document, "--gold", document)
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        query(project, f"UPDATE {table} SET body = body")


def test_outcomes_and_costs_are_plain_columns_that_follow_a_review(project, agent):
    answer = {"role": "assistant", "content": [{"type": "text", "text": "Fine."}], "stopReason": "stop"}
    answer["usage"] = {"input": 1, "output": 1, "cost": {"total": 0.25}}
    messages = [{"role": "user", "content": "q"}, answer]
    agent["q"] = {"messages": [{"type": "message", "message": message} for message in messages]}
    project.config["targets"]["agent"]["transcript"]["format"] = "pi"
    report = project.run(JUDGED, FAILING, flags=["--repeat", 2]).report
    columns = "SELECT id, outcome, blame, root_cause, agent_cost, judge_cost FROM cases ORDER BY key"
    cause = report["cases"][1]["rootCauses"][0]["code"]
    assert query(project, columns) == [
        ("c1", "PASS", None, None, 0.5, pytest.approx(report["cost"]["judges"])),
        ("c2", "FAIL", "agent", cause, 0.5, None),
    ]
    project.cli("review", "latest", "c1", "--verdict=fail", "--reason=Vague")
    assert query(project, "SELECT outcome FROM cases WHERE id = 'c1'") == [("FAIL",)]
    assert project.cli("recheck").code == 1
    assert query(project, "SELECT count(*), sum(agent_cost) FROM cases") == [(4, 1.0)]


def test_the_queries_in_the_manual_work(project):
    project.run(JUDGED, {"id": "refund-03", **FAILING}, flags=["--commit", "1.5.0"])
    manual = (Path(__file__).parents[2] / "docs" / "stored-data.md").read_text(encoding="utf-8")
    by_blame, earlier_outcomes = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    assert [row[:2] for row in query(project, by_blame)] == [("PASS", None), ("FAIL", "agent")]
    assert [row[1:] for row in query(project, earlier_outcomes)] == [("agent", "FAIL")]


def test_outcomes_and_costs_outlive_the_evidence(project):
    project.run(JUDGED, FAILING)
    before = [project.cli(command).out for command in ("runs", "cost")]
    query(project, "DELETE FROM evidence")
    query(project, "DELETE FROM judge_calls")
    assert shared_rows(project) == (2, 0)
    assert [project.cli(command).out for command in ("runs", "cost")] == before
    assert project.report().outcomes == {"c1": "PASS", "c2": "FAIL"}


def test_prune_shrinks_the_file(project, agent):
    agent["q"] = reply("Fine.", call("dump", result=random.Random(1).randbytes(300_000).hex()))
    project.run(FAILING)
    project.run()
    project.run({"query": "small"})
    project.run()
    before = file_size(project)
    project.cli("prune", "--keep", 1)
    assert before - file_size(project) > 500_000
    assert query(project, "PRAGMA freelist_count") == [(0,)]


def test_the_latest_run_is_the_last_to_start_when_the_clock_goes_back(project, monkeypatch):
    now = time.time
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now() + 3600)
        shipped = project.run(JUDGED).report["runId"]
    blocked = project.run(FAILING).report["runId"]
    assert project.report("latest").report["runId"] == blocked
    assert project.report("previous").report["runId"] == shipped
    with project.store() as store:
        assert runs.resolve(store, "latest").spec.baseline == shipped


def test_the_finish_time_is_set_once_and_travels_with_the_run(project):
    def finish_time(file="data/results.db"):
        return query(project, "SELECT finished_at FROM runs", file)[0][0]

    project.run(JUDGED, FAILING, flags=["--max-cost", 0])
    assert finish_time() is None
    project.cli("resume", "--max-cost", 1000)
    finished = finish_time()
    assert project.cli("rejudge").code == 1
    assert project.cli("review", "latest", "c1", "--verdict=pass", "--reason=Fine").code != 2
    project.cli("export", "latest", "run.db")
    assert finish_time() == finish_time("run.db") == finished
    assert query(project, "SELECT created_at < finished_at AND finished_at < updated_at FROM runs") == [(1,)]
