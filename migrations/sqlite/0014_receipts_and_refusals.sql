-- The answers to requests that came with an Idempotency-Key.
CREATE TABLE receipts (
    key_digest     BLOB PRIMARY KEY,
    request_digest BLOB NOT NULL,
    created_at     INTEGER NOT NULL,
    answer         BLOB -- sealed; null while the request is under way
) STRICT;

CREATE INDEX receipts_by_time ON receipts (created_at);

-- Rises with each change of role or password.
ALTER TABLE users ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;

-- The newest few calls that each trigger refused, for each error code. Their ids share a sequence with those of runs.
CREATE TABLE trigger_refusals (
    workflow_id INTEGER NOT NULL,
    trigger     TEXT NOT NULL,
    code        TEXT NOT NULL,
    refusal_id  INTEGER NOT NULL,
    status      TEXT NOT NULL,
    reason      TEXT NOT NULL,
    calls       INTEGER NOT NULL, -- above 1 when it also stands for earlier calls
    first_at    INTEGER NOT NULL, -- when the earliest of those came
    PRIMARY KEY (workflow_id, trigger, code, refusal_id)
) STRICT;
