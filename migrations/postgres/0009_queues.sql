-- The same tables as in sqlite/, where they are explained.
CREATE TABLE queues (
    queue_id       BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    name           TEXT NOT NULL,
    name_key       TEXT NOT NULL UNIQUE,
    topic_key      TEXT,
    lock_time      BIGINT NOT NULL,
    max_deliveries BIGINT NOT NULL
);

CREATE INDEX queues_by_topic ON queues (topic_key) WHERE topic_key IS NOT NULL;

CREATE TABLE messages (
    message_id   BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    queue_id     BIGINT NOT NULL,
    tray         TEXT NOT NULL DEFAULT 'Active' CHECK (tray IN ('Active', 'Deferred', 'Dead')),
    is_locked    BOOLEAN NOT NULL DEFAULT false,
    revision     BIGINT NOT NULL DEFAULT 0,
    due_at       BIGINT NOT NULL,
    expires_at   BIGINT,
    deliveries   BIGINT NOT NULL DEFAULT 0,
    lock_token   TEXT,
    locked_until BIGINT,
    holder       BIGINT,
    worker_id    BIGINT,
    dead_reason  TEXT,
    dead_note    BYTEA,
    is_hidden    BOOLEAN NOT NULL,
    id_digest    BYTEA NOT NULL,
    size         BIGINT NOT NULL,
    content      BYTEA NOT NULL
);

CREATE INDEX messages_in_order ON messages (queue_id, tray, is_locked, due_at, message_id);
CREATE UNIQUE INDEX messages_by_token ON messages (lock_token) WHERE lock_token IS NOT NULL;
CREATE INDEX messages_by_id_digest ON messages (id_digest) WHERE lock_token IS NOT NULL;
CREATE INDEX messages_by_lapse ON messages (locked_until) WHERE locked_until IS NOT NULL;
CREATE INDEX messages_by_expiry ON messages (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE settlements (
    run_id       BIGINT NOT NULL,
    lock_token   TEXT NOT NULL,
    id_digest    BYTEA NOT NULL,
    is_inherited BOOLEAN NOT NULL DEFAULT false
);

CREATE INDEX settlements_by_run ON settlements (run_id);
