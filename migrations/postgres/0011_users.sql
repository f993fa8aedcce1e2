-- The same tables as in ../sqlite, where their columns are explained.

CREATE TABLE users (
    user_id       BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    name          TEXT NOT NULL,
    name_key      TEXT NOT NULL UNIQUE,
    role          TEXT NOT NULL,
    password_hash TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    signed_in_at  BIGINT
);

ALTER TABLE grants ADD COLUMN user_id BIGINT REFERENCES users ON DELETE CASCADE;

CREATE TABLE tokens (
    token_id   BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    digest     BYTEA NOT NULL UNIQUE,
    label      TEXT NOT NULL,
    user_id    BIGINT REFERENCES users ON DELETE CASCADE,
    role       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    used_at    BIGINT
);

CREATE TABLE guesses (
    digest  BYTEA PRIMARY KEY,
    tries   BIGINT NOT NULL,
    next_at BIGINT NOT NULL
);

CREATE INDEX guesses_by_time ON guesses (next_at);

CREATE TABLE audit_entries (
    entry_id    BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    recorded_at BIGINT NOT NULL,
    actor       TEXT NOT NULL,
    credential  TEXT NOT NULL,
    action      TEXT NOT NULL,
    target      TEXT NOT NULL,
    detail      TEXT NOT NULL,
    status      BIGINT NOT NULL
);

CREATE INDEX audit_entries_by_time ON audit_entries (recorded_at);
