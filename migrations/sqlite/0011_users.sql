CREATE TABLE users (
    user_id       INTEGER PRIMARY KEY AUTOINCREMENT,
    name          TEXT NOT NULL,
    name_key      TEXT NOT NULL UNIQUE, -- the name in lower case
    role          TEXT NOT NULL,
    password_hash TEXT NOT NULL,        -- a PHC string
    created_at    INTEGER NOT NULL,
    signed_in_at  INTEGER
) STRICT;

-- Here and in tokens, a row without a user was made with the admin token.
ALTER TABLE grants ADD COLUMN user_id INTEGER REFERENCES users ON DELETE CASCADE;

CREATE TABLE tokens (
    token_id   INTEGER PRIMARY KEY AUTOINCREMENT,
    digest     BLOB NOT NULL UNIQUE,
    label      TEXT NOT NULL,
    user_id    INTEGER REFERENCES users ON DELETE CASCADE,
    role       TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    used_at    INTEGER
) STRICT;

-- Passwords tried for a name since its last right one. The name is kept as a digest, since it may be anything.
CREATE TABLE guesses (
    digest  BLOB PRIMARY KEY,
    tries   INTEGER NOT NULL,
    next_at INTEGER NOT NULL -- when another may be tried
) STRICT, WITHOUT ROWID;

CREATE INDEX guesses_by_time ON guesses (next_at);

CREATE TABLE audit_entries (
    entry_id    INTEGER PRIMARY KEY AUTOINCREMENT,
    recorded_at INTEGER NOT NULL,
    actor       TEXT NOT NULL,
    credential  TEXT NOT NULL,
    action      TEXT NOT NULL,
    target      TEXT NOT NULL,
    detail      TEXT NOT NULL,
    status      INTEGER NOT NULL -- of the HTTP answer
) STRICT;

CREATE INDEX audit_entries_by_time ON audit_entries (recorded_at);
