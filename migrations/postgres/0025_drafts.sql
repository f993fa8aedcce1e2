CREATE TABLE drafts (
    draft_id     BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    user_id      BIGINT REFERENCES users ON DELETE CASCADE,
    workflow     TEXT NOT NULL,
    workflow_key TEXT NOT NULL,
    revision     BIGINT NOT NULL,
    changed_at   BIGINT NOT NULL,
    content      BYTEA NOT NULL
);

CREATE UNIQUE INDEX drafts_by_owner ON drafts (coalesce(user_id, 0), workflow_key);
