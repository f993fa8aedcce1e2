-- Times are microseconds since the Unix epoch, here and in every other table.

CREATE TABLE properties (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT;

-- One row, which counts the changes to what workers keep in memory.
CREATE TABLE revision (number INTEGER NOT NULL) STRICT;
INSERT INTO revision VALUES (0);

-- A deleted workflow keeps its row, so that its history stays and its version numbers are never reused.
CREATE TABLE workflows (
    workflow_id INTEGER PRIMARY KEY,
    name        TEXT NOT NULL,
    name_key    TEXT NOT NULL UNIQUE, -- the name in lower case
    public_id   TEXT NOT NULL,
    version_id  INTEGER,              -- the version that serves; null once deleted, or when only drafts exist
    origin      TEXT NOT NULL CHECK (origin IN ('api', 'project', 'removed')),
    enabled     INTEGER NOT NULL,
    access_keys BLOB NOT NULL,        -- sealed
    max_runs    INTEGER,
    created_at  INTEGER NOT NULL,
    changed_at  INTEGER NOT NULL
) STRICT;

CREATE TABLE versions (
    version_id  INTEGER PRIMARY KEY AUTOINCREMENT,
    workflow_id INTEGER NOT NULL REFERENCES workflows,
    number      INTEGER,              -- null for a draft that was tested
    author      TEXT NOT NULL,
    comment     TEXT,
    created_at  INTEGER NOT NULL,
    parameters  BLOB NOT NULL,        -- sealed
    source      BLOB NOT NULL,        -- sealed, since a definition may hold credentials
    UNIQUE (workflow_id, number)
) STRICT;
