-- Unpublished work in the designer. A row without a user was made with the admin token.
CREATE TABLE drafts (
    draft_id     INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id      INTEGER REFERENCES users ON DELETE CASCADE,
    workflow     TEXT NOT NULL,    -- a name, since the workflow may never have been published
    workflow_key TEXT NOT NULL,    -- the name in lower case
    revision     INTEGER NOT NULL,
    changed_at   INTEGER NOT NULL,
    content      BLOB NOT NULL     -- sealed
) STRICT;

CREATE UNIQUE INDEX drafts_by_owner ON drafts (coalesce(user_id, 0), workflow_key);
