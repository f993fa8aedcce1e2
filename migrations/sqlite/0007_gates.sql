CREATE TABLE gates (
    gate_id     INTEGER PRIMARY KEY AUTOINCREMENT, -- a call passes its gates in this order
    name        TEXT NOT NULL,
    name_key    TEXT NOT NULL UNIQUE,              -- the name in lower case
    slots       INTEGER NOT NULL,
    rate_count  INTEGER,
    rate_per    TEXT,                              -- as it was written
    rate_period INTEGER,
    hosts       TEXT NOT NULL,                     -- with spaces between them
    due_at      INTEGER                            -- when its rate next lets a waiter pass
) STRICT;

-- A call's place in a gate's queue and, once granted, its slot.
CREATE TABLE tickets (
    ticket_id    INTEGER PRIMARY KEY AUTOINCREMENT,
    gate_id      INTEGER NOT NULL,
    run_id       INTEGER NOT NULL,
    action       TEXT NOT NULL,
    indexes      TEXT NOT NULL,
    workflow_id  INTEGER NOT NULL,
    worker_id    INTEGER,                        -- only for a stateless run
    lane         INTEGER NOT NULL,
    reaches_out  INTEGER NOT NULL,
    is_kept      INTEGER NOT NULL DEFAULT false, -- it outlasts its worker
    requested_at INTEGER NOT NULL,
    granted_at   INTEGER,
    UNIQUE (run_id, action, indexes, gate_id)
) STRICT;

CREATE INDEX tickets_waiting ON tickets (gate_id, lane, ticket_id) WHERE granted_at IS NULL;
CREATE INDEX tickets_granted ON tickets (gate_id) WHERE granted_at IS NOT NULL;

-- The grants that still count against a gate's rate.
CREATE TABLE gate_passes (
    gate_id   INTEGER NOT NULL,
    passed_at INTEGER NOT NULL,
    calls     INTEGER NOT NULL
) STRICT;

CREATE INDEX gate_passes_by_time ON gate_passes (gate_id, passed_at);

CREATE TABLE gate_minutes (
    gate_id      INTEGER NOT NULL,
    started_at   INTEGER NOT NULL,
    passes       INTEGER NOT NULL,
    total_wait   INTEGER NOT NULL,
    longest_wait INTEGER NOT NULL,
    most_held    INTEGER NOT NULL,
    PRIMARY KEY (gate_id, started_at)
) STRICT, WITHOUT ROWID;

CREATE INDEX gate_minutes_by_time ON gate_minutes (started_at);
