"""The database format of today. A change to it needs a migration, which `store.migrations` holds."""

APPLICATION_ID = 0x54554945
FORMAT = 2

_TABLES = """
CREATE TABLE runs (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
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
CREATE INDEX runs_by_lineage ON runs (lineage, created_at);

CREATE TABLE scenarios (hash TEXT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE cases (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    id TEXT NOT NULL,
    scenario TEXT NOT NULL,
    info TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 1,  -- views fetch only the rows that changed
    standing TEXT,                        -- derived from events
    progress TEXT,
    judge_cost REAL,
    unpriced INTEGER NOT NULL DEFAULT 0,
    UNIQUE (run, id)
);
CREATE INDEX cases_by_revision ON cases (run, revision);

CREATE TABLE events (
    key INTEGER PRIMARY KEY,
    case_key INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    body TEXT NOT NULL
);
CREATE INDEX events_by_case ON events (case_key);

CREATE TABLE evidence (
    key INTEGER PRIMARY KEY,
    case_key INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    attempt INTEGER NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (case_key, attempt)
);

CREATE TABLE judge_calls (
    key INTEGER PRIMARY KEY,
    case_key INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    body TEXT NOT NULL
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

CREATE TABLE runners (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    started REAL NOT NULL,             -- the process's own start, since pids are reused
    heartbeat REAL NOT NULL,
    command TEXT                       -- pause or cancel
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


_APPEND_ONLY = (
    "CREATE TRIGGER {0}_append_only BEFORE UPDATE ON {0} BEGIN SELECT RAISE(ABORT, '{0} is append-only'); END"
)
STATEMENTS = [*_TABLES.split(";\n"), *map(_APPEND_ONLY.format, ("events", "evidence", "judge_calls"))]
