-- The same tables as in ../sqlite, where their columns are explained.

CREATE TABLE properties (
    name  TEXT PRIMARY KEY,
    value BYTEA NOT NULL
);

CREATE TABLE revision (number BIGINT NOT NULL);
INSERT INTO revision VALUES (0);

CREATE TABLE workflows (
    workflow_id BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    name        TEXT NOT NULL,
    name_key    TEXT NOT NULL UNIQUE,
    public_id   TEXT NOT NULL,
    version_id  BIGINT,
    origin      TEXT NOT NULL CHECK (origin IN ('api', 'project', 'removed')),
    enabled     BOOLEAN NOT NULL,
    access_keys BYTEA NOT NULL,
    max_runs    BIGINT,
    created_at  BIGINT NOT NULL,
    changed_at  BIGINT NOT NULL
);

CREATE TABLE versions (
    version_id  BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    workflow_id BIGINT NOT NULL REFERENCES workflows,
    number      BIGINT,
    author      TEXT NOT NULL,
    comment     TEXT,
    created_at  BIGINT NOT NULL,
    parameters  BYTEA NOT NULL,
    source      BYTEA NOT NULL,
    UNIQUE (workflow_id, number)
);

CREATE TABLE runs (
    run_id           BIGINT PRIMARY KEY,
    workflow_id      BIGINT NOT NULL,
    version_id       BIGINT NOT NULL,
    status           TEXT NOT NULL,
    started_at       BIGINT NOT NULL,
    ended_at         BIGINT,
    tracking_id      TEXT,
    is_test          BOOLEAN NOT NULL,
    trigger          TEXT NOT NULL,
    scheduled_at     BIGINT,
    failed_action    TEXT,
    error_code       TEXT,
    error_message    TEXT,
    caller_run_id    BIGINT,
    caller_action    TEXT,
    parent_run_id    BIGINT,
    root_run_id      BIGINT,
    resubmit_from    TEXT,
    resubmit_by      TEXT,
    resubmit_note    TEXT,
    resubmit_key     TEXT,
    disposition      TEXT CHECK (disposition IN ('Resubmitted', 'Dismissed')),
    disposition_by   TEXT,
    disposition_at   BIGINT,
    disposition_note TEXT,
    failed_caller    BOOLEAN NOT NULL DEFAULT false
);

CREATE INDEX runs_by_workflow ON runs (workflow_id, run_id);
CREATE INDEX runs_by_caller ON runs (caller_run_id) WHERE caller_run_id IS NOT NULL;
CREATE INDEX runs_by_parent ON runs (parent_run_id) WHERE parent_run_id IS NOT NULL;
CREATE UNIQUE INDEX runs_by_resubmit_key ON runs (resubmit_key) WHERE resubmit_key IS NOT NULL;

CREATE TABLE journal (
    run_id      BIGINT NOT NULL,
    sequence    BIGINT NOT NULL,
    is_snapshot BOOLEAN NOT NULL,
    records     BYTEA NOT NULL,
    PRIMARY KEY (run_id, sequence)
);

CREATE TABLE blobs (
    hash BYTEA PRIMARY KEY,
    data BYTEA NOT NULL
);

CREATE TABLE run_blobs (
    run_id BIGINT NOT NULL,
    hash   BYTEA NOT NULL,
    PRIMARY KEY (run_id, hash)
);

CREATE INDEX run_blobs_by_hash ON run_blobs (hash);

