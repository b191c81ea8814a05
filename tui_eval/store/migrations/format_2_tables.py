"""The step to format 2 that moves every row into the new tables, sharing and compressing on the way.

It builds the tables of `store.schema` and writes through `store.packing`. A later format that changes either
must first give this step a copy of its own.
"""

from sqlite_utils import Database

from tui_eval.store import schema
from tui_eval.store.compression import Compressor, content_hash
from tui_eval.store.packing import write_evidence

_UNCHANGED = ("spend", "calibrations", "releases", "jobs")
_OLD_TABLES = ("runs", "scenarios", "cases", "events", "evidence", "judge_calls", "runners", *_UNCHANGED)
_OLD_INDEXES = (
    "runs_by_series",
    "cases_by_revision",
    "events_by_case",
    "judge_calls_by_case",
    "jobs_to_claim",
    "jobs_by_case",
)

_COPY_RUNS = """
INSERT INTO runs (key, id, position, created_at, updated_at, target, lineage, spec, setup, versions,
    stop_reason, announced, webhook_error, revision, summary)
SELECT key, id, created_at, created_at, updated_at,
    (SELECT group_concat(value, '+') FROM json_each(spec, '$.targets')),
    series, spec, setup, versions, stop_reason, announced, webhook_error, revision, summary
FROM old_runs"""

_OLD_CASES = """(
    SELECT old_cases.*, json_remove(info, '$.before') AS shared_info, body
    FROM old_cases JOIN old_scenarios ON hash = scenario
) AS old"""

# A recheck's attempts repeat the usage of the run that it replays, but it has no spend on the agent.
_COPY_CASES = f"""
INSERT INTO cases (key, run, id, scenario, in_baseline, revision, standing, progress, judge_cost, unpriced,
    outcome, blame, root_cause, agent_cost)
SELECT key, run, id,
    (SELECT key FROM scenarios WHERE info = old.shared_info AND body = old.body),
    json_extract(info, '$.before'), revision, standing, progress, judge_cost, unpriced,
    json_extract(standing, '$.finding.outcome'),
    json_extract(standing, '$.finding.blame'),
    json_extract(standing, '$.finding.causes[0]'),
    (SELECT sum(json_extract(body, '$.usage.cost')) FROM old_events WHERE case_key = old.key
        AND EXISTS (SELECT 1 FROM old_spend WHERE run = old.run AND judge = ''))
FROM {_OLD_CASES}"""

# Format 1 kept no finish time. A run's own work is each repeat's first attempt and the first judging of it.
_SET_FINISH_TIMES = """
UPDATE runs SET finished_at = coalesce(
    (SELECT max(max(at), runs.created_at) FROM (
        SELECT min(json_extract(body, '$.at')) AS at
        FROM cases JOIN old_events ON case_key = cases.key
        WHERE run = runs.key AND (
            json_extract(body, '$.type') = 'attempt'
            OR json_extract(body, '$.series') = 1
            AND json_extract(body, '$.attempt') <= coalesce(json_extract(runs.spec, '$.repeat'), 1))
        GROUP BY case_key, json_extract(body, '$.type'), json_extract(body, '$.repeat'),
            json_extract(body, '$.attempt'))),
    updated_at)
WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE run = runs.key AND batch = 0)"""


def rebuild_tables(db: Database) -> None:
    _set_aside(db)
    schema.create(db.conn)
    compressor = Compressor(db.conn)
    for table in _UNCHANGED:
        db.execute(f"INSERT INTO {table} SELECT * FROM old_{table}")
    db.execute("INSERT INTO runners SELECT *, 0, NULL FROM old_runners")
    db.execute(_COPY_RUNS)
    _copy_cases(db)
    _copy_history(db, compressor)
    _copy_evidence(db, compressor)
    db.execute(_SET_FINISH_TIMES)
    for table in _OLD_TABLES:
        db.table(f"old_{table}").drop()


def _set_aside(db: Database) -> None:
    """Frees every name that format 2 uses."""
    for table in ("events", "evidence", "judge_calls"):
        db.execute(f"DROP TRIGGER {table}_append_only")
    for index in _OLD_INDEXES:
        db.execute(f"DROP INDEX {index}")
    for table in _OLD_TABLES:
        db.rename_table(table, f"old_{table}")
    # Without this index, each case would scan every event.
    db.table("old_events").create_index(["case_key"])


def _copy_cases(db: Database) -> None:
    scenarios = db.execute(f"SELECT DISTINCT shared_info, body FROM {_OLD_CASES}")
    db.conn.executemany(
        "INSERT INTO scenarios (hash, info, body) VALUES (?, ?, ?)",
        ((content_hash(info + body), info, body) for info, body in scenarios),
    )
    db.table("scenarios").create_index(["info", "body"], "scenarios_by_content")
    db.execute(_COPY_CASES)
    db.execute("DROP INDEX scenarios_by_content")


def _copy_history(db: Database, compressor: Compressor) -> None:
    events = db.execute("SELECT key, case_key, json_extract(body, '$.type'), body FROM old_events")
    db.conn.executemany(
        "INSERT INTO events (key, case_key, type, body) VALUES (?, ?, ?, ?)",
        ((key, case, kind, compressor.compress(body)) for key, case, kind, body in events),
    )
    calls = db.execute("SELECT key, case_key, body FROM old_judge_calls")
    db.conn.executemany(
        "INSERT INTO judge_calls (key, case_key, body) VALUES (?, ?, ?)",
        ((key, case, compressor.compress(body)) for key, case, body in calls),
    )


def _copy_evidence(db: Database, compressor: Compressor) -> None:
    attempts = "SELECT case_key, attempt, body FROM old_evidence WHERE attempt > 0 ORDER BY key"
    for case, attempt, body in db.execute(attempts):
        write_evidence(db.conn, compressor, case, attempt, body)
    # Format 1 kept a queue's documents as attempt 0.
    submissions = "SELECT case_key, json_extract(body, '$.artifact') FROM old_evidence WHERE attempt = 0"
    db.conn.executemany(
        "INSERT INTO submissions (case_key, body) VALUES (?, ?)",
        ((case, compressor.compress(documents)) for case, documents in db.execute(submissions)),
    )
