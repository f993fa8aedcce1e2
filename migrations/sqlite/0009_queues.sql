-- A topic's subscriptions are queues too.
CREATE TABLE queues (
    queue_id       INTEGER PRIMARY KEY AUTOINCREMENT,
    name           TEXT NOT NULL,
    name_key       TEXT NOT NULL UNIQUE, -- the name in lower case
    topic_key      TEXT,                 -- only for a subscription
    lock_time      INTEGER NOT NULL,
    max_deliveries INTEGER NOT NULL
) STRICT;

CREATE INDEX queues_by_topic ON queues (topic_key) WHERE topic_key IS NOT NULL;

CREATE TABLE messages (
    message_id   INTEGER PRIMARY KEY AUTOINCREMENT, -- its sequence number
    queue_id     INTEGER NOT NULL,
    tray         TEXT NOT NULL DEFAULT 'Active' CHECK (tray IN ('Active', 'Deferred', 'Dead')),
    is_locked    INTEGER NOT NULL DEFAULT false,
    revision     INTEGER NOT NULL DEFAULT 0, -- rises with each move, so that a take which was planned earlier fails
    due_at       INTEGER NOT NULL,
    expires_at   INTEGER,
    deliveries   INTEGER NOT NULL DEFAULT 0,
    lock_token   TEXT,
    locked_until INTEGER,
    holder       INTEGER,                    -- the run that has the lock
    worker_id    INTEGER,                    -- only when that run is stateless
    dead_reason  TEXT,                       -- when the queue itself gave up on it
    dead_note    BLOB,                       -- sealed: the reason that a workflow gave
    is_hidden    INTEGER NOT NULL,
    id_digest    BLOB NOT NULL,              -- a keyed digest of the sender's id for it
    size         INTEGER NOT NULL,
    content      BLOB NOT NULL               -- sealed
) STRICT;

CREATE INDEX messages_in_order ON messages (queue_id, tray, is_locked, due_at, message_id);
CREATE UNIQUE INDEX messages_by_token ON messages (lock_token) WHERE lock_token IS NOT NULL;
CREATE INDEX messages_by_id_digest ON messages (id_digest) WHERE lock_token IS NOT NULL;
CREATE INDEX messages_by_lapse ON messages (locked_until) WHERE locked_until IS NOT NULL;
CREATE INDEX messages_by_expiry ON messages (expires_at) WHERE expires_at IS NOT NULL;

-- The messages that a run completed or dead-lettered, kept for its resubmits as long as the run is.
CREATE TABLE settlements (
    run_id       INTEGER NOT NULL,
    lock_token   TEXT NOT NULL,
    id_digest    BLOB NOT NULL,
    is_inherited INTEGER NOT NULL DEFAULT false -- copied from the run that this one resubmits
) STRICT;

CREATE INDEX settlements_by_run ON settlements (run_id);
