-- A bulk resubmit, cancel or dismissal. Ids are never reused, since resubmits' keys are made from them.
CREATE TABLE operations (
    operation_id    INTEGER PRIMARY KEY AUTOINCREMENT,
    idempotency_key TEXT UNIQUE,
    request         BLOB NOT NULL,
    started_at      INTEGER NOT NULL,
    ended_at        INTEGER,
    total           INTEGER NOT NULL,
    done            INTEGER NOT NULL DEFAULT 0,
    skipped         INTEGER NOT NULL DEFAULT 0,
    refused         INTEGER NOT NULL DEFAULT 0
) STRICT;

-- The frozen selection.
CREATE TABLE operation_runs (
    operation_id INTEGER NOT NULL,
    run_id       INTEGER NOT NULL,
    outcome      TEXT NOT NULL DEFAULT 'Pending' CHECK (outcome IN ('Pending', 'Done', 'Skipped', 'Refused')),
    code         TEXT,
    message      TEXT,
    new_run_id   INTEGER,
    PRIMARY KEY (operation_id, run_id)
) STRICT, WITHOUT ROWID;
