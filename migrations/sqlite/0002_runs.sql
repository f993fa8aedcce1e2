-- What lists and searches need of a run. The journal is the truth about its actions.
CREATE TABLE runs (
    run_id           INTEGER PRIMARY KEY, -- sorts by start time
    workflow_id      INTEGER NOT NULL,
    version_id       INTEGER NOT NULL,
    status           TEXT NOT NULL,
    started_at       INTEGER NOT NULL,
    ended_at         INTEGER,
    tracking_id      TEXT,                -- null when it is the run's own name
    is_test          INTEGER NOT NULL,
    trigger          TEXT NOT NULL,
    scheduled_at     INTEGER,
    failed_action    TEXT,
    error_code       TEXT,
    error_message    TEXT,
    caller_run_id    INTEGER,             -- the run whose Workflow action started this one
    caller_action    TEXT,
    parent_run_id    INTEGER,             -- the run that this one resubmits
    root_run_id      INTEGER,
    resubmit_from    TEXT,
    resubmit_by      TEXT,
    resubmit_note    TEXT,
    resubmit_key     TEXT,
    disposition      TEXT CHECK (disposition IN ('Resubmitted', 'Dismissed')),
    disposition_by   TEXT,
    disposition_at   INTEGER,
    disposition_note TEXT
) STRICT;

CREATE INDEX runs_by_workflow ON runs (workflow_id);
CREATE INDEX runs_by_caller ON runs (caller_run_id) WHERE caller_run_id IS NOT NULL;
CREATE INDEX runs_by_parent ON runs (parent_run_id) WHERE parent_run_id IS NOT NULL;
CREATE UNIQUE INDEX runs_by_resubmit_key ON runs (resubmit_key) WHERE resubmit_key IS NOT NULL;

-- It has a rowid because a table without one gives every row over 1 kB a page of its own.
CREATE TABLE journal (
    run_id      INTEGER NOT NULL,
    sequence    INTEGER NOT NULL,
    is_snapshot INTEGER NOT NULL,
    records     BLOB NOT NULL,
    UNIQUE (run_id, sequence)
) STRICT;

-- Large values, compressed, once per content hash.
CREATE TABLE blobs (
    hash BLOB NOT NULL UNIQUE,
    data BLOB NOT NULL
) STRICT;

CREATE TABLE run_blobs (
    run_id INTEGER NOT NULL,
    hash   BLOB NOT NULL,
    PRIMARY KEY (run_id, hash)
) STRICT, WITHOUT ROWID;

CREATE INDEX run_blobs_by_hash ON run_blobs (hash);

-- One row per incarnation of a worker.
CREATE TABLE workers (
    worker_id    INTEGER PRIMARY KEY AUTOINCREMENT,
    name         TEXT NOT NULL UNIQUE,
    version      TEXT NOT NULL,
    presence     INTEGER NOT NULL, -- names its process
    state        TEXT NOT NULL DEFAULT 'Active' CHECK (state IN ('Active', 'Draining', 'Drained', 'Exited')),
    is_lost      INTEGER NOT NULL DEFAULT false,
    started_at   INTEGER NOT NULL,
    heartbeat_at INTEGER NOT NULL,
    lease_until  INTEGER NOT NULL,
    drain_until  INTEGER,
    cpu_percent  REAL NOT NULL DEFAULT 0,
    memory_bytes INTEGER NOT NULL DEFAULT 0,
    jobs         INTEGER NOT NULL DEFAULT 0
) STRICT;

-- A run has a row here until its final commit. Unless it is queued, that row is also its run slot.
CREATE TABLE open_runs (
    run_id      INTEGER PRIMARY KEY,
    workflow_id INTEGER NOT NULL,
    queued      INTEGER NOT NULL,
    worker_id   INTEGER,
    fence       INTEGER NOT NULL,
    wake_at     INTEGER,          -- when a worker should claim it; null while it is held or queued
    waiting_for TEXT,
    home        INTEGER           -- the worker on which someone waits for its answer
) STRICT;

CREATE INDEX open_runs_by_workflow ON open_runs (workflow_id, queued);
CREATE INDEX open_runs_by_wake ON open_runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX open_runs_by_workflow_wake ON open_runs (workflow_id, wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX open_runs_by_worker ON open_runs (worker_id, workflow_id) WHERE worker_id IS NOT NULL;
CREATE INDEX open_runs_by_home ON open_runs (home, wake_at) WHERE home IS NOT NULL;

-- News for an open run, kept until the commit that acts on it.
CREATE TABLE signals (
    signal_id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id    INTEGER NOT NULL,
    worker_id INTEGER,      -- only for a stateless run, which has no row to say where it is
    body      BLOB NOT NULL -- sealed; empty when it is only about the run's tickets
) STRICT;

CREATE INDEX signals_by_run ON signals (run_id);
