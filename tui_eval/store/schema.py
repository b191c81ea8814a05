"""The database format of today. A change to it needs a migration, which `store.migrations` holds."""

import sqlite3

from tui_eval.store.compression import add_dictionary

APPLICATION_ID = 0x54554945
FORMAT = 2

# Every BLOB is JSON that `store.compression` has compressed.
_TABLES = """
CREATE TABLE runs (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    position REAL NOT NULL,            -- orders runs: the start time, or later if the clock has gone back
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    finished_at REAL,                  -- the end of the run's own work, which later requests do not move
    target TEXT NOT NULL,
    build TEXT AS (coalesce(json_extract(versions, '$.seen[0]'), json_extract(setup, '$.subject.commit'))),
    lineage TEXT NOT NULL,             -- the target and selection: what makes runs comparable
    spec TEXT NOT NULL,
    setup TEXT NOT NULL DEFAULT '{}',
    versions TEXT NOT NULL DEFAULT '{}',
    stop_reason TEXT,
    announced TEXT,                    -- what the webhook was last told
    webhook_error TEXT,
    revision INTEGER NOT NULL DEFAULT 1,
    summary TEXT                       -- derived; null once anything has changed
);
CREATE INDEX runs_in_order ON runs (position);
CREATE INDEX runs_by_lineage ON runs (lineage, position);
CREATE INDEX runs_by_build ON runs (build);

CREATE TABLE dictionary (body TEXT NOT NULL);

CREATE TABLE scenarios (
    key INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,         -- of info and body, which runs share
    info TEXT NOT NULL,                -- what lists show
    body TEXT NOT NULL
);

CREATE TABLE cases (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER REFERENCES runs ON DELETE SET NULL,  -- null while a deleted run's cases are swept away
    id TEXT NOT NULL,
    scenario INTEGER NOT NULL REFERENCES scenarios,
    in_baseline TEXT,                     -- its figures there, if the gate compares with them
    line INTEGER,                         -- where its scenario began in its file
    revision INTEGER NOT NULL DEFAULT 1,  -- views fetch only the rows that changed
    standing TEXT,                        -- derived from events, like the next four
    outcome TEXT,
    blame TEXT,
    root_cause TEXT,
    agent_cost REAL,
    simulator_cost REAL,
    judge_cost REAL,
    unpriced INTEGER NOT NULL DEFAULT 0,  -- judge calls that judge_cost does not cover
    progress TEXT,
    UNIQUE (run, id)
);
CREATE INDEX cases_by_revision ON cases (run, revision);
CREATE INDEX cases_by_scenario ON cases (scenario);
CREATE INDEX agent_failures ON cases (run)
    WHERE (outcome = 'FAIL' AND (blame = 'agent' OR root_cause = 'tenant_mismatch')) OR root_cause = 'fail_lifted';

CREATE TABLE events (
    key INTEGER PRIMARY KEY,
    case_key INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    type TEXT NOT NULL,                -- attempt, judgement or review
    body BLOB NOT NULL
);
CREATE INDEX events_by_case ON events (case_key);
CREATE INDEX reviews_by_case ON events (case_key) WHERE type = 'review';

CREATE TABLE packages (
    key INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    body BLOB NOT NULL                 -- all the judge packages of one attempt, which runs share
);

CREATE TABLE evidence (
    key INTEGER PRIMARY KEY,
    case_key INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    attempt INTEGER NOT NULL,
    packages INTEGER REFERENCES packages,
    body BLOB NOT NULL,
    UNIQUE (case_key, attempt)
);
CREATE INDEX evidence_by_packages ON evidence (packages);

CREATE TABLE submissions (
    case_key INTEGER PRIMARY KEY REFERENCES cases ON DELETE CASCADE,
    body BLOB NOT NULL
);

CREATE TABLE judge_calls (
    key INTEGER PRIMARY KEY,
    case_key INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    body BLOB NOT NULL
);
CREATE INDEX judge_calls_by_case ON judge_calls (case_key);

CREATE TABLE spend (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    day TEXT NOT NULL,
    judge TEXT NOT NULL,               -- empty for the agent
    calls INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost REAL NOT NULL,
    unpriced INTEGER NOT NULL,
    PRIMARY KEY (run, day, judge)
) WITHOUT ROWID;

CREATE TABLE calibrations (key INTEGER PRIMARY KEY, name TEXT NOT NULL, body TEXT NOT NULL);

CREATE TABLE releases (id TEXT PRIMARY KEY, file TEXT NOT NULL, body TEXT NOT NULL);

CREATE TABLE monitors (
    key INTEGER PRIMARY KEY,
    target TEXT NOT NULL,
    selection TEXT NOT NULL,
    host TEXT NOT NULL,                -- with the next two, the process that last took it up
    pid INTEGER NOT NULL,
    started REAL NOT NULL,
    blips INTEGER NOT NULL DEFAULT 0,  -- in all its rounds
    thinned_to INTEGER NOT NULL DEFAULT 0,  -- the key of the last run that thinning has deleted or spared
    thinned_day TEXT,
    thinned_spend REAL NOT NULL DEFAULT 0,  -- what its deleted runs cost on that day
    body TEXT NOT NULL,
    UNIQUE (target, selection)
);

CREATE TABLE rounds (
    key INTEGER PRIMARY KEY,
    monitor INTEGER NOT NULL REFERENCES monitors ON DELETE CASCADE,
    number INTEGER NOT NULL,
    run_id TEXT NOT NULL,              -- the run may have been deleted since
    body BLOB NOT NULL,
    UNIQUE (monitor, number)
);

CREATE TABLE incidents (
    key INTEGER PRIMARY KEY,
    monitor INTEGER NOT NULL REFERENCES monitors ON DELETE CASCADE,
    is_open INTEGER NOT NULL,
    owes_alert INTEGER NOT NULL,       -- the webhook has yet to hear that it opened or closed
    body TEXT NOT NULL
);

CREATE TABLE runners (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    started REAL NOT NULL,             -- the process's own start, since pids are reused
    heartbeat REAL NOT NULL,
    command TEXT,                      -- pause or cancel
    steady_heartbeat REAL NOT NULL,    -- the same moment on the machine's monotonic clock
    live_address TEXT                  -- the socket at which views ask about its running cases
);

CREATE TABLE jobs (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    case_key INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    batch INTEGER NOT NULL,            -- 0 for the run's own work, then one for each later request
    step TEXT NOT NULL,                -- attempt or judge
    attempt INTEGER NOT NULL,
    repeat INTEGER NOT NULL,
    series INTEGER NOT NULL DEFAULT 1,
    writes INTEGER NOT NULL DEFAULT 0,
    sending INTEGER NOT NULL DEFAULT 0,
    tries INTEGER NOT NULL DEFAULT 0,
    not_before REAL NOT NULL DEFAULT 0,
    owner INTEGER
);
CREATE INDEX jobs_to_claim ON jobs (run, owner, writes);
CREATE INDEX jobs_by_case ON jobs (case_key)
"""

_APPEND_ONLY = """CREATE TRIGGER {table}_append_only BEFORE UPDATE ON {table}
BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"""

_FREE_WITH_LAST_USER = """CREATE TRIGGER free_{shared} AFTER DELETE ON {user}
WHEN NOT EXISTS (SELECT 1 FROM {user} WHERE {column} = old.{column})
BEGIN DELETE FROM {shared} WHERE key = old.{column}; END"""


def create(connection: sqlite3.Connection) -> None:
    """Makes the tables, within the caller's transaction."""
    for statement in _TABLES.split(";\n"):
        connection.execute(statement)
    for table in ("dictionary", "scenarios", "events", "packages", "evidence", "submissions", "judge_calls"):
        connection.execute(_APPEND_ONLY.format(table=table))
    connection.execute(_FREE_WITH_LAST_USER.format(shared="scenarios", user="cases", column="scenario"))
    connection.execute(_FREE_WITH_LAST_USER.format(shared="packages", user="evidence", column="packages"))
    add_dictionary(connection)
