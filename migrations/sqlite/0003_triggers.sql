-- Where each trigger has got to. The revision makes an occurrence fire once, whoever tries.
CREATE TABLE trigger_cursors (
    workflow_id INTEGER NOT NULL,
    trigger     TEXT NOT NULL,
    revision    INTEGER NOT NULL,
    state       BLOB NOT NULL,
    PRIMARY KEY (workflow_id, trigger)
) STRICT, WITHOUT ROWID;

-- The times that a trigger started no run. The times that it did are in `runs`, whose ids these share a sequence with.
CREATE TABLE trigger_misses (
    workflow_id  INTEGER NOT NULL,
    miss_id      INTEGER NOT NULL,
    trigger      TEXT NOT NULL,
    status       TEXT NOT NULL,
    code         TEXT NOT NULL,
    reason       TEXT NOT NULL,
    scheduled_at INTEGER,
    PRIMARY KEY (workflow_id, miss_id)
) STRICT, WITHOUT ROWID;
