-- The same tables as in ../sqlite, where their columns are explained.

CREATE TABLE receipts (
    key_digest     BYTEA PRIMARY KEY,
    request_digest BYTEA NOT NULL,
    created_at     BIGINT NOT NULL,
    answer         BYTEA
);

CREATE INDEX receipts_by_time ON receipts (created_at);

ALTER TABLE users ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;

CREATE TABLE trigger_refusals (
    workflow_id BIGINT NOT NULL,
    trigger     TEXT NOT NULL,
    code        TEXT NOT NULL,
    refusal_id  BIGINT NOT NULL,
    status      TEXT NOT NULL,
    reason      TEXT NOT NULL,
    calls       BIGINT NOT NULL,
    first_at    BIGINT NOT NULL,
    PRIMARY KEY (workflow_id, trigger, code, refusal_id)
);
