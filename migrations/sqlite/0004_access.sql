-- Sign-in links and browser sessions. Only a keyed digest of each secret is kept.
CREATE TABLE grants (
    kind       TEXT NOT NULL CHECK (kind IN ('link', 'session')),
    digest     BLOB NOT NULL,
    expires_at INTEGER NOT NULL,
    PRIMARY KEY (kind, digest)
) STRICT, WITHOUT ROWID;
