import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tui_eval.store import cases, evidence, migrations
from tui_eval.store.database import Store

FORMAT_1 = Path(__file__).parents[1] / "data" / "databases" / "format-1.db.gz"


@pytest.fixture
def old_file(project):
    return project.write("data/results.db", gzip.decompress(FORMAT_1.read_bytes()))


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


def test_a_migrated_file_is_built_like_a_new_one(old_file, tmp_path):
    new_file = tmp_path / "new.db"
    Store(new_file, create=True).close()
    Store(old_file).close()
    for sql in ("SELECT name, sql FROM sqlite_master ORDER BY name", "PRAGMA user_version"):
        assert query(old_file, sql) == query(new_file, sql)
    assert query(old_file, "PRAGMA auto_vacuum") == query(new_file, "PRAGMA auto_vacuum") == [(2,)]
    assert query(old_file, "PRAGMA foreign_key_check") == []


def test_all_evidence_is_kept_and_submissions_leave_attempt_0(old_file):
    stored = query(old_file, "SELECT case_key, attempt, body FROM evidence")
    assert {attempt for _, attempt, _ in stored} == {0, 1}
    with Store(old_file) as store:
        for case, attempt, body in stored:
            if attempt:
                assert json.loads(evidence.as_json(store, case, attempt)) == json.loads(body)
            else:
                gold = json.loads(body)["artifact"]["gold"]
                assert evidence.submission(store, case).gold.content == gold["content"]
                assert evidence.as_json(store, case, 0) is None


def test_waiting_work_is_kept(old_file):
    sql = "SELECT * FROM jobs"
    waiting = query(old_file, sql)
    Store(old_file).close()
    assert query(old_file, sql) == waiting != []


def test_the_plain_columns_agree_with_the_history(old_file):
    with Store(old_file) as store:
        columns = store.execute("SELECT key, outcome, blame, root_cause FROM cases WHERE outcome = 'FAIL'")
        failures = columns.fetchall()
        assert failures
        for key, *found in failures:
            finding = cases.row(store, key).standing.finding
            assert found == [finding.outcome, finding.blame, finding.causes[0]]
    by_case = query(old_file, "SELECT sum(agent_cost), sum(judge_cost) FROM cases")
    spent = query(old_file, "SELECT sum(cost * (judge = '')), sum(cost * (judge != '')) FROM spend")
    assert by_case[0] == pytest.approx(spent[0])


def test_a_finish_time_leaves_out_later_judging_and_reviews(old_file):
    later = """SELECT min(json_extract(body, '$.at')) FROM events
        WHERE json_extract(body, '$.series') = 2 OR json_extract(body, '$.type') = 'review'"""
    ((first_amendment,),) = query(old_file, later)
    Store(old_file).close()
    times = query(old_file, "SELECT created_at, finished_at FROM runs ORDER BY position")
    assert [finished is not None for _, finished in times] == [True, False, True, True]
    created, finished = times[-1]
    assert created < finished < first_amendment


def test_a_failure_after_the_last_step_loses_nothing(project, old_file, monkeypatch):
    def disk_full(db):
        raise sqlite3.OperationalError("database or disk is full")

    before = dump(old_file)
    with monkeypatch.context() as patch:
        patch.setitem(migrations.STEPS_TO, 2, [*migrations.STEPS_TO[2], disk_full])
        assert "disk is full" in project.cli("runs").err
    assert dump(old_file) == before
    assert project.cli("runs").code == 0


def test_a_format_1_export_merges_and_stays_as_it_is(project, old_file):
    export = project.write("export.db", old_file.read_bytes())
    with closing(sqlite3.connect(export)) as db:
        db.executescript("PRAGMA foreign_keys = ON; DELETE FROM runs WHERE key < (SELECT max(key) FROM runs)")
    before = export.read_bytes()
    merged = project.verdict("merge", export, "--db", "new.db").report
    original = project.report().report
    for key in ("runId", "verdict", "counts", "cost"):
        assert merged[key] == original[key]
    assert [case["trace"] for case in merged["cases"]] == [case["trace"] for case in original["cases"]]
    assert export.read_bytes() == before