CREATE TABLE workers (
    worker_id    BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    name         TEXT NOT NULL UNIQUE,
    version      TEXT NOT NULL,
    presence     BIGINT NOT NULL,
    state        TEXT NOT NULL DEFAULT 'Active' CHECK (state IN ('Active', 'Draining', 'Drained', 'Exited')),
    is_lost      BOOLEAN NOT NULL DEFAULT false,
    started_at   BIGINT NOT NULL,
    heartbeat_at BIGINT NOT NULL,
    lease_until  BIGINT NOT NULL,
    drain_until  BIGINT,
    cpu_percent  DOUBLE PRECISION NOT NULL DEFAULT 0,
    memory_bytes BIGINT NOT NULL DEFAULT 0,
    jobs         BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE open_runs (
    run_id      BIGINT PRIMARY KEY,
    workflow_id BIGINT NOT NULL,
    queued      BOOLEAN NOT NULL,
    worker_id   BIGINT,
    fence       BIGINT NOT NULL,
    wake_at     BIGINT,
    waiting_for TEXT,
    home        BIGINT
);

CREATE INDEX open_runs_by_workflow ON open_runs (workflow_id, queued, run_id);
CREATE INDEX open_runs_by_wake ON open_runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX open_runs_by_workflow_wake ON open_runs (workflow_id, wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX open_runs_by_worker ON open_runs (worker_id, workflow_id) WHERE worker_id IS NOT NULL;
CREATE INDEX open_runs_by_home ON open_runs (home, wake_at) WHERE home IS NOT NULL;

CREATE TABLE signals (
    signal_id BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    run_id    BIGINT NOT NULL,
    worker_id BIGINT,
    body      BYTEA NOT NULL
);

CREATE INDEX signals_by_run ON signals (run_id);

CREATE TABLE trigger_cursors (
    workflow_id BIGINT NOT NULL,
    trigger     TEXT NOT NULL,
    revision    BIGINT NOT NULL,
    state       BYTEA NOT NULL,
    PRIMARY KEY (workflow_id, trigger)
);

CREATE TABLE trigger_misses (
    workflow_id  BIGINT NOT NULL,
    miss_id      BIGINT NOT NULL,
    trigger      TEXT NOT NULL,
    status       TEXT NOT NULL,
    code         TEXT NOT NULL,
    reason       TEXT NOT NULL,
    scheduled_at BIGINT,
    PRIMARY KEY (workflow_id, miss_id)
);

CREATE TABLE grants (
    kind       TEXT NOT NULL CHECK (kind IN ('link', 'session')),
    digest     BYTEA NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (kind, digest)
);

CREATE INDEX runs_by_version ON runs (version_id, run_id);
CREATE INDEX runs_by_root ON runs (root_run_id) WHERE root_run_id IS NOT NULL;

CREATE INDEX notable_runs
    ON runs (run_id, workflow_id, version_id, status, failed_action, error_code, disposition, is_test, failed_caller)
    WHERE status <> 'Succeeded' OR disposition IS NOT NULL;

CREATE INDEX runs_needing_attention ON runs (workflow_id, failed_action, error_code)
    WHERE status IN ('Failed', 'TimedOut') AND disposition IS NULL AND NOT is_test AND NOT failed_caller;

CREATE TABLE run_totals (
    workflow_id    BIGINT NOT NULL,
    grain          BIGINT NOT NULL,
    period_start   BIGINT NOT NULL,
    version_id     BIGINT NOT NULL,
    status         TEXT NOT NULL,
    kind           TEXT NOT NULL CHECK (kind IN ('stored', 'test', 'unrecorded')),
    failed_action  TEXT NOT NULL,
    error_code     TEXT NOT NULL,
    runs           BIGINT NOT NULL,
    total_duration DOUBLE PRECISION NOT NULL,
    max_duration   BIGINT NOT NULL,
    last_run_id    BIGINT NOT NULL,
    PRIMARY KEY (workflow_id, grain, period_start, version_id, status, kind, failed_action, error_code)
);

CREATE TABLE open_run_text (
    run_id BIGINT NOT NULL,
    text   TEXT NOT NULL
);

CREATE INDEX open_run_text_by_run ON open_run_text (run_id);

CREATE TABLE run_text (
    run_id BIGINT PRIMARY KEY,
    text   TEXT NOT NULL
);

DO $$
BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    CREATE INDEX run_text_by_trigram ON run_text USING gin (text gin_trgm_ops);
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'Without pg_trgm, a search reads the text of every run: %', SQLERRM;
END $$;

CREATE TABLE operations (
    operation_id    BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    idempotency_key TEXT UNIQUE,
    request         BYTEA NOT NULL,
    started_at      BIGINT NOT NULL,
    ended_at        BIGINT,
    total           BIGINT NOT NULL,
    done            BIGINT NOT NULL DEFAULT 0,
    skipped         BIGINT NOT NULL DEFAULT 0,
    refused         BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE operation_runs (
    operation_id BIGINT NOT NULL,
    run_id       BIGINT NOT NULL,
    outcome      TEXT NOT NULL DEFAULT 'Pending' CHECK (outcome IN ('Pending', 'Done', 'Skipped', 'Refused')),
    code         TEXT,
    message      TEXT,
    new_run_id   BIGINT,
    PRIMARY KEY (operation_id, run_id)
);

CREATE TABLE gates (
    gate_id     BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    name        TEXT NOT NULL,
    name_key    TEXT NOT NULL UNIQUE,
    slots       BIGINT NOT NULL,
    rate_count  BIGINT,
    rate_per    TEXT,
    rate_period BIGINT,
    hosts       TEXT NOT NULL,
    due_at      BIGINT
);

CREATE TABLE tickets (
    ticket_id    BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    gate_id      BIGINT NOT NULL,
    run_id       BIGINT NOT NULL,
    action       TEXT NOT NULL,
    indexes      TEXT NOT NULL,
    workflow_id  BIGINT NOT NULL,
    worker_id    BIGINT,
    lane         BIGINT NOT NULL,
    reaches_out  BOOLEAN NOT NULL,
    is_kept      BOOLEAN NOT NULL DEFAULT false,
    requested_at BIGINT NOT NULL,
    granted_at   BIGINT,
    UNIQUE (run_id, action, indexes, gate_id)
);

CREATE INDEX tickets_waiting ON tickets (gate_id, lane, ticket_id) WHERE granted_at IS NULL;
CREATE INDEX tickets_granted ON tickets (gate_id) WHERE granted_at IS NOT NULL;

CREATE TABLE gate_passes (
    gate_id   BIGINT NOT NULL,
    passed_at BIGINT NOT NULL,
    calls     BIGINT NOT NULL
);

CREATE INDEX gate_passes_by_time ON gate_passes (gate_id, passed_at);

CREATE TABLE gate_minutes (
    gate_id      BIGINT NOT NULL,
    started_at   BIGINT NOT NULL,
    passes       BIGINT NOT NULL,
    total_wait   BIGINT NOT NULL,
    longest_wait BIGINT NOT NULL,
    most_held    BIGINT NOT NULL,
    PRIMARY KEY (gate_id, started_at)
);

CREATE INDEX gate_minutes_by_time ON gate_minutes (started_at);

-- Each process numbers its commits here, so that it can tell whether one whose answer was lost has landed.
CREATE TABLE last_commits (
    presence BIGINT PRIMARY KEY,
    serial   BIGINT NOT NULL
);
